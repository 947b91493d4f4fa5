"""Imports run one way."""

import ast
from pathlib import Path

ROOT = Path(__file__).parents[1]
LIBRARY = """core runtime models upscaling wls fusion images datasets reports data training
evaluation batch"""
ORDER = [*(f"retina_tf.{name}" for name in LIBRARY.split()), "retina_tf_export", "retina_tf_cli"]


def room(module):
    return next((name for name in ORDER if f"{module}.".startswith(f"{name}.")), None)


def imports():
    for top in (ROOT / "retina_tf", ROOT / "export/retina_tf_export", ROOT / "cli/retina_tf_cli"):
        for path in top.rglob("*.py"):
            module = ".".join(path.relative_to(top.parent).with_suffix("").parts)
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.Import | ast.ImportFrom):
                    prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                    yield from ((module, prefix + alias.name) for alias in node.names)


def test_every_module_has_a_room_and_imports_only_from_below():
    pairs = [(a, b) for a, b in imports() if a != "retina_tf.__init__"]
    assert [a for a, _ in pairs if not room(a)] == []
    upward = [(a, b) for a, b in pairs if room(b) and ORDER.index(room(b)) > ORDER.index(room(a))]
    assert upward == []


def test_export_knows_no_training_and_batch_no_format():
    barred = {
        "retina_tf_export": ("retina_tf.training",),
        "retina_tf.batch": ("retina_tf.images.dicom", "retina_tf.images.tiff", "pydicom", "PIL"),
    }
    assert [(a, b) for a, b in imports() if b.startswith(barred.get(room(a), ()))] == []
