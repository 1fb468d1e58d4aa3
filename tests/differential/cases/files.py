"""Checkpoints and other files. TensorFlow and the server share the folder, and take turns."""

from pathlib import Path

from tests.differential.api import ALL, cases, graph, raw, tf
from tests.differential.server import FILE_ROOT


def save(prefix, tensors, slices=None):
    return raw.SaveV2(
        prefix=prefix,
        tensor_names=list(tensors),
        shape_and_slices=slices or [""] * len(tensors),
        tensors=list(tensors.values()),
    )


def restore(prefix, name, dtype, part=""):
    (tensor,) = raw.RestoreV2(
        prefix=prefix, tensor_names=[name], shape_and_slices=[part], dtypes=[dtype]
    )
    return tensor


@cases("SaveV2", "RestoreV2", dtypes=ALL)
def round_trip(g):
    prefix = f"{FILE_ROOT.name}/{g.name()}/model"

    def build(feed):
        tensors = {"a/b": feed(g.tensor()), "a": feed(g.tensor([4, 3]))}
        other = "int8" if g.dtype != "int8" else "bool"
        return [
            restore(prefix + "_missing", "a", g.dtype),
            save(prefix, tensors),
            [restore(prefix, name, g.dtype) for name in tensors],
            restore(prefix, "a", g.dtype, "4 3 -:-"),
            restore(prefix, "absent", g.dtype),
            restore(prefix, "a", other),
            restore(prefix, "a", g.dtype, "5 3 0,1:-"),
        ]

    yield graph(build, "SaveV2", "RestoreV2")


@cases("MergeV2Checkpoints", dtypes=["float32", "int64", "bool"])  # TensorFlow cannot join strings.
def sliced_shards(g):
    folder, rows = f"{FILE_ROOT.name}/{g.name()}", g.choice(3, 100, 9000)
    Path(folder).mkdir()

    def build(feed):
        shards = [
            raw.ShardedFilename(basename=f"{folder}/t/p", shard=i, num_shards=2) for i in (0, 1)
        ]
        first = save(shards[0], {"v": feed(g.tensor([rows, 2]))}, [f"{rows + 2} 2 0,{rows}:-"])
        second = save(shards[1], {"v": feed(g.tensor([2, 2]))}, [f"{rows + 2} 2 {rows},2:-"])
        merged = f"{folder}/model"
        return [
            [first, second],
            raw.MergeV2Checkpoints(checkpoint_prefixes=shards, destination_prefix=merged),
            restore(merged, "v", g.dtype),
            restore(merged, "v", g.dtype, f"{rows + 2} 2 {rows - 1},2:1,1"),
            raw.ShardedFilespec(basename=merged, num_shards=2),
        ]

    yield graph(build, "ShardedFilename", "ShardedFilespec")


@cases("ReadFile", dtypes=["string"])
def read_file(g):
    path = Path(FILE_ROOT.name, g.name())
    path.write_bytes(g.rng.bytes(g.int(0, 50)))
    yield graph(lambda feed: [tf.read_file(feed(name)) for name in (str(path), f"{path}_missing")])
