"""Resource and reference variables, and their updates."""

import numpy as np

from tests.differential.api import (
    ALL,
    COMPLEX,
    FLOATS,
    NUMBERS,
    REALS,
    add_op,
    array,
    cases,
    graph,
    raw,
    tf,
)
from tests.differential.cases.layout import strided_subscript

UPDATES = ["Update", "Add", "Sub", "Mul", "Div", "Min", "Max"]
PLACE_UPDATES = ["NdUpdate", "NdAdd", "NdSub", "NdMin", "NdMax"]


class Variable:
    """A variable of the form that `g.op` takes, with its initializer and a read."""

    def __init__(self, g, value, hide_shape=False):
        shape = tf.TensorShape(None) if hide_shape else value.shape
        if "Resource" in g.op or g.op.endswith(("Op", "Shape", "Read", "Skip")):
            self.handle = raw.VarHandleOp(dtype=value.dtype, shape=shape, shared_name=g.name())
            self.initializer = raw.AssignVariableOp(resource=self.handle, value=value)
            self.read = raw.ReadVariableOp(resource=self.handle, dtype=value.dtype)
        else:
            self.handle = raw.VariableV2(dtype=value.dtype, shape=shape)
            self.initializer = raw.Assign(ref=self.handle, value=value, validate_shape=False)
            self.read = tf.identity(self.handle)


def run_op(g, *inputs, **attrs):
    """The results of `g.op`, or the op itself if it has none."""
    return add_op(g.op, *inputs, **attrs) or tf.get_default_graph().get_operations()[-1]


def update_case(g, start, *arguments, tol=None, **attrs):
    """Applies `g.op` twice. Hidden shapes leave it to the kernel to refuse bad arguments."""

    def build(feed):
        variable = Variable(g, feed(start), hide_shape=g.flip())
        update = run_op(g, variable.handle, *(feed(x, shape=None) for x in arguments), **attrs)
        return [variable.initializer, update, variable.read, update, variable.read]

    return graph(build, tol=tol)


@cases("VarHandleOp", "ReadVariableOp", "AssignVariableOp", "VarIsInitializedOp", dtypes=ALL)
def resource_life(g):
    def build(feed):
        variable = Variable(g, feed(g.tensor()), hide_shape=True)
        ready = raw.VarIsInitializedOp(resource=variable.handle)
        reshape = raw.AssignVariableOp(
            resource=variable.handle, value=feed(g.tensor()), validate_shape=g.flip()
        )
        return [ready, variable.read, variable.initializer, ready, reshape, variable.read]

    yield graph(build)


@cases("VarHandleOp")
def resource_keys(g):
    def build(feed):
        name = g.name()
        keys = [("", name), ("", name), ("localhost", name), ("other", name), ("", g.name())]
        handles = [
            raw.VarHandleOp(dtype=g.dtype, shape=[2], container=container, shared_name=shared)
            for container, shared in keys
        ]
        as_integers = raw.VarHandleOp(dtype="int32", shape=[2], shared_name=name)
        reference = raw.VariableV2(dtype=g.dtype, shape=[2], shared_name=name)
        return [
            raw.AssignVariableOp(resource=handles[0], value=feed(g.tensor([2]))),
            *(raw.ReadVariableOp(resource=handle, dtype=g.dtype) for handle in handles),
            raw.ReadVariableOp(resource=as_integers, dtype="int32"),
            raw.AssignVariableOp(resource=as_integers, value=feed(g.tensor([2], "int32"))),
            raw.IsVariableInitialized(ref=reference),
        ]

    yield graph(build)


@cases("_ReadVariablesOp", "VariableShape", "DisableCopyOnRead", dtypes=ALL)
def resource_queries(g):
    def build(feed):
        variable = Variable(g, feed(g.tensor()), hide_shape=g.flip())
        if g.op == "_ReadVariablesOp":
            query = run_op(g, [variable.handle] * 2, dtypes=[tf.as_dtype(g.dtype)] * 2)
        elif g.op == "VariableShape":
            query = run_op(g, variable.handle, out_type=g.index_dtype())
        else:
            query = run_op(g, variable.handle)
        return [variable.initializer, query, variable.read]

    yield graph(build)


@cases("DestroyResourceOp")
def destroy(g):
    def build(feed):
        variable = Variable(g, feed(g.tensor()))
        end = run_op(g, variable.handle, ignore_lookup_error=g.flip())
        return [variable.initializer, end, variable.read, end, variable.initializer, variable.read]

    yield graph(build)


@cases("Variable", "VariableV2", "Assign", "IsVariableInitialized", dtypes=ALL)
def reference_life(g):
    def build(feed):
        shape = g.shape()
        make = raw.Variable if g.op == "Variable" else raw.VariableV2
        variable = make(dtype=g.dtype, shape=shape)
        ready = raw.IsVariableInitialized(ref=variable)
        first = raw.Assign(ref=variable, value=feed(g.tensor(shape)))
        other = feed(g.tensor(), shape=None)
        second = raw.Assign(ref=variable, value=other, validate_shape=g.flip())
        return [ready, tf.identity(variable), first, ready, second]

    yield graph(build)


@cases("TemporaryVariable", "DestroyTemporaryVariable", dtypes=FLOATS)
def temporary(g):
    def build(feed):
        shape, name = g.shape(), g.name()
        variable = raw.TemporaryVariable(shape=shape, dtype=g.dtype, var_name=name)
        first = raw.Assign(ref=variable, value=feed(g.small(shape)))
        second = raw.AssignAdd(ref=first, value=feed(g.small(shape)))
        return [raw.DestroyTemporaryVariable(ref=second, var_name=name)] * 2

    yield graph(build)


@cases("CountUpTo", "ResourceCountUpTo", dtypes=["int32", "int64"])
def count_up_to(g):
    attrs = {"T": g.dtype} if g.op.startswith("Resource") else {}
    yield update_case(g, g.small([]), limit=g.int(-1, 3), **attrs)


@cases("AssignAdd", "AssignSub", "AssignAddVariableOp", "AssignSubVariableOp", dtypes=NUMBERS)
def dense_update(g):
    shape = g.shape()
    yield update_case(g, g.tensor(shape), g.tensor(shape if g.flip(0.9) else [*shape, 2]))


def table_shape(g):
    return g.shape(min_rank=1, max_rank=3, empty=False, long=False)


def spoiled(g, indices, limit):
    """At times with the first index out of range, so that TensorFlow too changes nothing."""
    if indices.size > 0 and g.flip(0.15):
        indices.flat[0] = g.choice(-1, limit)
    return indices


def places(g, shape, outer):
    depth = g.int(1, len(shape))
    columns = [g.indices(outer, size, "int64") for size in shape[:depth]]
    return np.stack(columns, axis=-1).astype(g.index_dtype())


@cases("ResourceGather", dtypes=ALL)
def gather(g):
    shape = table_shape(g)
    batch_dims = g.int(0, len(shape) - 1)
    indices = g.indices(shape[:batch_dims] + g.shape(max_rank=2), shape[batch_dims])
    if batch_dims == 0:
        indices = spoiled(g, np.asarray(indices), shape[0])
    yield update_case(g, g.tensor(shape), indices, dtype=g.dtype, batch_dims=batch_dims)


@cases("ResourceGatherNd", dtypes=ALL)
def gather_places(g):
    shape = table_shape(g)
    indices = spoiled(g, places(g, shape, g.shape(max_rank=2)), shape[0])
    yield update_case(g, g.tensor(shape), indices, dtype=g.dtype)


@cases(*(f"{form}Scatter{update}" for form in ("", "Resource") for update in UPDATES), dtypes=ALL)
def scatter(g):
    shape = table_shape(g)
    outer = g.shape(max_rank=2, long=False)
    indices = spoiled(g, np.asarray(g.indices(outer, shape[0])), shape[0])
    given = g.choice(*[outer + shape[1:]] * 6, [], [7, *outer, *shape[1:]])
    tol = 1e-5 if g.dtype in COMPLEX else None
    if g.dtype in NUMBERS:
        yield update_case(g, g.small(shape), indices, g.small(given, low=1, high=2), tol=tol)
    else:
        yield update_case(g, g.tensor(shape), indices, g.tensor(given))


@cases("ResourceScatterDiv", dtypes=REALS)
def scatter_division_by_zero(g):
    yield update_case(g, g.small([3]), g.indices([2], 3), array([1, 0], g.dtype))


@cases(*(f"{form}Scatter{how}" for form in ("", "Resource") for how in PLACE_UPDATES), dtypes=ALL)
def scatter_places(g):
    shape = table_shape(g)
    outer = g.shape(min_rank=1, max_rank=2, long=False)
    indices = places(g, shape, outer)
    policy = g.choice("", "ERROR", "IGNORE")
    if policy == "IGNORE":
        indices = spoiled(g, indices, shape[0])
    elif g.flip(0.15):
        indices[..., 0] = shape[0]  # All of them, as TensorFlow applies the rest before it fails.
    given = outer + shape[indices.shape[-1] :]
    draw = g.small if g.dtype in NUMBERS else g.tensor
    yield update_case(g, draw(shape), indices, draw(given), bad_indices_policy=policy)


@cases("StridedSliceAssign", "ResourceStridedSliceAssign", dtypes=ALL)
def slice_assign(g):
    shape = g.shape(min_rank=1)
    subscript, bounds, masks = strided_subscript(g, shape)
    sliced = list(np.empty(shape)[subscript].shape)
    given = g.choice(sliced, sliced, sliced[1:], [7, *sliced])
    bounds = array(bounds, g.index_dtype())
    yield update_case(g, g.tensor(shape), *bounds, g.tensor(given), **masks)


@cases("RngSkip", "RngReadAndSkip", dtypes=["int64"])
def generator_state(g):
    types = ("int64", "int64") if g.op == "RngSkip" else ("int32", "uint64")
    longest = 4 if g.op == "RngSkip" else 3  # TensorFlow reads a longer state into too few words.
    state, count = g.tensor([g.choice(3, 3, longest, 2)]), g.choice(0, 1, 77, 2**40)
    yield update_case(g, state, array(1, types[0]), array(count, types[1]))


# For each rule: its slots, and the scalars that come before and after the gradient.
RULES = {
    "GradientDescent": (0, [0.25], []),
    "Momentum": (1, [0.25], [0.75]),
    "KerasMomentum": (1, [0.25], [0.75]),
    "Adam": (2, [0.5, 0.625, 0.25, 0.875, 0.75, 0.125], []),
    "Adagrad": (1, [0.25], []),
    "AdagradV2": (1, [0.25, 0.125], []),
    "RMSProp": (2, [0.25, 0.875, 0.5, 0.125], []),
    "CenteredRMSProp": (3, [0.25, 0.875, 0.5, 0.125], []),
}
FORMS = ["Apply", "ResourceApply", "SparseApply", "ResourceSparseApply"]
TRAINING = [form + rule for form in FORMS for rule in RULES if hasattr(raw, form + rule)]
# TensorFlow rounds each operation on 16-bit floats, and graphopt only the results.
TOLERANCES = {"float16": 4e-3, "bfloat16": 3e-2, "float32": 1e-6, "float64": 1e-14}
TOLERANCES |= {"complex64": 1e-6, "complex128": 1e-14}


def training_attrs(g, rule):
    if rule.startswith("Adagrad"):
        return {"update_slots": g.flip(0.7)}
    return {"use_nesterov": g.flip()} if rule.endswith(("Momentum", "Adam")) else {}


def gradient_inputs(g, shape):
    if "Sparse" not in g.op:
        return [g.finite(shape if g.flip(0.9) else [*shape, 2])]
    rows = np.array(g.permutation(shape[0])[: g.int(0, shape[0])], g.index_dtype())
    return [g.finite([len(rows), *shape[1:]]), rows]


@cases(*TRAINING, dtypes=FLOATS + COMPLEX)
def training(g):
    rule = g.op.partition("Apply")[2]
    slots, before, after = RULES[rule]
    shape = table_shape(g) if "Sparse" in g.op else g.choice(g.shape(), g.shape(), [70_001])
    starts = [g.finite(shape, low=2, high=3) for _ in range(slots + 1)]
    if rule == "CenteredRMSProp":
        starts[1] = g.finite(shape, low=-0.5, high=0.5)  # Keeps the variance positive.
    arguments = [array(x, g.dtype) for x in before] + gradient_inputs(g, shape)
    arguments += [array(x, g.dtype) for x in after]

    def build(feed):
        variables = [Variable(g, feed(start)) for start in starts]
        inputs = [v.handle for v in variables] + [feed(x, shape=None) for x in arguments]
        step = run_op(g, *inputs, **training_attrs(g, rule))
        return [[v.initializer for v in variables], step, step, [v.read for v in variables]]

    yield graph(build, tol=TOLERANCES.get(g.dtype))
