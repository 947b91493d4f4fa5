"""Print the seconds of a training step, of its wait for input, and of making one batch.

training_step.py PHOTOGRAPH
"""

import sys
import time
from pathlib import Path

import tensorflow as tf

from retina_tf.datasets import Photograph
from retina_tf.models.files import open_model
from retina_tf.training import feed, fit, objective, recipes
from retina_tf.training.core import Core

STEPS = 460  # enough for the pipeline to make two new pools of examples

recipe, core = recipes.fundus(2), Core(open_model("fundus"))
model = core.model
stage, photographs = recipe.stages[0], [Photograph(Path(sys.argv[1]))] * 2
batches = feed.Feed(recipe, core, photographs, [], [], 0).batches(stage, 0)
clock = tf.data.Dataset.counter().map(lambda _: tf.timestamp())
timed = tf.data.Dataset.zip(clock, batches, clock)  # which draws from them in this order
loss, waited = objective.Objective(core, recipe, stage, 2), tf.Variable(0, dtype=tf.float64)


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
