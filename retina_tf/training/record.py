"""A training run's folder: its settings, checkpoint, history and plot."""

import csv
import json
from pathlib import Path
from typing import Any

import keras
import numpy as np
from matplotlib.figure import Figure

from retina_tf import __version__
from retina_tf.core.atomic import replacing
from retina_tf.core.errors import InputError

FORMAT = 1
Row = dict[str, float]


class Record:
    """Opens a new run, or the unfinished or finished one that has the same settings."""

    def __init__(self, folder: Path, settings: dict[str, Any]) -> None:
        self.folder, self.model_file = folder, folder / "model.keras"
        self.history: list[Row] = []
        self._description = json.loads(json.dumps({"format": FORMAT, **settings}, default=str))
        self.weights: list[np.ndarray] = []
        self._optimizer: list[np.ndarray] = []
        self._made_from: dict[str, str] = {}
        if folder.is_file():
            raise InputError(f"{folder}: a file, but a run needs a folder")
        if (folder / "run.json").exists():
            self._reopen()
        elif taken := [name for name in ("model.keras", "history.csv") if (folder / name).exists()]:
            raise InputError(f"{folder / taken[0]}: would be overwritten; choose another folder")

    @property
    def step(self) -> int:
        return int(self.history[-1]["step"]) if self.history else 0

    @property
    def is_finished(self) -> bool:
        return self.model_file.exists()

    def claim(self, made_from: dict[str, str]) -> None:
        """Refuse a run that was made from something else. Those of 0.3.0 do not say."""
        changed = [name for name, was in self._made_from.items() if made_from.get(name) != was]
        if changed:
            raise InputError(
                f"{self.folder}: the {' and the '.join(changed)} changed since this run began; "
                "choose another folder"
            )
        self._description["made_from"] = made_from

    def fits(self, model: keras.Model) -> bool:
        shapes = [weights.shape for weights in self.weights]
        return not shapes or shapes == [tuple(variable.shape) for variable in _weights(model)]

    def restore_weights(self, model: keras.Model) -> None:
        if self.weights:
            for variable, value in zip(_weights(model), self.weights, strict=True):
                variable.assign(value)

    def restore_optimizer(self, optimizer: keras.Optimizer, done: int) -> None:
        """Without a stage's own state, only its count of steps is restored."""
        shapes = [tuple(variable.shape) for variable in optimizer.variables]
        if shapes == [state.shape for state in self._optimizer]:
            optimizer.set_weights(self._optimizer)
        optimizer.iterations.assign(done)

    def checkpoint(self, model: keras.Model, optimizer: keras.Optimizer, row: Row) -> None:
        if not self._made_from:
            self._made_from = self._description["made_from"]
            with replacing(self.folder / "run.json") as partial:
                description = self._description | {"version": __version__}
                partial.write_text(json.dumps(description, indent=2) + "\n")
        self.history.append(row)
        arrays = {f"weight{n:03}": v.numpy() for n, v in enumerate(_weights(model))}
        arrays |= {f"optimizer{n:03}": v.numpy() for n, v in enumerate(optimizer.variables)}
        with replacing(self.folder / "checkpoint.npz") as partial:
            np.savez(partial, history=json.dumps(self.history), **arrays)
        with replacing(self.folder / "history.csv") as partial, partial.open("w") as file:
            table = csv.DictWriter(file, row, lineterminator="\n")
            table.writeheader()
            table.writerows(self.history)

    def finish(self, model: keras.Model) -> None:
        figure = Figure(figsize=(7, 7), layout="constrained")
        panels = {
            "training loss": ["loss"],
            "gain over bicubic, dB": ["validation_gain"],
            "share of a mark kept": ["validation_contrast", "validation_bicubic_contrast"],
        }
        panels = {label: keys for label, keys in panels.items() if keys[0] in self.history[0]}
        for axes, (label, keys) in zip(figure.subplots(len(panels)), panels.items(), strict=True):
            for key in keys:
                points = np.array([(row["step"], row[key]) for row in self.history])
                axes.plot(*points.T, marker=".", label=key.replace("_", " "))
            axes.set(xlabel="step", ylabel=label)
            axes.legend()
        with replacing(self.folder / "history.png") as partial:
            figure.savefig(partial)
        with replacing(self.model_file) as partial:
            model.save(partial)

    def _reopen(self) -> None:
        checkpoint = self.folder / "checkpoint.npz"
        try:
            stored = json.loads((self.folder / "run.json").read_bytes())
            arrays = dict(np.load(checkpoint)) if checkpoint.exists() else {"history": "[]"}
            self.history = json.loads(str(arrays["history"]))
        except Exception as error:  # zip, numpy and JSON each have their own
            raise InputError(f"{self.folder}: the run's files are damaged ({error})") from error
        for key, value in self._description.items():
            if stored.get(key) != value and (key in stored or value):  # a newer option, unused
                raise InputError(
                    f"{self.folder}: holds a run with {key} {stored.get(key)}, not {value}; "
                    "repeat its settings to resume it, or choose another folder"
                )
        self._made_from = stored.get("made_from", {})
        self.weights, self._optimizer = (
            [np.asarray(arrays[name]) for name in sorted(arrays) if name.startswith(prefix)]
            for prefix in ("weight", "optimizer")
        )


def _weights(model: keras.Model) -> list[keras.Variable]:
    """In an order that freezing does not change."""
    return sorted(model.weights, key=lambda variable: variable.path)
