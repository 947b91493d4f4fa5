"""Write docs/api.md from the docstrings. A test holds that it is current."""

import dataclasses
import inspect
import pkgutil
import re
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs" / "api.md"
SECTIONS = {
    "Arrays and models": [
        "retina_tf.upscale",
        "retina_tf.fuse",
        "retina_tf.fusion.burst.Fusion",
        "retina_tf.fusion.burst.Use",
        "retina_tf.load_model",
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
    "The WLS magnifier": ["retina_tf.wls.magnify"],
}
INTRODUCTION = """# API reference

[Python](python.md) has examples. `scripts/write_reference.py` writes this page from the docstrings.
"""
HEADINGS = {"Args": "Parameter", "Attributes": "Attribute", "Raises": "Raises"}


def page() -> str:
    sections = (
        f"## {title}\n\n" + "\n".join(entry(name, pkgutil.resolve_name(name)) for name in names)
        for title, names in SECTIONS.items()
    )
    return "\n".join([INTRODUCTION, *sections])


def entry(name: str, thing: object) -> str:
    """Functions have their signature; classes also have their documented methods."""
    is_result = dataclasses.is_dataclass(thing)
    text = f"### `{name.rpartition('.')[2] if is_result else name}`\n\n"
    if not is_result and not (inspect.isclass(thing) and issubclass(thing, Exception)):
        text += f"```text\n{signature(name, thing)}\n```\n\n"
    text += markdown(inspect.getdoc(thing))
    for method, function in vars(thing).items() if inspect.isclass(thing) else ():
        is_public = method == "__call__" or not method.startswith("_")
        if is_public and inspect.isfunction(function) and function.__doc__:
            text += f"\n**`{signature(method, function)}`**: {markdown(inspect.getdoc(function))}"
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
    return re.sub(r"(.{70,}?,) ", r"\1\n    ", line)


def markdown(docstring: str) -> str:
    text, *parts = re.split(r"\n\n(Args|Attributes|Returns|Raises):\n", docstring)
    blocks = [text]
    for kind, body in zip(parts[::2], parts[1::2], strict=True):
        if kind == "Returns":
            blocks.append(f"**Returns:** {' '.join(body.split())}")
            continue
        items = (item.split(":", 1) for item in re.split(r"\n {4}(?=\S)", body))
        rows = (f"| `{name.strip()}` | {' '.join(words.split())} |" for name, words in items)
        blocks.append("\n".join([f"| {HEADINGS[kind]} | |", "|---|---|", *rows]))
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
