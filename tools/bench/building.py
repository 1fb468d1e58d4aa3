"""What the definitions of the workloads share."""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf

rng = np.random.default_rng(0)


@dataclass
class Workload:
    graph_def: tf.compat.v1.GraphDef
    feeds: dict[str, np.ndarray]
    fetches: list[str]
    rtol: float = 1e-3
    atol: float = 1e-4
    init: str | None = None  # For a training step: the node that sets its variables.


def normal(*shape: int, scale: float = 1.0) -> np.ndarray:
    return (rng.standard_normal(shape) * scale).astype(np.float32)
