"""Constants, inputs, identities, checks, calls and control flow."""

import numpy as np

from tests.differential.api import ALL, FLOATS, add_op, case, cases, graph, raw, tf

CARRIED = ["float32", "int64", "string", "bool", "complex64"]


@cases("Identity", "Snapshot", "StopGradient", "PreventGradient", dtypes=ALL)
def identity(g):
    yield case(g.tensor(), tol=0)


@cases("IdentityN", dtypes=ALL)
def identity_n(g):
    yield case([g.tensor(), g.tensor(dtype=g.choice(*ALL))], tol=0)


@cases("Const", dtypes=ALL)
def constant(g):
    value = tf.make_tensor_proto(g.tensor(), g.dtype)
    yield case(value=value, dtype=g.dtype, tol=0)


@cases("PlaceholderWithDefault", dtypes=ALL)
def placeholder_with_default(g):
    shape = g.shape()
    yield case(g.tensor(shape), shape=g.choice(None, shape, [None] * len(shape)), tol=0)


@cases("Placeholder", dtypes=CARRIED)
def placeholders(g):
    def build(feed):
        fed = tf.identity(feed(g.tensor()))
        steps = [fed, raw.Placeholder(dtype=g.dtype), raw.NoOp()]
        old = tf.GraphDef(versions={"producer": 22})  # The last version with PlaceholderV2.
        attrs = {"dtype": {"type": fed.dtype.as_datatype_enum}, "shape": {"shape": {}}}
        old.node.add(name="old", op="PlaceholderV2", attr=attrs)
        return steps + tf.import_graph_def(old, return_elements=["old:0"])

    yield graph(build, "PlaceholderV2", "NoOp", tol=0)


@cases("Assert", dtypes=CARRIED)
def assertion(g):
    yield case(g.flip(), [g.tensor()], summarize=g.int(0, 5))


@cases("CheckNumerics", dtypes=FLOATS)
def check_numerics(g):
    yield case(g.tensor(), message="checked", tol=0)


@cases("PartitionedCall", "StatefulPartitionedCall", dtypes=CARRIED)
def call(g):
    def build(feed):
        x, n = feed(g.tensor()), feed(g.small([], "int32", 0, 2))
        inner = tf.function(lambda x: tf.stack([x, x]), autograph=False)
        outer = function(lambda x, n: (inner(x)[n], n + 1, x), x, n)
        results = getattr(raw, g.op)(args=[x, n], Tout=[x.dtype, n.dtype, x.dtype], f=outer)
        return [results]  # Fails if n is 2.

    yield graph(build, tol=0)


@cases("BatchFunction", dtypes=["float32", "int64"])
def batch_function(g):
    def build(feed):
        x, y, captured = feed(g.small([3, 2])), feed(g.small([3, 1])), feed(g.small([2]))
        f = function(lambda x, unused, captured: (x * captured, x - captured), x, y, captured)
        limits = {"num_batch_threads": 1, "max_batch_size": 8, "batch_timeout_micros": 10}
        inputs = {"in_tensors": [x, y], "captured_tensors": [captured]}
        results = raw.BatchFunction(
            f=f, Tout=[x.dtype] * 2, shared_name=g.name(), **inputs, **limits
        )
        return [results, results[1] + 1]

    yield graph(build, tol=0)


@cases("SymbolicGradient", dtypes=FLOATS[:2])
def symbolic_gradient(g):
    def build(feed):
        shapes = g.broadcast_shapes(2)
        x, y = (feed(g.small(shape)) for shape in shapes)
        f = function(lambda x, y: tf.square(x) * y, x, y)
        inputs = [x, y, feed(g.small(np.broadcast_shapes(*shapes)))]
        return [raw.SymbolicGradient(input=inputs, Tout=[x.dtype] * 2, f=f)]

    yield graph(build)


def function(body, *arguments):
    specs = [tf.TensorSpec(None, argument.dtype) for argument in arguments]
    concrete = tf.function(body, autograph=False).get_concrete_function(*specs)
    concrete.add_to_graph(tf.get_default_graph())
    return concrete


def failing(x):
    """A branch that must not run unless it is taken."""
    return tf.reshape(x, [977])


@cases("If", "StatelessIf", dtypes=CARRIED)
def functional_if(g):
    def build(feed):
        x = feed(g.tensor())
        # A tensor that is no scalar is true unless it is empty.
        conditions = [g.flip(), g.small([], "int32", 0, 1), g.small([], "string")]
        conditions += [g.small([], "float32", 0, 1), g.small([g.int(0, 2)], "int32", 0, 0)]
        then_branch = function(lambda x: tf.stack([x, x]), x)
        else_branch = function(g.choice(tf.identity, lambda x: x[None], failing), x)
        branches = {"then_branch": then_branch, "else_branch": else_branch, "Tout": [x.dtype]}
        return [getattr(raw, g.op)(cond=feed(c), input=[x], **branches) for c in conditions]

    yield graph(build, tol=0)


@cases("Case", "StatelessCase", dtypes=CARRIED)
def functional_case(g):
    def build(feed):
        x = feed(g.tensor())
        bodies = [lambda x: x, failing, lambda x: tf.stack([x, x])]
        attrs = {"Tout": [x.dtype], "branches": [function(body, x) for body in bodies]}
        choose = getattr(raw, g.op)
        return [choose(branch_index=feed(i), input=[x], **attrs) for i in range(-1, 4)]

    yield graph(build, tol=0)


@cases("While", "StatelessWhile", dtypes=CARRIED)
def functional_while(g):
    def build(feed):
        values = [feed(0), feed(g.int(0, 4)), feed(g.tensor(g.shape(rank=2)))]
        condition = function(lambda i, n, x: i < n, *values)
        step = g.choice(tf.transpose, lambda x: tf.concat([x, x], 0), tf.identity, failing)
        body = function(lambda i, n, x: (i + 1, n, step(x)), *values)
        results = getattr(raw, g.op)(input=values, cond=condition, body=body)
        return [results, results[0] + 1]

    yield graph(build, tol=0)


def with_frames(build):
    """Makes tf.cond and tf.while_loop write Switch, Merge and frames."""

    def build_v1(feed):
        tf.disable_control_flow_v2()
        try:
            return build(feed)
        finally:
            tf.enable_control_flow_v2()

    return build_v1


@cases("Switch", dtypes=CARRIED)
def switch_and_merge(g):
    def build(feed):
        taken, unknown = g.flip(), feed(1, shape=None)
        sides = raw.Switch(data=feed(g.tensor()), pred=feed(taken))
        merged = raw.Merge(inputs=[tf.stack([sides[0]] * 2), tf.identity(sides[1])])
        with tf.control_dependencies([tf.identity(sides[not taken])]):
            dead, trigger = failing(unknown), raw.ControlTrigger()
        with tf.control_dependencies([trigger]):
            triggered = tf.constant(7)
        not_scalar = raw.Switch(data=merged[1], pred=feed(g.small([2], "bool"), shape=None))
        return [list(merged), sides[taken], dead.op, triggered, not_scalar[0]]

    yield graph(build, "Merge", "ControlTrigger", tol=0)


@cases("_SwitchN", dtypes=CARRIED)
def switch_n(g):
    def build(feed):
        sides = add_op("_SwitchN", feed(g.tensor()), feed(g.int(-1, 3)), num_outs=3)
        return [list(raw.Merge(inputs=[tf.stack([x] * (i + 1)) for i, x in enumerate(sides)]))]

    yield graph(build, tol=0)


@cases("Enter", dtypes=["float32", "int32", "float64"])
def nested_frames(g):
    def build(feed):
        count, step = feed(g.int(0, 4)), feed(g.small([2, 2]))

        def inner(j, x):
            return j + 1, tf.cond(j % 2 > 0, lambda: x + step, lambda: tf.transpose(x) - 1)

        def outer(i, x):
            return i + 1, tf.while_loop(lambda j, _: j < i, inner, [0, x])[1] * 2

        start, parallel = [0, feed(g.small([2, 2]))], g.choice(1, 10)
        results = tf.while_loop(lambda i, _: i < count, outer, start, parallel_iterations=parallel)
        return [results, results[0]]

    yield graph(with_frames(build), "Exit", "NextIteration", "LoopCond", "Switch", "Merge")


def counter(g, feed):
    variable = raw.VariableV2(shape=[2], dtype=g.dtype)
    return variable, raw.Assign(ref=variable, value=feed(g.small([2])))


@cases("RefSwitch", dtypes=["float32", "int32"])
def reference_branches(g):
    def build(feed):
        variable, initial = counter(g, feed)
        left, right = raw.RefSwitch(data=variable, pred=feed(g.flip()))
        added = raw.AssignAdd(ref=left, value=feed(g.small([2])))
        merged = raw.RefMerge(inputs=[added, raw.RefIdentity(input=right)])
        return [initial, list(merged), raw.AssignAdd(ref=merged[0], value=[1, 1]), variable]

    yield graph(build, "RefMerge", "RefIdentity")


@cases("RefEnter", dtypes=["float32", "int32"])
def reference_loop(g):
    def build(feed):
        variable, initial = counter(g, feed)
        limit = raw.Enter(data=feed(g.small([], high=9)), frame_name="loop", is_constant=True)
        entered = raw.RefEnter(data=variable, frame_name="loop")
        merged = raw.RefMerge(inputs=[entered, entered])[0]
        with tf.control_dependencies([merged]):
            going = raw.LoopCond(input=tf.reduce_sum(merged, tf.constant(0)) < limit)
        done, current = raw.RefSwitch(data=merged, pred=going)
        added = raw.AssignAdd(ref=current, value=raw.OnesLike(x=current))
        merged.op._update_input(1, raw.RefNextIteration(data=added))
        return [initial, raw.RefExit(data=done), variable]

    yield graph(build, "RefExit", "RefNextIteration")
