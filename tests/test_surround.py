"""The shipped networks' short cuts: black is skipped, and int8 files work on cells."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import retina_tf
from retina_tf.models import NETWORKS
from retina_tf.models.convert import stated, to_file
from retina_tf.models.graph import Graph
from retina_tf.runtime import Contract, Upscaler
from retina_tf.runtime.surround import BLACK, Surround
from retina_tf_export.cells import in_cells
from retina_tf_export.quantize import to_int8


def doubled(image):
    return image.repeat(2, axis=0).repeat(2, axis=1)


@settings(max_examples=150)
@given(
    size=st.tuples(st.integers(1, 70), st.integers(1, 150)),
    specks=st.integers(0, 12),
    alignment=st.sampled_from([1, 2, 4]),
    threads=st.integers(1, 3),
)
def test_any_packing_gives_the_whole_frame_result(size, specks, alignment, threads):
    def whole(frame):  # which shows a window that starts off the alignment
        phases = np.indices(frame.shape[:2]).sum(axis=0)[..., None] % alignment + 1
        return doubled(ndimage.maximum_filter(frame, (9, 9, 1), mode="nearest") * np.uint16(phases))

    rng, frame, shapes = np.random.default_rng(specks), np.zeros((*size, 3), np.uint16), set()
    frame[tuple(rng.integers(0, side, specks) for side in frame.shape)] = rng.integers(
        1, 99, specks
    )

    def network(window):
        shapes.add(window.shape)
        return whole(window)[8:-8, 8:-8]

    output = Surround(frame, Contract(2, 4, alignment), 24).upscale([network] * threads)
    assert np.array_equal(output, whole(frame)) and len(shapes) <= 1


@pytest.fixture(scope="module")
def frame(retina):
    """A corner of a photograph, in a grainy surround with faint and bold writing."""
    frame = np.random.default_rng(0).integers(0, 2, (301, 433, 3), np.uint8)
    frame[120:, 200:] |= retina[40:221, 40:273]
    frame[10:20, 10:60:4], frame[40:50, 100:140:4] = 3, 255
    return frame


def test_only_black_is_spared_and_all_writing_stays(frame):
    plain = Upscaler(NETWORKS["fundus"].file(2, "int8.tflite"))(frame)
    output = retina_tf.upscale(frame, threads=1)
    is_near_light = doubled(ndimage.maximum_filter(frame.max(axis=2), 5) > BLACK)
    assert np.array_equal(output[is_near_light], plain[is_near_light])
    assert np.array_equal(output[:60, :140], doubled(frame[:30, :70]))
    assert ((output == plain) | (output == doubled(frame))).all()
    assert np.array_equal(retina_tf.upscale(frame, threads=3), output)


def test_sixteen_bits_are_spared_only_where_nothing_changes(frame):
    deep = np.where(frame > 1, frame, 0) * np.uint16(257)
    deep[200, 50] = 1
    plain = Upscaler(NETWORKS["fundus"].file(2, "float32.tflite"))(deep)
    assert np.array_equal(retina_tf.upscale(deep), plain)


@pytest.mark.parametrize("scale", [1, 2, 3])
def test_cells_give_the_same_bytes(scale, retina):
    floats = NETWORKS["fundus"].file(scale, "float32.tflite").read_bytes()
    graph = Graph.read(floats)
    side = graph.input.shape[1]
    int8 = to_int8(graph, np.float32(retina[None, 200 : 200 + side, 100 : 100 + side] / 255))
    plain = to_file(int8, stated(Upscaler(floats).contract, resizable=True))
    image = np.random.default_rng(0).integers(0, 256, (37, 50, 3), np.uint8)
    image[:, :30] = retina[200:237, 120:150]
    assert np.array_equal(Upscaler(in_cells(plain))(image), Upscaler(plain)(image))
    shipped = Graph.read(NETWORKS["fundus"].file(scale, "int8.tflite").read_bytes())
    assert shipped.named("SPACE_TO_DEPTH")
