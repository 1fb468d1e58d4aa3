"""TensorList, TensorArray, Stack and Optional."""

from tests.differential.api import ALL, NUMBERS, array, cases, graph, raw, tf


def element_shape(g, shape):
    """A description of `shape` that may leave sizes, or the rank, open."""
    return array(-1 if g.flip(0.3) else [-1 if g.flip(0.3) else size for size in shape], "int32")


def ints(*values):
    return array(values, "int32")


class Lists:
    def __init__(self, g, feed):
        self.g, self.feed, self.shape = g, feed, g.shape(max_rank=2, long=False)
        self.typed = {"element_dtype": tf.as_dtype(g.dtype)}

    def described(self):
        return self.feed(element_shape(self.g, self.shape), shape=None)

    def items(self, *count):
        return self.feed(self.g.small([*count, *self.shape]), shape=None)

    def scalar(self, value):
        return self.feed(array(value, "int32"))

    def stack(self, handle):
        return raw.TensorListStack(
            input_handle=handle, element_shape=self.described(), **self.typed
        )

    def filled(self, count):
        return raw.TensorListFromTensor(tensor=self.items(count), element_shape=self.described())

    def reserved(self, count):
        return raw.TensorListReserve(
            element_shape=self.described(), num_elements=self.scalar(count), **self.typed
        )

    def set(self, handle, index, **attrs):
        return raw.TensorListSetItem(
            input_handle=handle, index=self.scalar(index), item=self.items(), **attrs
        )


@cases("TensorListPushBack", dtypes=ALL)
def push_and_pop(g):
    def build(feed):
        lists = Lists(g, feed)
        limit = lists.scalar(g.choice(-1, -1, 2))
        handle = raw.EmptyTensorList(
            element_shape=lists.described(), max_num_elements=limit, **lists.typed
        )
        steps = [lists.stack(handle)]
        for _ in range(g.int(1, 3)):
            handle = raw.TensorListPushBack(input_handle=handle, tensor=lists.items())
        steps += [raw.TensorListElementShape(input_handle=handle, shape_type=g.index_dtype())]
        for _ in range(2):
            whole = lists.stack(handle)
            handle, item = raw.TensorListPopBack(
                input_handle=handle, element_shape=lists.described(), **lists.typed
            )
            steps.append([whole, item, raw.TensorListLength(input_handle=handle)])
        return steps

    covered = ["Stack", "PopBack", "Length", "ElementShape"]
    yield graph(build, "EmptyTensorList", *(f"TensorList{name}" for name in covered))


@cases("TensorListSetItem", dtypes=ALL)
def set_and_get(g):
    def build(feed):
        lists, size = Lists(g, feed), g.choice(1, 3, 17, 300)
        first = g.choice(lists.filled(size), lists.reserved(size))
        second = lists.set(first, g.int(0, size), resize_if_index_out_of_bounds=g.flip())
        third = second
        for new_size in [g.choice(g.int(0, size), size // 16 * 16), size + 1]:
            third = raw.TensorListResize(input_handle=third, size=lists.scalar(new_size))
        read = {"input_handle": second, "element_shape": lists.described(), **lists.typed}
        return [
            [lists.stack(third), lists.stack(second)],
            lists.stack(first),
            raw.TensorListGetItem(index=lists.scalar(g.int(0, size)), **read),
            raw.TensorListGather(indices=feed(g.indices([g.int(0, 4)], size, "int32")), **read),
        ]

    covered = ["FromTensor", "Reserve", "Resize", "GetItem", "Gather"]
    yield graph(build, *(f"TensorList{name}" for name in covered))


@cases("TensorListScatter", "TensorListScatterV2", "TensorListScatterIntoExistingList", dtypes=ALL)
def scatter_list(g):
    def build(feed):
        lists, count = Lists(g, feed), g.int(0, 4)
        inputs = {
            "tensor": lists.items(count + g.flip(0.1)),
            "indices": feed(g.indices([count], 6, "int32")),
        }
        if g.op == "TensorListScatterIntoExistingList":
            # TensorFlow crashes on the gaps that this op leaves where it grows a list.
            inputs["input_handle"] = lists.filled(5)
        else:
            inputs["element_shape"] = lists.described()
        if g.op == "TensorListScatterV2":
            inputs["num_elements"] = lists.scalar(g.choice(-1, 4, 7))
        return [lists.stack(getattr(raw, g.op)(**inputs))]

    yield graph(build)


@cases("TensorListConcat", "TensorListConcatV2", dtypes=ALL)
def split_and_concat(g):
    def build(feed):
        lists, lengths = Lists(g, feed), g.ints(g.int(0, 3), 0, 3)
        handle = raw.TensorListSplit(
            tensor=lists.items(sum(lengths) + g.flip(0.1)),
            element_shape=feed(element_shape(g, [-1, *lists.shape]), shape=None),
            lengths=feed(array(lengths, "int64")),
        )
        if g.flip(0.4):
            handle = raw.TensorListResize(input_handle=handle, size=len(lengths) + 1)
        inputs = {"input_handle": handle, **lists.typed}
        if g.op == "TensorListConcat":
            shape = g.choice(None, [None, *lists.shape])
            return [list(raw.TensorListConcat(element_shape=shape, **inputs))]
        shape = feed(element_shape(g, [-1, *lists.shape]), shape=None)
        leading = feed(array(g.choice([], [*lengths, 2]), "int64"))
        return [list(raw.TensorListConcatV2(element_shape=shape, leading_dims=leading, **inputs))]

    yield graph(build, "TensorListSplit")


@cases("TensorListFromTensor", dtypes=["float32", "float64", "float16", "int32", "complex64"])
def sums_of_lists(g):
    def build(feed):
        lists = Lists(g, feed)
        full, sparse = lists.filled(3), lists.set(lists.reserved(3 + g.flip(0.1)), 1)
        total = raw.AddN(inputs=[sparse, full, sparse])
        nested = raw.TensorListPushBack(
            input_handle=raw.EmptyTensorList(
                element_shape=ints(), max_num_elements=-1, element_dtype=tf.variant
            ),
            tensor=full,
        )
        _, inner = raw.TensorListPopBack(
            input_handle=nested, element_shape=ints(), element_dtype=tf.variant
        )
        return [lists.stack(total), lists.stack(raw.ZerosLike(x=sparse)), lists.stack(inner)]

    yield graph(build)


@cases("TensorListConcatLists", "TensorListPushBackBatch", dtypes=ALL)
def batches_of_lists(g):
    def build(feed):
        lists, count = Lists(g, feed), g.int(1, 3)
        shape = feed(array(lists.shape, "int32"))

        def one():
            shown = shape if g.flip(0.95) else lists.described()
            return raw.TensorListFromTensor(tensor=lists.items(g.int(0, 2)), element_shape=shown)

        def batch():
            return raw.Pack(values=[one() for _ in range(count)])

        if g.op == "TensorListPushBackBatch":
            items = lists.items(count + g.flip(0.1))
            result, single = raw.TensorListPushBackBatch(input_handles=batch(), tensor=items), one()
        else:
            result, single = (
                raw.TensorListConcatLists(input_a=make(), input_b=make(), **lists.typed)
                for make in (batch, one)
            )
        return [[lists.stack(x) for x in raw.Unpack(value=result, num=count)], lists.stack(single)]

    yield graph(build)


@cases("OptionalFromValue", dtypes=NUMBERS)
def optionals(g):
    def build(feed):
        shape = g.shape()
        types = {"output_types": [g.dtype, "int32"]}

        def wrapped():
            return raw.OptionalFromValue(components=[feed(g.small(shape)), feed(g.int(0, 9))])

        def value(optional, declared=None):
            return raw.OptionalGetValue(optional=optional, output_shapes=[declared, []], **types)

        first, none = wrapped(), raw.OptionalNone()
        return [
            [raw.OptionalHasValue(optional=x) for x in (first, none, raw.ZerosLike(x=none))],
            [value(first, shape), value(raw.AddN(inputs=[first, wrapped()]))],
            value(raw.ZerosLike(x=first)),
            value(first, [*shape, 2]),
            value(none),
            value(raw.AddN(inputs=[first, none])),
        ]

    yield graph(build, "OptionalNone", "OptionalHasValue", "OptionalGetValue")


@cases("OptionalGetValue")
def gradient_of_branches_in_a_loop(g):
    def build(feed):
        def step(i, x):
            return i + 1, tf.cond(i % 2 > 0, lambda: tf.sin(x) * x, lambda: tf.tanh(x * 2))

        # The last element has a gradient of some size, which the others' errors are measured by.
        x, count = feed(array([*g.finite([g.int(0, 9)]), 0.25], g.dtype)), feed(g.int(0, 3))
        y = tf.while_loop(lambda i, _: i < count, step, [0, x])[1]
        return [tf.gradients(y, x)]

    yield graph(build, tol=1e-5)


def new_array(g, size, shape):
    return raw.TensorArrayV3(
        size=size,
        dtype=g.dtype,
        element_shape=g.choice(None, shape),
        dynamic_size=g.flip(),
        clear_after_read=g.flip(),
        identical_element_shapes=g.flip() and None not in shape,
    )


@cases("TensorArrayWriteV3", dtypes=ALL)
def write_and_read(g):
    def build(feed):
        shape = g.shape(max_rank=2)
        handle, flow = new_array(g, 3, shape)
        for index in [g.int(0, 3), g.int(0, 3)]:
            value = feed(g.small(shape))
            flow = raw.TensorArrayWriteV3(handle=handle, index=index, value=value, flow_in=flow)
        both = {"handle": handle, "flow_in": flow}
        first = raw.TensorArrayReadV3(index=index, dtype=g.dtype, **both)
        with tf.control_dependencies([first]):
            second = raw.TensorArrayReadV3(index=g.int(0, 3), dtype=g.dtype, **both)
            close = raw.TensorArrayCloseV3(handle=handle)
        with tf.control_dependencies([close]):
            late = raw.TensorArraySizeV3(**both)
        return [[first, raw.TensorArraySizeV3(**both)], second, close, late]

    yield graph(build, *(f"TensorArray{name}V3" for name in ["", "Read", "Size", "Close"]))


@cases("TensorArrayScatterV3", dtypes=ALL)
def scatter_and_gather(g):
    def build(feed):
        shape, indices = g.shape(max_rank=2), g.permutation(4)[: g.int(1, 4)]
        handle, flow = new_array(g, g.int(3, 4), shape)
        value = feed(g.small([len(indices), *shape]))
        flow = raw.TensorArrayScatterV3(handle=handle, indices=indices, value=value, flow_in=flow)
        read = feed(ints(*g.choice(sorted(indices), [0, 1, 2], [])))
        known = {"dtype": g.dtype, "element_shape": g.choice(None, shape)}
        return [raw.TensorArrayGatherV3(handle=handle, indices=read, flow_in=flow, **known)]

    yield graph(build, "TensorArrayGatherV3")


@cases("TensorArraySplitV3", dtypes=ALL)
def split_and_concat_array(g):
    def build(feed):
        shape, lengths = g.shape(max_rank=2), g.ints(g.int(1, 3), 0, 3)
        handle, flow = new_array(g, len(lengths) - g.flip(0.3), [None, *shape])
        flow = raw.TensorArraySplitV3(
            handle=handle,
            value=feed(g.small([sum(lengths) + g.flip(0.1), *shape])),
            lengths=feed(array(lengths, "int64")),
            flow_in=flow,
        )
        return [list(raw.TensorArrayConcatV3(handle=handle, flow_in=flow, dtype=g.dtype))]

    yield graph(build, "TensorArrayConcatV3")


@cases("TensorArrayGradV3", "TensorArrayGradWithShape", dtypes=NUMBERS)
def gradient_arrays(g):
    def build(feed):
        shape, prefix = g.shape(max_rank=2), [2] if g.op.endswith("Shape") else []
        handle, flow = new_array(g, 3, shape)
        value = feed(g.small([3, *shape]))
        flow = raw.TensorArrayScatterV3(handle=handle, indices=[0, 1, 2], value=value, flow_in=flow)
        more = {"shape_to_prepend": prefix} if prefix else {}
        for index in g.ints(3, 0, 2):
            gradient, flow = getattr(raw, g.op)(handle=handle, flow_in=flow, source="a", **more)
            value = feed(g.small(prefix + shape))
            flow = raw.TensorArrayWriteV3(handle=gradient, index=index, value=value, flow_in=flow)
        both = {"handle": gradient, "flow_in": flow}
        return [raw.TensorArrayGatherV3(indices=[0, 1, 2], dtype=g.dtype, **both)]

    yield graph(build)


@cases("StackV2", dtypes=ALL)
def stacks(g):
    def build(feed):
        handle = raw.StackV2(max_size=g.choice(-1, 2), elem_type=g.dtype)
        done = []
        for pushes in [True, g.flip(), g.flip(), False]:
            item = feed(g.tensor())
            with tf.control_dependencies(done):
                if pushes:
                    done.append(raw.StackPushV2(handle=handle, elem=item))
                else:
                    done.append(raw.StackPopV2(handle=handle, elem_type=g.dtype))
        with tf.control_dependencies(done):
            close = raw.StackCloseV2(handle=handle)
        with tf.control_dependencies([close]):
            return [[*done, close], raw.StackPopV2(handle=handle, elem_type=g.dtype)]

    yield graph(build, "StackPushV2", "StackPopV2", "StackCloseV2")
