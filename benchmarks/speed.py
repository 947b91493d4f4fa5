"""Time every feature of retina-tf beside its peers, and print ratios from this one run."""

import math
import sys
import tempfile
from pathlib import Path

import click
from tables import print_table
from timing import Call, Program, race

from retina_tf.models import NETWORKS
from retina_tf_cli.terminal import EXISTING, FOLDER

HERE, PROGRAM = Path(__file__).parent, Path(sys.executable).with_name("retina-tf")
ABPN = "base7_D4C28_bs16ps64_lr1e-3_qat.tflite"
STANDARD, SIZES = "750x576", ("565x584", "1500x1152", "4288x2848")
TENTH = "1356x901"  # of the largest size's pixels
FEATURES = {  # the input file, model, scale and denoise
    **{f"`{m}` ×{s}": ("rgb.png", m, s, 1) for m in NETWORKS for s in NETWORKS[m].scales},
    "`fundus` ×2.5": ("rgb.png", "fundus", 2.5, 1),
    "a `.keras` file": ("rgb.png", NETWORKS["fundus"].file(2, "keras"), 2, 1),
    "`wls`": ("rgb.png", "wls", 2, 1),
    "`bicubic`": ("rgb.png", "bicubic", 2, 1),
    "grey": ("grey.png", "fundus", 2, 1),
    "16-bit": ("deep.png", "fundus", 2, 1),
    "DICOM, file to file": ("rgb.dcm", "fundus", 2, 1),
    "denoise 0": ("rgb.png", "fundus", 2, 0),
}


class Bench:
    """Each section yields the rows of one table."""

    def __init__(self, folder, peers, opencv_python, batch_size, earlier):
        self.earlier = earlier
        self.folder, self.peers, self.opencv_python = folder, peers, opencv_python
        self.out, self.theirs, self.batch_size = folder / "out", folder / "theirs", batch_size

    def targets(self):
        image, small = self.png(STANDARD), "FSRCNN-small"
        many, script = self.folder / "40", "the FSRCNN-small script"
        fundus, large, srcnn = (call("upscale", image, name, 2) for name in NETWORKS)
        pairs = {
            ("`fundus`", small): (fundus, self.opencv_call(small, 2, STANDARD)),
            ("`fundus` ×3", "ABPN int8"): (
                call("upscale", image, "fundus", 3),
                self.abpn(STANDARD),
            ),
            ("`fundus` ×1", "`fundus` ×2"): (
                call("upscale", image, "fundus", 1),
                call("upscale", image, "fundus", 2),
            ),
            ("`fundus-large`", "FSRCNN"): (large, self.opencv_call("FSRCNN", 2, STANDARD)),
            ("`srcnn`", "plain Keras"): (srcnn, call("plain_keras", image)),
            (f"`wls.magnify`, batch of {self.batch_size}", "Lanczos"): (
                call("magnify", image, self.batch_size),
                call("lanczos", image, self.batch_size),
            ),
            ("command, one 1500×1152 PNG", script): (
                self.command("upscale", self.png(SIZES[1]), "-o", self.out),
                self.opencv_script(small, 2, self.png(SIZES[1])),
            ),
            ("`--help`", "`import click`"): (
                Program(PROGRAM, "--help"),
                Program(sys.executable, "-c", "import click"),
            ),
            ("command, 40 PNGs", script): (
                self.command("upscale", many, "-o", self.out),
                self.opencv_script(small, 2, *many.iterdir()),
            ),
        }
        for name in ("fundus", "fundus-large") if self.earlier else ():
            ours = call("upscale", image, name, 2)
            theirs = Call("env", f"PYTHONPATH={self.earlier}", *ours.command)
            pairs[f"`{name}`", "the earlier release"] = ours, theirs
        yield ["work", "ms", "rival", "its ms", "its time over ours"]
        for (work, rival), pair in pairs.items():
            ours, theirs = (cost.seconds for cost in race(*pair, rounds=2, seconds=3))
            yield [work, ms(ours), rival, ms(theirs), f"{theirs / ours:.2f}"]
        printed = Program(sys.executable, HERE / "training_step.py", image).printed()
        step, wait, batch = map(float, printed.split())
        for work, part in ("waiting for input", wait), ("one batch from `tf.data`", batch):
            yield [work, ms(part), "a training step", ms(step), f"{step / part:.2f}"]
        ours, theirs = (
            sum(p.stat().st_size for p in f.glob("*.png")) for f in (self.out, self.theirs)
        )
        click.echo(f"\nThe folder's PNGs take {ours / theirs:.2f} of the script's bytes.")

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
        return grid(ours, lambda size, scale: self.opencv_call("FSRCNN-small", scale, size), others)

    def cli(self):
        def ours(size, file, model, scale, denoise):
            options = "--model", model, "--scale", scale, "--denoise", denoise
            return self.command("upscale", self.folder / size / file, "-o", self.out, *options)

        def script(size, scale):
            return self.opencv_script("FSRCNN-small", scale, self.png(size))

        return grid(
            ours, script, {"`evaluate`": (2, lambda s: self.command("evaluate", self.png(s)))}
        )

    def jobs(self):
        train = "train", self.folder / "40", "-o", self.out, "--from", "fundus", "--steps"
        works = {
            "`export`, API": call("export", self.out),
            "`export`, command": self.command("export", "fundus", "-o", self.out),
            **{f"`train`, {n} steps, command": self.command(*train, n) for n in (20, 200)},
        }
        for count in ("500", "5000"):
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

    def abpn(self, size):
        return call("abpn", self.png(size), self.peers / ABPN)

    def opencv_call(self, name, scale, size):
        return Call(*self._opencv(name, scale), self.png(size))

    def opencv_script(self, name, scale, *images):
        return Program(*self._opencv(name, scale), self.theirs, *images, output=self.theirs)

    def _opencv(self, name, scale):
        return self.opencv_python, HERE / "opencv_peer.py", self.peers / f"{name}_x{scale}.pb"


def grid(ours, yardstick, others):
    """Every feature at every size, each against FSRCNN-small at its scale."""
    rows = {f"FSRCNN-small ×{s}": (s, lambda size, s=s: yardstick(size, s)) for s in (2, 3, 4)}
    rows |= {work: (f[2], lambda size, f=f: ours(size, *f)) for work, f in FEATURES.items()}
    sizes = [size.replace("x", "×") for size in SIZES]
    yield ["work", *sizes, "peak MB", "at ten times the pixels: time, memory"]
    rivals = {}
    for work, (scale, at_size) in (rows | others).items():
        *costs, tenth = [race(at_size(size))[0] for size in (*SIZES, TENTH)]
        theirs = rivals.setdefault(max(math.ceil(scale), 2), costs)
        pairs = zip(costs, theirs, strict=True)
        times = [f"{ms(a.seconds)} ({b.seconds / a.seconds:.2f})" for a, b in pairs]
        memory = " / ".join(f"{cost.megabytes:,.0f}" for cost in costs)
        growth = costs[-1].seconds / tenth.seconds, costs[-1].megabytes / tenth.megabytes
        yield [work, *times, memory, "×{:.1f}, ×{:.1f}".format(*growth)]


def call(*arguments):
    return Call(sys.executable, HERE / "calls.py", *arguments)


def ms(seconds):
    return f"{1e3 * seconds:,.{1 if seconds < 0.1 else 0}f}"


SECTIONS = ("targets", "api", "cli", "jobs")


@click.command(help=__doc__)
@click.option("--peers", type=FOLDER, required=True, help="Holds the peers' published weights.")
@click.option("--opencv-python", type=EXISTING, required=True, help="Has opencv-contrib 4.")
@click.option("--earlier", type=FOLDER, help="A checkout of an earlier release, to race as well.")
@click.option("--photo", type=EXISTING, help="8-bit. [default: scikit-image's fundus photograph]")
@click.option("--batch-size", default=1, help="For wls.magnify, which uses a GPU if there is one.")
@click.option(
    "--only", multiple=True, type=click.Choice(SECTIONS), default=SECTIONS, help="Repeatable."
)
def main(only, photo, **options):
    with tempfile.TemporaryDirectory() as folder:
        # In another process, since a child's peak memory starts from its parent's.
        sizes = STANDARD, TENTH, *SIZES
        Program(sys.executable, HERE / "inputs.py", folder, photo or "", *sizes).run()
        bench = Bench(Path(folder), **options)
        for section in only:
            click.echo(f"## {section}\n")
            print_table(getattr(bench, section)())


if __name__ == "__main__":
    main()
