"""A workload on disk: a graph, its feeds, and the results of unoptimized TensorFlow."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

# Training is checked after as many steps as `graphopt bench --seconds=0` takes.
CHECKED_TRAINING_STEPS = 8
# How far each variable has come by then, as a dropped update hardly shows in the loss. Adam gives a
# gradient that is all rounding error a full step, hence the tolerance. Timed steps leave it out.
MOVED = "moved:0"
MOVED_RTOL = 0.05


@dataclass(frozen=True)
class Case:
    folder: Path
    feeds: dict[str, str]  # Tensor name to .npy file, as in the next field.
    fetches: dict[str, str]
    rtol: float
    atol: float
    init: str | None  # For a training step: the node that sets its variables.
    operations: int  # Those of its products and convolutions.

    @classmethod
    def load(cls, folder: Path) -> Case:
        return cls(folder, **json.loads((folder / "case.json").read_text()))

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def model(self) -> Path:
        return self.folder / "graph.pb"

    @property
    def timed_fetches(self) -> list[str]:
        return [name for name in self.fetches if name != MOVED]

    def inputs(self) -> dict[str, np.ndarray]:
        return {name: np.load(self.folder / file) for name, file in self.feeds.items()}

    def expected(self) -> dict[str, np.ndarray]:
        return {name: np.load(self.folder / file) for name, file in self.fetches.items()}

    def check(self, results: Iterable[np.ndarray]) -> None:
        """Raises ValueError unless `results`, in the order of the fetches, are right."""
        for (name, want), got in zip(self.expected().items(), results, strict=True):
            if (got.dtype, got.shape) != (want.dtype, want.shape):
                raise ValueError(f"{name} is {got.dtype}{got.shape}, not {want.dtype}{want.shape}")
            rtol = MOVED_RTOL if name == MOVED else self.rtol
            wrong = ~np.isclose(got, want, rtol=rtol, atol=self.atol, equal_nan=True)
            if wrong.any():
                raise ValueError(
                    f"{name} is wrong in {wrong.sum()} of {wrong.size} elements, "
                    f"first {got[wrong][0]} for {want[wrong][0]}"
                )
