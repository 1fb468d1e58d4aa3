"""Which of ThreadSanitizer's reports fail a test."""

import sys

import pytest

from tools.dev.races import main

OURS = "graphopt::Step(grpc::ServerContext const&) server/master_service.cc:153 (test+0x1)"
VECTOR = "std::vector<int>::size() const /prefix/include/c++/bits/stl_vector.h:9 (test+0x2)"
GRPC = "grpc_core::Arena::~Arena() <null> (libgrpc.so.52+0x3)"
GRPC_HEADER = "grpc::Status::ok() /prefix/include/grpcpp/impl/status.h:34 (test+0x4)"
LIBRARY = "dnnl::pack() <null> (libdnnl.so.3+0x5)"


def report(*stacks, kind="data race"):
    blocks = (
        "\n".join(["  By a thread:", *(f"    #{i} {frame}" for i, frame in enumerate(stack))])
        for stack in stacks
    )
    return f"WARNING: ThreadSanitizer: {kind} (pid=1)\n" + "\n\n".join(blocks) + "\n\nSUMMARY: it\n"


@pytest.mark.parametrize(
    ("log", "status"),
    [
        ("", 0),
        (report([VECTOR, OURS, GRPC], [OURS, GRPC]), 1),
        (report([VECTOR, GRPC_HEADER, OURS], [OURS]), 0),
        (report([VECTOR], [OURS], [GRPC]), 0),
        (report([LIBRARY], [OURS]), 1),
        (report([GRPC], [GRPC], kind="heap-use-after-free"), 1),
        ("==1==ERROR: ThreadSanitizer: SEGV on unknown address\n", 1),
    ],
)
def test_a_log(log, status):
    write = """import os, sys
open(os.environ["TSAN_OPTIONS"].split("'")[1], "w").write(sys.argv[1])"""
    assert main([sys.executable, "-c", write, log]) == status


def test_a_failure_without_a_report_stays_one():
    assert main(["false"]) == 1
