"""Print the seconds of a training step, of its wait for input, and of making one batch.

training_step.py PHOTOGRAPH
"""

import sys
import time
from pathlib import Path

import tensorflow as tf

import retina_tf
from retina_tf.datasets import Photograph
from retina_tf.models import parts
from retina_tf.training import feed, fit, objective, recipes

STEPS = 460  # enough for the pipeline to make two new pools of examples

recipe, model = recipes.fundus(2), retina_tf.load_model("fundus")
stage, photographs = recipe.stages[0], [Photograph(Path(sys.argv[1]))] * 2
batches = feed.Feed(recipe, parts.geometry(model), photographs, [], 0).batches(stage, STEPS, 0)
clock = tf.data.Dataset.counter().map(lambda _: tf.timestamp())
timed = tf.data.Dataset.zip(clock, batches, clock)  # which draws from them in this order
loss, waited = objective.Objective(model, recipe, stage), tf.Variable(0, dtype=tf.float64)


def loss_and_wait(element):
    asked, batch, given = element
    waited.assign_add(given - asked)
    return loss(batch)


optimizer = fit.make_optimizer("soap", 1e-4, fit.BURST + STEPS)
optimizer.build(model.trainable_variables)
bursts = fit.fit(loss_and_wait, timed, optimizer, model.trainable_variables, fit.BURST + STEPS)
next(bursts)
waited.assign(0)
start = time.perf_counter()
list(bursts)
trained = time.perf_counter()
batches.take(STEPS).reduce(0, lambda count, _: count + 1)
print((trained - start) / STEPS, float(waited) / STEPS, (time.perf_counter() - trained) / STEPS)
