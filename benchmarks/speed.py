"""Time every feature of retina-tf beside its peers, and print ratios from this one run."""

import itertools
import math
import os
import sys
import tempfile
from pathlib import Path

import click
from processor import HAS_DOT_PRODUCTS, describe
from tables import print_table
from timing import Call, Program, race

from retina_tf.models import NETWORKS
from retina_tf_cli.terminal import EXISTING, FOLDER

HERE, PROGRAM = Path(__file__).parent, Path(sys.executable).with_name("retina-tf")
ABPN = "base7_D4C28_bs16ps64_lr1e-3_qat.tflite"
STANDARD, SIZES = "750x576", ("565x584", "1500x1152", "4288x2848")
FEATURES = {  # the input file, model, scale and denoise
    **{f"`{m}` ×{s}": ("rgb.png", m, s, 1) for m in NETWORKS for s in NETWORKS[m].scales},
    "`fundus` ×2.5": ("rgb.png", "fundus", 2.5, 1),
    "a `.keras` file used before": ("rgb.png", NETWORKS["fundus"].file(2, "keras"), 2, 1),
    "`wls`": ("rgb.png", "wls", 2, 1),
    "`bicubic`": ("rgb.png", "bicubic", 2, 1),
    "grey": ("grey.png", "fundus", 2, 1),
    "16-bit": ("deep.png", "fundus", 2, 1),
    "DICOM, file to file": ("rgb.dcm", "fundus", 2, 1),
    "denoise 0.5": ("rgb.png", "fundus", 2, 0.5),
}
AGAINST_EARLIER = {
    "16-bit": FEATURES["16-bit"],
    "×2.5": FEATURES["`fundus` ×2.5"],
    "`--denoise 0.5`": FEATURES["denoise 0.5"],
    "×1": FEATURES["`fundus` ×1"],
}


class Bench:
    """Each section yields the rows of one table."""

    def __init__(self, folder, peers, opencv_python, batch_size, earlier, small):
        self.earlier, self.small, self.sizes = earlier, small, SIZES[:1] if small else SIZES
        self.folder, self.peers, self.opencv_python = folder, peers, opencv_python
        self.out, self.theirs, self.batch_size = folder / "out", folder / "theirs", batch_size

    def targets(self):
        """The project's goals."""
        yield ["work", "ours", "rival", "theirs", "theirs over ours", "goal", "met"]
        for (work, rival, goal), pair in self._races_with_goals():
            ours, theirs = (cost.seconds for cost in race(*pair, rounds=3, seconds=5))
            times = f"{ms(ours)} ms", rival, f"{ms(theirs)} ms", f"{theirs / ours:.2f}"
            yield [work, *times, f"{goal:g}", yes(theirs / ours >= goal)]
        printed = Program(sys.executable, HERE / "training_step.py", self.png(STANDARD)).printed()
        step, wait = map(float, printed.split()[:2])
        times = f"{1e3 * wait:.2f} ms", "the whole step", f"{ms(step)} ms", f"{step / wait:.2f}"
        yield ["a training step's wait for input", *times, "10", yes(step > 10 * wait)]
        (cost,) = race(self.command("evaluate", self.png(SIZES[-1])), seconds=0)
        peak, work = cost.megabytes, "`evaluate`'s memory at 12 megapixels"
        yield [work, f"{peak:,.0f} MB", "", "", "", "1,000 MB", yes(peak < 1000)]

    def _races_with_goals(self):
        image, small = self.png(STANDARD), "FSRCNN-small"
        doubling, folder = (12, 5) if HAS_DOT_PRODUCTS else (3, 2.5)
        pair = call("upscale", image, "fundus", 2), self.opencv_call(small, 2, STANDARD)
        yield ("×2", small, doubling), pair
        yield ("×3", "ABPN int8", 4), (call("upscale", image, "fundus", 3), self.abpn(STANDARD))
        for work, (file, *options) in AGAINST_EARLIER.items() if self.earlier else ():
            ours = call("upscale", image.with_name(file), *options)
            yield (work, "the earlier release", 2), (ours, self.as_earlier(ours))
        for work, count, goal in ("40 PNGs", 40, folder), ("2,000 PNGs of 64×48", 2000, 1):
            many = self.folder / str(count)
            ours = self.command("upscale", many, "-o", self.out)
            theirs = self.opencv_script(small, 2, *many.iterdir())
            yield (f"command, {work}", "the OpenCV loop", goal), (ours, theirs)
        pair = self.thumbnail_with("keras"), self.thumbnail_with("int8.tflite")
        yield ("start of a `.keras` file used before", "a `.tflite` file", 0.5), pair

    def rivals(self):
        """The other models, and start-up."""
        image, large = self.png(STANDARD), call("upscale", self.png(STANDARD), "fundus-large", 2)
        pairs = {
            ("`fundus-large`", "FSRCNN"): (large, self.opencv_call("FSRCNN", 2, STANDARD)),
            ("`srcnn`", "plain Keras"): (
                call("upscale", image, "srcnn", 2),
                call("plain_keras", image),
            ),
            (f"`wls.magnify`, batch of {self.batch_size}", "Lanczos"): (
                call("magnify", image, self.batch_size),
                call("lanczos", image, self.batch_size),
            ),
            ("`--help`", "`import click`"): (
                Program(PROGRAM, "--help"),
                Program(sys.executable, "-c", "import click"),
            ),
            ("command, one PNG", "the OpenCV loop"): (
                self.command("upscale", image, "-o", self.out),
                self.opencv_script("FSRCNN-small", 2, image),
            ),
        }
        for name in ("fundus", "fundus-large") if self.earlier else ():
            ours = call("upscale", image, name, 2)
            pairs[f"`{name}`", "the earlier release"] = ours, self.as_earlier(ours)
        yield ["work", "ms", "rival", "its ms", "its time over ours"]
        for (work, rival), pair in pairs.items():
            ours, theirs = (cost.seconds for cost in race(*pair, rounds=2, seconds=3))
            yield [work, ms(ours), rival, ms(theirs), f"{theirs / ours:.2f}"]

    def api(self):
        def ours(size, file, *options):
            path = self.folder / size / file
            if path.suffix == ".dcm":
                return call("upscale_files", path, self.out)
            return call("upscale", path, *options)

        others = {
            "`evaluate`": (2, lambda size: call("evaluate", self.png(size))),
            "FSRCNN": (2, lambda size: self.opencv_call("FSRCNN", 2, size)),
            "ESPCN": (2, lambda size: self.opencv_call("ESPCN", 2, size)),
            "ABPN int8 ×3": (3, self.abpn),
        }
        return grid(
            self.sizes,
            ours,
            lambda size, scale: self.opencv_call("FSRCNN-small", scale, size),
            others,
        )

    def cli(self):
        def ours(size, file, model, scale, denoise):
            options = "--model", model, "--scale", scale, "--denoise", denoise
            return self.command("upscale", self.folder / size / file, "-o", self.out, *options)

        def script(size, scale):
            return self.opencv_script("FSRCNN-small", scale, self.png(size))

        return grid(
            self.sizes,
            ours,
            script,
            {"`evaluate`": (2, lambda s: self.command("evaluate", self.png(s)))},
        )

    def jobs(self):
        train = "train", self.folder / "40", "-o", self.out, "--from", "fundus", "--steps"
        steps, counts = ((20,), ("500",)) if self.small else ((20, 200), ("500", "2000"))
        works = {
            "`export`, API": call("export", self.out),
            "`export`, command": self.command("export", "fundus", "-o", self.out),
            **{f"`train`, {n} steps, command": self.command(*train, n) for n in steps},
        }
        for count in counts:
            folder, work = self.folder / count, f"{count} PNGs of 64×48"
            works[f"{work}, API"] = call("upscale_files", folder, self.out)
            works[f"{work}, command"] = self.command("upscale", folder, "-o", self.out)
            works[f"{work}, script"] = self.opencv_script("FSRCNN-small", 2, *folder.iterdir())
        yield ["work", "ms", "peak MB"]
        for work, program in works.items():
            (cost,) = race(program, seconds=0)
            yield [work, ms(cost.seconds), f"{cost.megabytes:,.0f}"]

    def png(self, size):
        return self.folder / size / "rgb.png"

    def command(self, *arguments):
        return Program(PROGRAM, *arguments, output=self.out)

    def thumbnail_with(self, ending):
        image, model = self.folder / "500" / "0.png", NETWORKS["fundus"].file(2, ending)
        return self.command("upscale", image, "-o", self.out, "--model", model)

    def as_earlier(self, ours):
        return Call("env", f"PYTHONPATH={self.earlier}", *ours.command)

    def abpn(self, size):
        return call("abpn", self.png(size), self.peers / ABPN)

    def opencv_call(self, name, scale, size):
        return Call(*self._opencv(name, scale), self.png(size))

    def opencv_script(self, name, scale, *images):
        return Program(*self._opencv(name, scale), self.theirs, *images, output=self.theirs)

    def _opencv(self, name, scale):
        return self.opencv_python, HERE / "opencv_peer.py", self.peers / f"{name}_x{scale}.pb"


def grid(sizes, ours, yardstick, others):
    """Every feature at every size, each against FSRCNN-small at its scale."""
    rows = {f"FSRCNN-small ×{s}": (s, lambda size, s=s: yardstick(size, s)) for s in (2, 3, 4)}
    rows |= {work: (f[2], lambda size, f=f: ours(size, *f)) for work, f in FEATURES.items()}
    yield ["work", "size", "ms", "FSRCNN-small's time over it", "peak MB"]
    rivals = {}
    for (work, (scale, at_size)), size in itertools.product((rows | others).items(), sizes):
        (cost,) = race(at_size(size))
        theirs = rivals.setdefault((max(math.ceil(scale), 2), size), cost)
        figures = ms(cost.seconds), f"{theirs.seconds / cost.seconds:.2f}", f"{cost.megabytes:,.0f}"
        yield [work, size.replace("x", "×"), *figures]


def call(*arguments):
    return Call(sys.executable, HERE / "calls.py", *arguments)


def ms(seconds):
    return f"{1e3 * seconds:,.{1 if seconds < 0.1 else 0}f}"


def yes(is_met):
    return "yes" if is_met else "no"


SECTIONS = ("targets", "rivals", "api", "cli", "jobs")


@click.command(help=__doc__)
@click.option("--peers", type=FOLDER, required=True, help="Holds the peers' published weights.")
@click.option("--opencv-python", type=EXISTING, required=True, help="Has opencv-contrib 4.")
@click.option("--earlier", type=FOLDER, help="A checkout of an earlier release, to race as well.")
@click.option("--photo", type=EXISTING, help="8-bit. [default: scikit-image's fundus photograph]")
@click.option("--batch-size", default=1, help="For wls.magnify, which uses a GPU if there is one.")
@click.option("--small", is_flag=True, help="In api, cli and jobs, only the smallest size.")
@click.option(
    "--only", multiple=True, type=click.Choice(SECTIONS), default=SECTIONS, help="Repeatable."
)
def main(only, photo, **options):
    with tempfile.TemporaryDirectory() as folder:
        # In another process, since a child's peak memory starts from its parent's.
        sizes = STANDARD, *SIZES
        Program(sys.executable, HERE / "inputs.py", folder, photo or "", *sizes).run()
        os.environ["RETINA_TF_CACHE"] = str(Path(folder, "cache"))
        click.echo(f"{describe()}\n")
        bench = Bench(Path(folder), **options)
        bench.thumbnail_with("keras").run()  # its first use converts it
        for section in only:
            click.echo(f"## {section}\n")
            print_table(getattr(bench, section)())


if __name__ == "__main__":
    main()
