"""The one training loop."""

from collections.abc import Callable, Iterator

import keras
import tensorflow as tf

from retina_tf.data.pipeline import Example
from retina_tf.models.parts import Constraints
from retina_tf.training.soap import Soap

BURST = 20  # steps run in one call; Soap is refreshed between calls


def make_optimizer(
    name: str, learning_rate: float, steps: int, bias_rate: float = 1.0
) -> keras.Optimizer:
    warmup = min(200, steps // 10)
    schedule = keras.optimizers.schedules.CosineDecay(
        0.0, steps - warmup, warmup_target=learning_rate, warmup_steps=warmup
    )
    if name == "sgd":
        return keras.optimizers.SGD(schedule, momentum=0.9, global_clipnorm=1.0)
    return Soap(schedule, bias_rate) if name == "soap" else keras.optimizers.Adam(schedule)


def fit(
    loss_of: Callable[[Example], tf.Tensor],
    batches: tf.data.Dataset,
    optimizer: keras.Optimizer,
    variables: list[keras.Variable],
    steps: int,
    constraints: Constraints | None = None,
) -> Iterator[tuple[int, float]]:
    """Train until the optimizer has made `steps` steps, yielding its count and the recent loss."""
    strategy = tf.distribute.get_strategy()
    projections = {id(variable): project for variable, project in constraints or []}
    stream = iter(strategy.experimental_distribute_dataset(batches))

    @tf.autograph.experimental.do_not_convert
    def step(batch: Example) -> tf.Tensor:
        with tf.GradientTape() as tape:
            loss = loss_of(batch) / strategy.num_replicas_in_sync
        gradients = tape.gradient(loss, variables)
        for index, variable in enumerate(variables):
            if project := projections.get(id(variable)):
                gradients[index] = project(gradients[index]) - project(tf.zeros(variable.shape))
        optimizer.apply(gradients, variables)
        return loss

    @tf.function
    def burst(stream: Iterator, count: tf.Tensor) -> tf.Tensor:
        total = 0.0
        for _ in tf.range(count):
            total += strategy.reduce("SUM", strategy.run(step, (next(stream),)), axis=None)
            for variable in variables:
                if project := projections.get(id(variable)):
                    variable.assign(project(variable))
        return total / tf.cast(count, tf.float32)

    while (done := int(optimizer.iterations.numpy())) < steps:
        count = min(BURST, steps - done)
        loss = float(burst(stream, tf.constant(count)))
        if isinstance(optimizer, Soap):
            optimizer.refresh()
        yield done + count, loss
