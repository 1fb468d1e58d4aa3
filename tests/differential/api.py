"""What the files in cases/ use. See README.md."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow.python.framework import op_def_library, op_def_registry

from tests.differential.draw import (
    ALL,
    COMPLEX,
    FLOATS,
    INTEGERS,
    NUMBERS,
    REALS,
    SIGNED,
    UNSIGNED,
    array,
)

__all__ = ["ALL", "COMPLEX", "FLOATS", "INTEGERS", "NUMBERS", "REALS", "SIGNED", "UNSIGNED"]
__all__ += ["add_op", "array", "case", "cases", "const", "graph", "raw", "tf"]

raw = tf.raw_ops


@dataclass
class Generator:
    family: str
    op: str
    dtypes: list[str]
    generate: Callable


@dataclass
class Input:
    value: np.ndarray
    is_const: bool = False


@dataclass(eq=False, kw_only=True)
class Case:
    tol: float | None
    view: Callable | None
    op: str | None = None  # The harness fills in this, `dtype` and `label`.
    dtype: str = ""
    label: str = ""


@dataclass(eq=False)
class OpCase(Case):
    inputs: list[Input | list[Input]]
    attrs: dict
    outputs: list[int] | None
    reference: Callable | None


@dataclass(eq=False)
class GraphCase(Case):
    build: Callable
    covers: tuple[str, ...]


GENERATORS: list[Generator] = []


def cases(*ops, dtypes=("float32",)):
    def register(generate):
        family = generate.__module__.rpartition(".")[2]
        GENERATORS.extend(Generator(family, op, list(dtypes), generate) for op in ops)
        return generate

    return register


def const(value, dtype=None):
    is_typed = isinstance(value, np.ndarray | np.generic) and dtype is None
    return Input(np.asarray(value) if is_typed else array(value, dtype or "int32"), is_const=True)


def as_array(value):
    """Python's scalars get the dtypes that TensorFlow gives them."""
    dtype = {int: np.int32, float: np.float32, bytes: object, str: object}.get(type(value))
    result = np.asarray(value, dtype)
    return result.astype(object) if result.dtype.kind in "SU" else result


def as_input(value):
    if isinstance(value, list | tuple):
        return [as_input(item) for item in value]
    return value if isinstance(value, Input) else Input(as_array(value))


def case(*inputs, op=None, tol=None, outputs=None, view=None, reference=None, **attrs):
    return OpCase(as_input(inputs), attrs, outputs, reference, op=op, tol=tol, view=view)


def graph(build, *covers, tol=None, view=None):
    return GraphCase(build, covers, tol=tol, view=view)


def add_node(op, inputs, attrs):
    signature = op_def_registry.get(op)
    if signature.HasField("deprecation"):  # Importing an old graph makes this one as old.
        tf.import_graph_def(tf.GraphDef(versions={"producer": signature.deprecation.version - 1}))
    formals = signature.input_arg
    implied = {name for x in formals for name in (x.type_attr, x.number_attr, x.type_list_attr)}
    optional = {attr.name for attr in signature.attr if attr.HasField("default_value")}
    arguments = dict.fromkeys(optional - implied) | attrs  # None stands for the default.
    arguments |= {formal.name: value for formal, value in zip(formals, inputs, strict=True)}
    return op_def_library._apply_op_helper(op, name=op.lstrip("_"), **arguments)[2]


def add_op(op, *inputs, **attrs):
    """Also adds the ops that `tf.raw_ops` hides, whose names start with an underscore."""
    return list(add_node(op, inputs, attrs).outputs)
