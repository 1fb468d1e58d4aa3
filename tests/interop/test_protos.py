"""Our messages against the descriptors of stock TensorFlow."""

import mmap
import os
import subprocess
from pathlib import Path

import pytest
import tensorflow as tf
from google.protobuf import descriptor_pb2, descriptor_pool

ROOT = Path(__file__).parents[2]
FILES = ["graph", "config", "error_codes", "example", "master", "checkpoint", "saved_model"]


@pytest.fixture(scope="module")
def ours(tmp_path_factory):
    output = tmp_path_factory.mktemp("protos") / "descriptors.pb"
    protoc = Path(os.environ["GRAPHOPT_TOOLCHAIN"]) / "bin/protoc"
    sources = [f"proto/{name}.proto" for name in FILES]
    subprocess.run(
        [protoc, f"--descriptor_set_out={output}", "--include_imports", *sources],
        cwd=ROOT,
        check=True,
    )
    pool = descriptor_pool.DescriptorPool()
    for file in descriptor_pb2.FileDescriptorSet.FromString(output.read_bytes()).file:
        pool.Add(file)
    return pool


@pytest.fixture(scope="module")
def stock():
    """TensorFlow has no Python module for master.proto, so that comes from its C++ library."""
    with (Path(tf.sysconfig.get_lib()) / "libtensorflow_cc.so.2").open("rb") as file:
        library = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    first, last = b"\x0a\x25tensorflow/core/protobuf/master.proto\x12", b"\x62\x06proto3"
    start = library.find(first)
    master = library[start : library.find(last, start) + len(last)]
    for name in descriptor_pb2.FileDescriptorProto.FromString(master).dependency:
        __import__(name.removesuffix(".proto").replace("/", ".") + "_pb2")
    __import__("tensorflow.core.protobuf.tensor_bundle_pb2")
    pool = descriptor_pool.Default()
    pool.AddSerializedFile(master)
    return pool


def messages(file):
    found = list(file.message_types_by_name.values())
    for message in found:
        found += message.nested_types
    return found


def enums(file):
    nested = [enum for message in messages(file) for enum in message.enum_types]
    return [*file.enum_types_by_name.values(), *nested]


def describe(field):
    named_type = field.message_type or field.enum_type
    oneof = field.containing_oneof
    # A oneof whose name starts with "_" only stands for the keyword `optional`.
    choice = oneof.name if oneof and not oneof.name.startswith("_") else None
    kind = named_type.full_name if named_type else field.type
    # A map always writes its keys and values, whatever the file's syntax says of presence.
    presence = field.has_presence or field.containing_type.GetOptions().map_entry
    return field.full_name, field.number, kind, field.label, presence, choice


def fields(message):
    return {describe(field) for field in message.fields}


def values(enum):
    return {(value.name, value.number) for value in enum.values}


@pytest.mark.parametrize("name", FILES)
def test_all_that_we_declare_is_as_in_tensorflow(ours, stock, name):
    file = ours.FindFileByName(f"proto/{name}.proto")
    assert messages(file) or enums(file)
    for message in messages(file):
        assert fields(message) <= fields(stock.FindMessageTypeByName(message.full_name))
    for enum in enums(file):
        assert values(enum) <= values(stock.FindEnumTypeByName(enum.full_name))


@pytest.mark.parametrize("name", ["example", "graph", "master"])
def test_nothing_is_left_out(ours, stock, name):
    file = ours.FindFileByName(f"proto/{name}.proto")
    for message in messages(file):
        assert fields(message) == fields(stock.FindMessageTypeByName(message.full_name))
    for enum in enums(file):
        assert values(enum) == values(stock.FindEnumTypeByName(enum.full_name))


def test_master_service_has_a_method_for_each_request(ours, stock):
    master = stock.FindFileByName("tensorflow/core/protobuf/master.proto")
    names = [n.removesuffix("Request") for n in master.message_types_by_name if "Request" in n]
    methods = ours.FindServiceByName("tensorflow.MasterService").methods
    assert {m.name: (m.input_type.name, m.output_type.name) for m in methods} == {
        name: (f"{name}Request", f"{name}Response") for name in names
    }
