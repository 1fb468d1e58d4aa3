"""Generates and compiles the C++ code of .proto files."""

def cc_proto(name, srcs, deps = [], grpc = False, **kwargs):
    """A cc_library with <package>/<file>.pb.h for each source.

    Args:
      name: The library's name.
      srcs: The .proto files.
      deps: The cc_proto targets that the sources import.
      grpc: Whether to add service stubs, as <package>/<file>.grpc.pb.h.
      **kwargs: Passed to the cc_library.
    """
    kinds = [".pb", ".grpc.pb"] if grpc else [".pb"]
    stems = [src.removesuffix(".proto") + kind for src in srcs for kind in kinds]
    headers = [stem + ".h" for stem in stems]
    sources = [stem + ".cc" for stem in stems]

    command = ["$(location @deps//:protoc) --proto_path=. --cpp_out=$(BINDIR)"]
    if grpc:
        command.append("--plugin=protoc-gen-grpc=$(location @deps//:grpc_cpp_plugin)")
        command.append("--grpc_out=$(BINDIR)")
    command += ["$(location %s)" % src for src in srcs]

    native.filegroup(
        name = name + "_protos",
        srcs = srcs + [dep + "_protos" for dep in deps],
    )
    native.genrule(
        name = name + "_sources",
        srcs = srcs + [dep + "_protos" for dep in deps],
        outs = headers + sources,
        cmd = " ".join(command),
        tools = ["@deps//:grpc_cpp_plugin", "@deps//:protoc"],
    )
    native.cc_library(
        name = name,
        srcs = sources,
        hdrs = headers,
        # The hot parsing loops are in libprotobuf, so a quicker compile costs little speed.
        copts = ["-O1"],
        deps = deps + ["@deps//:grpc" if grpc else "@deps//:protobuf"],
        **kwargs
    )
