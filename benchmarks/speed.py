"""Time retina-tf beside its peers, and print ratios from this one run."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import click
import cv2
import numpy as np
from ai_edge_litert.interpreter import Interpreter
from skimage import data
from tables import markdown
from timing import race, run_program, timer

import retina_tf
from retina_tf import pixels
from retina_tf.runtime.litert import core_count
from retina_tf_cli.terminal import EXISTING, FOLDER

PROGRAM = Path(sys.executable).with_name("retina-tf")
PEER_SCRIPT = Path(__file__).with_name("opencv_peer.py")
ABPN = "base7_D4C28_bs16ps64_lr1e-3_qat.tflite"
SMALL, MEDIUM, LARGE = (576, 750), (1152, 1500), (2848, 4288)


class Bench:
    """Each section yields the work, our timer, the rival's name and its timer."""

    def __init__(self, peers: Path, opencv_python: Path, photo: Path | None, batch_size: int):
        self.peers, self.batch_size = peers, batch_size
        self.opencv = [opencv_python, PEER_SCRIPT, peers / "FSRCNN-small_x2.pb"]
        self.photo = cv2.imread(str(photo))[..., ::-1] if photo else data.retina()
        self.scratch = tempfile.TemporaryDirectory()
        self.folder = Path(self.scratch.name)

    def image(self, size):
        return pixels.resize(self.photo, size)

    def file(self, size, name="image.png"):
        (self.folder / name).parent.mkdir(exist_ok=True)
        cv2.imwrite(str(self.folder / name), self.image(size)[..., ::-1])
        return self.folder / name

    def api(self):
        for size in ((584, 565), SMALL, MEDIUM):
            pipes = {
                "stdin": subprocess.PIPE,
                "stdout": subprocess.PIPE,
                "text": True,
                "bufsize": 1,
            }
            with subprocess.Popen([*self.opencv, self.file(size)], **pipes) as peer:

                def fsrcnn(peer=peer):
                    peer.stdin.write("\n")
                    return float(peer.stdout.readline())

                image = self.image(size)
                kinds = {"": image}
                if size == SMALL:
                    kinds |= {", grey": image[..., 1].copy(), ", 16-bit": image * np.uint16(257)}
                for kind, array in kinds.items():
                    ours = timer(retina_tf.upscale, array)
                    yield f"`upscale`, {label(size)}{kind}", ours, "FSRCNN-small", fsrcnn
        image = self.image(SMALL)
        abpn = Interpreter(str(self.peers / ABPN), num_threads=core_count())
        abpn.resize_tensor_input(abpn.get_input_details()[0]["index"], (1, *image.shape))
        abpn.allocate_tensors()
        abpn.set_tensor(abpn.get_input_details()[0]["index"], image[None])
        ours = timer(retina_tf.upscale, image, 3)
        yield f"`upscale`, {label(SMALL)}, ×3", ours, "ABPN int8", timer(abpn.invoke)

    def cli(self):
        out = self.folder / "out"

        def fresh(*command):
            run = timer(run_program, *command)
            return lambda: shutil.rmtree(out, ignore_errors=True) or run()

        for size in (SMALL, MEDIUM):
            path = self.file(size)
            ours, theirs = (
                fresh(PROGRAM, "upscale", path, "-o", out),
                fresh(*self.opencv, out, path),
            )
            yield f"command, one PNG of {label(size)}", ours, "FSRCNN-small script", theirs
        paths = [self.file(SMALL, f"many/{number}.png") for number in range(40)]
        ours = fresh(PROGRAM, "upscale", paths[0].parent, "-o", out)
        theirs = fresh(*self.opencv, out, *paths)
        yield f"command, 40 PNGs of {label(SMALL)}", ours, "FSRCNN-small script", theirs
        click_alone = timer(run_program, sys.executable, "-c", "import click")
        yield "`--help`", timer(run_program, PROGRAM, "--help"), "`import click`", click_alone

    def srcnn(self):
        image, model = self.image(SMALL), retina_tf.load_model("srcnn")
        plain = timer(model.predict_on_batch, pixels.to_float(image)[None])
        ours = timer(retina_tf.upscale, image, model="srcnn")
        yield f"`srcnn`, {label(SMALL)}", ours, "plain Keras", plain

    def wls(self):
        for size in (SMALL, MEDIUM, LARGE):
            image = self.image(size)
            lanczos = timer(cv2.resize, image, None, fx=2, fy=2, interpolation=cv2.INTER_LANCZOS4)
            yield (
                f"`wls`, {label(size)}",
                timer(retina_tf.upscale, image, 2, "wls"),
                "Lanczos",
                lanczos,
            )
            if size == SMALL:
                import tensorflow as tf

                batch = tf.constant(pixels.to_float(np.stack([image] * self.batch_size)))
                run = timer(lambda batch=batch: retina_tf.wls.magnify(batch, 2)[0, 0, 0].numpy())
                work = f"`wls.magnify`, float {label(size)}, each of a batch of {self.batch_size}"
                yield work, lambda run=run: run() / self.batch_size, "Lanczos", lanczos

    def training(self):
        import tensorflow as tf

        from retina_tf.data import pipeline
        from retina_tf.models import fundus, parts
        from retina_tf.training import fit, objective, recipes

        recipe, model = recipes.fundus(2), fundus.build(2)
        margin = 2 * parts.geometry(model).halo
        side = 2 * (recipe.tile + margin)
        options = {"margin": margin, "batch_size": recipe.batch_size, "echoes": 8, "seed": 0}
        batches = pipeline.batches(
            self.photo[None, 500 : 500 + side, 500 : 500 + side], recipe.pairing, **options
        )
        optimizer = fit.make_optimizer("soap", 1e-3, 10**6)
        optimizer.build(model.trainable_variables)
        ready = tf.data.Dataset.from_tensors(next(iter(batches))).repeat()
        loss = objective.Objective(model, recipe, recipe.stages[0])
        steps = fit.fit(loss, ready, optimizer, model.trainable_variables, 10**6)
        drain, burst = timer(lambda: sum(1 for _ in batches.take(1000))), timer(next, steps)
        yield (
            "one batch from `tf.data`",
            lambda: drain() / 1000,
            "a training step",
            lambda: burst() / fit.BURST,
        )


SECTIONS = ("api", "cli", "srcnn", "wls", "training")


def label(size):
    return f"{size[1]}×{size[0]}"


@click.command(help=__doc__)
@click.option("--peers", type=FOLDER, required=True, help="Holds the peers' published weights.")
@click.option("--opencv-python", type=EXISTING, required=True, help="Has opencv-contrib 4.")
@click.option("--photo", type=EXISTING, help="[default: scikit-image's fundus photograph]")
@click.option("--batch-size", default=1, help="For wls.magnify, which uses a GPU if there is one.")
@click.option("--only", multiple=True, type=click.Choice(SECTIONS), default=SECTIONS)
def main(only, **options):
    bench, table = Bench(**options), [["work", "ours, ms", "rival", "its ms", "its time over ours"]]
    for section in only:
        for work, ours, rival, theirs in getattr(bench, section)():
            a, b = race(ours, theirs)
            table.append([work, f"{1e3 * a:.1f}", rival, f"{1e3 * b:.1f}", f"{b / a:.2f}"])
    print(markdown(table))


if __name__ == "__main__":
    main()
