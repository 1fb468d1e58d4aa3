"""Lookup tables."""

from pathlib import Path

import numpy as np

from tests.differential.api import array, cases, graph, raw, tf
from tests.differential.server import FILE_ROOT

VALUES = ["int64", "string", "float32", "int32", "float64", "bool"]
V2_OPS = {
    "find": "LookupTableFindV2",
    "insert": "LookupTableInsertV2",
    "load": "LookupTableImportV2",
    "export": "LookupTableExportV2",
    "size": "LookupTableSizeV2",
    "initialize": "InitializeTableV2",
}


class Table:
    """Adds the ops on one table, in their TF1 or their V2 forms."""

    def __init__(self, g, feed, op, key_dtype, **attrs):
        self.g, self.feed, self.key_dtype = g, feed, key_dtype
        self.value_shape = attrs.get("value_shape", [])
        self.key_shape = list(np.shape(attrs.get("empty_key", 0)))
        if "empty_key" not in attrs:
            attrs["key_dtype"] = key_dtype
        self.handle = getattr(raw, op)(value_dtype=g.dtype, **attrs)

    def add(self, action, **arguments):
        op = V2_OPS[action].removesuffix("" if self.handle.dtype == tf.resource else "V2")
        return getattr(raw, op)(table_handle=self.handle, **arguments)

    def keys(self, numbers):
        return self.feed(as_keys(numbers, self.key_dtype), shape=None)

    def any_keys(self, shape):
        return self.keys(
            self.g.rng.integers(0, 4 if self.key_shape else 12, shape + self.key_shape)
        )

    def values(self, shape):
        return self.feed(self.g.small(shape + self.value_shape), shape=None)

    def write(self, action, numbers):
        return self.add(action, keys=self.keys(numbers), values=self.values([len(numbers)]))

    def insert(self, shape):
        return self.add("insert", keys=self.any_keys(shape), values=self.values(shape))

    def remove(self, count):
        return raw.LookupTableRemoveV2(table_handle=self.handle, keys=self.any_keys([count]))

    def find(self, shape=None):
        shape = self.g.shape() if shape is None else shape
        defaults = self.values(self.g.choice([], shape))
        found = self.add("find", keys=self.any_keys(shape), default_value=defaults)
        return [found, tf.shape(found), self.add("size")]

    def export(self):
        return self.add("export", Tkeys=self.key_dtype, Tvalues=self.g.dtype)

    def export_in_order(self):
        keys, values = self.export()
        order = tf.argsort(tf.string_to_number(keys) if self.key_dtype == "string" else keys)
        return [tf.gather(keys, order), tf.gather(values, order)]

    def misuse(self):
        keys, wrong = self.any_keys([2]), self.feed(self.g.small([5, 7]), shape=None)
        return [
            self.add("find", keys=keys, default_value=wrong),
            self.add("insert", keys=keys, values=wrong),
            self.add("load", keys=keys, values=wrong),
        ]


def as_keys(numbers, dtype):
    keys = array(numbers, "int64")
    return keys.astype("S").astype(object) if dtype == "string" else array(keys, dtype)


def key_dtype(g):
    """One for which TensorFlow has all kinds of table."""
    choices = {"string": ["int64"], "bool": ["string"], "int64": ["int64", "string"]}
    return g.choice(*choices.get(g.dtype, ["int32", "int64", "string"]))


def covered(g, *actions):
    return [V2_OPS[action].removesuffix("" if "V2" in g.op else "V2") for action in actions]


@cases("HashTable", "HashTableV2", dtypes=VALUES)
def static_table(g):
    def build(feed):
        table = Table(g, feed, g.op, key_dtype(g))
        first, second = g.choice(("initialize", "load"), ("load", "initialize"))
        numbers = g.permutation(12)[: g.int(1, 9)]
        steps = [table.find(), table.add("size"), table.export(), table.write(first, numbers)]
        steps += [table.find(), table.export_in_order(), table.write(second, numbers)]
        steps += [table.add("find", keys=feed(0.5), default_value=table.values([]))]
        return [*steps, table.write(second, [*numbers, 20]), table.find(), *table.misuse()]

    def odd_entries(feed):
        table = Table(g, feed, g.op, key_dtype(g))
        return [table.write(g.choice("initialize", "load"), g.choice([], [1, 2, 1], [3, 3]))]

    yield graph(build, *covered(g, "initialize", "load", "find", "size", "export"))
    yield graph(odd_entries)


@cases(
    "MutableHashTable",
    "MutableHashTableV2",
    "MutableHashTableOfTensors",
    "MutableHashTableOfTensorsV2",
    dtypes=VALUES,
)
def mutable_table(g):
    removal = ["LookupTableRemoveV2"] if "V2" in g.op else []

    def build(feed):
        attrs = {"value_shape": [g.int(1, 3)]} if "Tensors" in g.op else {}
        table = Table(g, feed, g.op, key_dtype(g), **attrs)
        steps = [table.find(), table.export()]
        for _ in range(3):
            steps += [table.insert(g.shape(max_rank=1, min_rank=1)), table.find()]
            steps += [table.remove(4) for _ in removal] + [table.export_in_order()]
        steps += [table.write("load", g.ints(g.int(0, 5), 0, 11)), table.export_in_order()]
        return [*steps, table.write("initialize", [1]), *table.misuse()]

    yield graph(build, *covered(g, "insert", "load", "find", "size", "export"), *removal)


def dense_attrs(g, keys):
    shape = g.choice([], [], [1], [2])
    return {
        "empty_key": as_keys(np.full(shape, -1), keys),
        "deleted_key": as_keys(np.full(shape, -2), keys),
        "value_shape": g.choice([], [2]),
        "initial_num_buckets": g.choice(4, 16),
        "max_load_factor": g.choice(0.5, 0.8),
    }


@cases("MutableDenseHashTableV2", dtypes=VALUES[:1] + VALUES[2:])
def dense_table(g):
    def build(feed):
        keys = key_dtype(g)
        attrs = dense_attrs(g, keys)
        table, copy = (Table(g, feed, g.op, keys, **attrs) for _ in range(2))
        steps = [table.find([3]), table.export()]
        for _ in range(3):
            steps += [table.insert([g.int(0, 6)]), table.find([8]), table.export()]
        buckets, values = table.export()
        steps += [table.remove(4), table.export(), copy.add("load", keys=buckets, values=values)]
        reserved = np.full([1, *table.key_shape], g.choice(-1, -2))
        return [*steps, copy.find([8]), table.write("insert", reserved), *table.misuse()]

    def wrong_attrs(feed):
        attrs = dense_attrs(g, "string")
        attrs |= g.choice(
            {"initial_num_buckets": 12},
            {"max_load_factor": 1.0},
            {"deleted_key": attrs["empty_key"]},
        )
        return [Table(g, feed, g.op, "string", **attrs).add("size")]

    yield graph(build)
    if g.flip(0.3):
        yield graph(wrong_attrs)


@cases(
    "AnonymousHashTable",
    "AnonymousMutableHashTable",
    "AnonymousMutableHashTableOfTensors",
    "AnonymousMutableDenseHashTable",
    dtypes=["int64", "float32"],
)
def anonymous_table(g):
    def build(feed):
        keys = key_dtype(g)
        attrs = {"value_shape": [2]} if "Tensors" in g.op else {}
        table = Table(g, feed, g.op, keys, **dense_attrs(g, keys) if "Dense" in g.op else attrs)
        fill = table.insert([5]) if "Mutable" in g.op else table.write("load", [1, 2, 5])
        unfilled = table.add("size")  # Each step has a new table.
        with tf.control_dependencies([fill]):
            table.handle = tf.identity(table.handle)
        return [table.find([9]), unfilled]

    yield graph(build)


@cases("MutableHashTableV2", dtypes=["int64"])
def sharing(g):
    """Nodes share a table only if they agree in container and name."""

    def build(feed):
        name = g.name()
        names = [{}, {}, {"shared_name": name}, {"shared_name": name}]
        names += [{"shared_name": name, "container": "other"}, {"shared_name": "by_node"}]
        names += [{"name": "by_node", "use_node_name_sharing": True}]
        names += [{"name": "private"}, {"shared_name": "private"}]
        tables = [Table(g, feed, g.op, "string", **attrs) for attrs in names]
        steps = [table.write("insert", [i]) for i, table in enumerate(tables)]
        clash = Table(g, feed, g.op, "int64", shared_name=name)
        return [*steps, [table.add("size") for table in tables], clash.add("size")]

    yield graph(build)


@cases("InitializeTableFromTextFile", "InitializeTableFromTextFileV2", dtypes=["int64"])
def text_file(g):
    path = Path(FILE_ROOT.name, g.name())
    keys = as_keys(g.permutation(8), "string")
    ending = g.choice(b"\n", b"\r\n")
    path.write_bytes(b"".join(b"%s\t%d%s" % (key, g.int(-9, 9), ending) for key in keys))

    def build(feed):
        table = Table(g, feed, "HashTable" + "V2" * ("V2" in g.op), "string")
        initialize = getattr(raw, g.op)(
            table_handle=table.handle,
            filename=feed(str(path)),
            key_index=g.choice(0, -2),
            value_index=g.choice(1, -1),
            vocab_size=g.choice(-1, 5, 20),
        )
        return [initialize, table.find([6])]

    yield graph(build)


@cases("InitializeTableFromTextFile", "InitializeTableFromTextFileV2", dtypes=["int64"])
def refused_text_file(g):
    def build(feed):
        def initialize(kind, filename):
            table = Table(g, feed, kind + "V2" * ("V2" in g.op), "string")
            filename = feed(filename, shape=None)
            return getattr(raw, g.op)(
                table_handle=table.handle, filename=filename, key_index=-2, value_index=-1
            )

        return [
            initialize("HashTable", b""),
            initialize("HashTable", [b"a", b"b"]),
            initialize("MutableHashTable", b"a"),
        ]

    yield graph(build)
