"""Write docs/api.md from the docstrings. A test holds that it is current."""

import dataclasses
import inspect
import pkgutil
import re
from pathlib import Path

from retina_tf import wls
from retina_tf.runtime import Upscaler

PAGE = Path(__file__).parents[1] / "docs" / "api.md"
SECTIONS = {
    "Arrays and models": [
        "retina_tf.upscale",
        "retina_tf.fuse",
        "retina_tf.fusion.burst.Fusion",
        "retina_tf.fusion.burst.Use",
        "retina_tf.load_model",
        "retina_tf.models.srcnn.load_published",
        "retina_tf.InputError",
    ],
    "Files": [
        "retina_tf.batch.upscale_files",
        "retina_tf.batch.fuse_files",
        "retina_tf.batch.Summary",
    ],
    "Evaluation": [
        "retina_tf.evaluate",
        "retina_tf.evaluation.results.Evaluation",
        "retina_tf.evaluation.results.Result",
        "retina_tf.evaluation.results.Lesion",
    ],
    "Training": [
        "retina_tf.train",
        "retina_tf.training.trainer.Training",
        "retina_tf.training.trainer.Validation",
    ],
    "Export and devices": ["retina_tf_export.export", "retina_tf.runtime.Upscaler"],
    "The WLS magnifier": [
        "retina_tf.wls.magnify",
        "retina_tf.wls.Magnify",
        "retina_tf.wls.Settings",
    ],
}
NOTES = {
    "Files": """The row that `on_row` gets has [the manifest's fields](manifest.md#the-manifest)
as attributes, except for the two ids and the format's version. A file that is passed over is not
in the manifest, but it gets a row too, with the status "passed over" and a `reason`.
""",
}
INTRODUCTION = """# Which Python functions are there, and what do they take?

This is the API reference; the [Python](python.md) and [Keras](keras.md) guides have examples.
`scripts/write_reference.py` writes it from the docstrings. A path may be a string or a `Path`, and
a default of `...` is a function that does nothing.
"""
STEPS_INTRODUCTION = """## Degradation steps

These are in `retina_tf.data.steps`. Call one with an image and a seed, as
[the guide](python.md#degradations-for-tfdata) shows. `sigma` and `quality` are ranges: (low, high).
"""
STEPS = "Blur", "Downscale", "Noise", "Jpeg", "chain", "sometimes", "one_of"
HEADINGS = {"Args": "Parameter", "Attributes": "Attribute"}


def page() -> str:
    titles = [*SECTIONS, "Degradation steps"]
    contents = (f"- [{title}](#{title.lower().replace(' ', '-')})\n" for title in titles)
    blocks = [INTRODUCTION, "".join(contents)]
    for title, names in SECTIONS.items():
        blocks += [f"## {title}\n", NOTES.get(title)]
        blocks += [entry(name, pkgutil.resolve_name(name)) for name in names]
    return "\n".join(filter(None, [*blocks, steps()]))


def entry(name: str, thing: object) -> str:
    """Functions have their signature; classes also have their documented methods."""
    is_result = dataclasses.is_dataclass(thing)
    text = f"### `{name.rpartition('.')[2] if is_result else name}`\n\n"
    if not is_result and not (inspect.isclass(thing) and issubclass(thing, Exception)):
        text += f"```text\n{signature(name, thing)}\n```\n\n"
    text += markdown(inspect.getdoc(thing))
    methods = dict(vars(thing)) if inspect.isclass(thing) else {}
    if thing is Upscaler:
        methods["__call__"] = Upscaler.__call__  # which it inherits
    for method, function in methods.items():
        is_public = method == "__call__" or not method.startswith("_")
        if is_public and inspect.isfunction(function) and function.__doc__:
            text += f"\n**`{signature(method, function)}`**: {markdown(inspect.getdoc(function))}"
    return text


def steps() -> str:
    text = f"{STEPS_INTRODUCTION}\n| Step | What it does |\n|---|---|\n"
    for name in STEPS:
        step = pkgutil.resolve_name(f"retina_tf.data.steps.{name}")
        call, words = (" ".join(x.split()) for x in (signature(name, step), inspect.getdoc(step)))
        text += f"| `{call}` | {words} |\n"
    return text


def signature(name: str, function: object) -> str:
    """Without annotations, which the text gives in words."""
    parameters = [
        p.replace(
            annotation=p.empty,
            default=... if callable(p.default) and p.default is not p.empty else p.default,
        )
        for p in inspect.signature(function).parameters.values()
        if p.name != "self"
    ]
    text = inspect.Signature(parameters)
    line = f"{name.rpartition('.')[2]}{text}".replace("Ellipsis", "...")
    line = line.replace(repr(wls.DEFAULT), "wls.DEFAULT")
    return re.sub(r"(.{70,}?,) ", r"\1\n    ", line)


def as_clause(match: re.Match) -> str:
    return f"`{match[1]}` if {match[2].lower()}"


def markdown(docstring: str) -> str:
    text, *parts = re.split(r"\n\n(Args|Attributes|Returns|Raises):\n", docstring)
    blocks = [text]
    for kind, body in zip(parts[::2], parts[1::2], strict=True):
        if kind in ("Returns", "Raises"):
            words = re.sub(r"^(\w+Error): (?:If )?(.)", as_clause, " ".join(body.split()))
            blocks.append(f"**{kind}:** {words}")
            continue
        items = (item.split(":", 1) for item in re.split(r"\n {4}(?=\S)", body))
        rows = (f"| `{name.strip()}` | {' '.join(words.split())} |" for name, words in items)
        blocks.append("\n".join([f"| {HEADINGS[kind]} | Meaning |", "|---|---|", *rows]))
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
