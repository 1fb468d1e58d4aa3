"""Times OpenVINO, which reads a frozen GraphDef directly, in float32 at the case's own shapes.

It goes through the C API of the installation that GRAPHOPT_OPENVINO names, so that Python adds
next to nothing to a step.
"""

from __future__ import annotations

import ctypes
import os
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from tools.bench.case import Case


class PartialShape(ctypes.Structure):
    """`ov_partial_shape_t`: the rank and each dimension are (least, most) pairs."""

    _fields_ = (("rank", ctypes.c_int64 * 2), ("dims", ctypes.POINTER(ctypes.c_int64)))

    @classmethod
    def of(cls, shape: tuple[int, ...]) -> PartialShape:
        bounds = (ctypes.c_int64 * (2 * len(shape)))(*np.repeat(shape, 2))
        return cls((len(shape), len(shape)), bounds)


class Api:
    def __init__(self) -> None:
        libraries = Path(os.environ["GRAPHOPT_OPENVINO"]) / "lib"
        self.library = ctypes.CDLL(str(min(libraries.glob("libopenvino_c.so.*"))))
        self.library.ov_get_last_err_msg.restype = ctypes.c_char_p

    def call(self, name: str, *args: object) -> None:
        if getattr(self.library, name)(*args):
            raise RuntimeError(f"{name}: {self.library.ov_get_last_err_msg()!r}")

    def make(self, name: str, *args: object, then: tuple[bytes, ...] = ()) -> ctypes.c_void_p:
        handle = ctypes.c_void_p()
        self.call(name, *args, ctypes.byref(handle), *then)
        return handle


def open_step(case: Case) -> tuple[Callable[[], None], float]:
    """Returns the step and the seconds to its first result. Raises if that result is wrong."""
    if case.init:
        raise ValueError("OpenVINO does not train")
    api, feeds = Api(), case.inputs()
    start = time.perf_counter()
    core = api.make("ov_core_create")
    model = api.make("ov_core_read_model", core, bytes(case.model), None)
    for name, value in feeds.items():
        api.call(
            "ov_model_reshape_input_by_name", model, name.encode(), PartialShape.of(value.shape)
        )
    settings = (b"INFERENCE_PRECISION_HINT", b"f32", b"PERFORMANCE_HINT", b"LATENCY")
    count = ctypes.c_size_t(len(settings))
    compiled = api.make("ov_core_compile_model", core, model, b"CPU", count, then=settings)
    request = api.make("ov_compiled_model_create_infer_request", compiled)

    def memory(name: str) -> ctypes.c_void_p:
        return api.make(
            "ov_tensor_data", api.make("ov_infer_request_get_tensor", request, name.encode())
        )

    def run() -> None:
        api.call("ov_infer_request_infer", request)

    for name, value in feeds.items():
        ctypes.memmove(memory(name), value.ctypes.data, value.nbytes)
    run()
    first = time.perf_counter() - start
    results = {name: np.empty_like(value) for name, value in case.expected().items()}
    for name, result in results.items():
        ctypes.memmove(result.ctypes.data, memory(name), result.nbytes)
    case.check(results.values())
    return run, first
