"""Print the seconds of a training step, and of its wait for input.

training_step.py PHOTOGRAPH
"""

import sys
import time
from pathlib import Path

import tensorflow as tf

import retina_tf
from retina_tf.images.photographs import Photograph
from retina_tf.models import parts
from retina_tf.training import feed, fit, objective, recipes

STEPS = 480  # enough for the pipeline to make two new pools of examples

recipe, model = recipes.fundus(2), retina_tf.load_model("fundus")
stage, photographs = recipe.stages[0], [Photograph(Path(sys.argv[1]))] * 2
batches = feed.Feed(recipe, parts.geometry(model), photographs, [], 0).batches(stage, STEPS, 0)
waits = []


def timed_batches():
    stream = iter(batches)
    while True:
        start = time.perf_counter()
        batch = next(stream)
        waits.append(time.perf_counter() - start)
        yield batch


timed = tf.data.Dataset.from_generator(timed_batches, output_signature=batches.element_spec)
steps = fit.BURST + STEPS
optimizer = fit.make_optimizer("soap", 1e-4, steps)
optimizer.build(model.trainable_variables)
loss = objective.Objective(model, recipe, stage)
bursts = fit.fit(loss, timed, optimizer, model.trainable_variables, steps)
next(bursts)
waits.clear()
start = time.perf_counter()
list(bursts)
print((time.perf_counter() - start) / STEPS, sum(waits) / STEPS)
