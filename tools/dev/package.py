"""`./dev package` and `./dev install`: graphopt with all that it needs, in any folder."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tools.dev.relocate import copy_program, tool, toolchain
from tools.dev.tidy import with_includes

BINARY = Path("bazel-bin/tools/graphopt")
LINKAGE = Path("bazel-bin/tools/dev/public_libraries.json")
COMPILED_IN = {"cpp-httplib", "eigen", "llvmdev", "rapidjson"}
COMPLETION = "share/bash-completion/completions/graphopt"
PKG_CONFIG = """prefix=${{pcfiledir}}/../..

Name: graphopt
Description: The C++ API and the golden-test matchers
Version: {version}
Cflags: -std=c++20 -DNDEBUG -I${{prefix}}/include
Libs: ${{prefix}}/lib/libgraphopt.a -pthread {flags}
"""


def version() -> str:
    return subprocess.check_output([BINARY, "--version"], text=True).split()[-1]


def copy_files(files: list[Path], folder: Path) -> None:
    for file in files:
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, folder / file)


def add_licences(libraries: list[Path], folder: Path) -> None:
    taken = {str(library.relative_to(toolchain())) for library in libraries}
    lines = []
    for record in sorted((toolchain() / "conda-meta").glob("*.json")):
        package = json.loads(record.read_text())
        name, source = package["name"], Path(package["extracted_package_dir"])
        if name not in COMPILED_IN and taken.isdisjoint(package["files"]):
            continue
        if not source.exists():
            sys.exit(f"error: the licence of {name} is gone; delete {toolchain()} and try again")
        lines.append(f"{name} {package['version']}: {package['license']}\n")
        if (source / "info/licenses").exists():
            shutil.copytree(source / "info/licenses", folder / name)
    (folder / "README").write_text("".join(lines))


def add_library(folder: Path) -> None:
    """For programs that are built in the environment of environment.yml."""
    public = [*Path("api").glob("*.h"), Path("tools/golden/matchers.h")]
    public.remove(Path("api/test_support.h"))
    copy_files([path for header in public for path in with_includes(header)], folder / "include")
    linkage = json.loads(LINKAGE.read_text())
    with tempfile.TemporaryDirectory() as scratch:  # ar's scripts cannot hold every path.
        merged = Path(scratch, "libgraphopt.a")
        steps = [f"create {merged}", *(f"addlib {path}" for path in linkage["archives"]), "save"]
        subprocess.run([tool("ar"), "-M"], input="\n".join(steps) + "\n", text=True, check=True)
        shutil.move(merged, folder / "lib")
    (folder / "lib/pkgconfig").mkdir()
    text = PKG_CONFIG.format(version=version(), flags=" ".join(linkage["flags"]))
    (folder / "lib/pkgconfig/graphopt.pc").write_text(text)


def assemble(folder: Path) -> None:
    libraries = copy_program(BINARY, folder)
    add_library(folder)
    shared = folder / "share/graphopt"
    patterns = ["README.md", "LICENSE", "environment.yml", "docs/*", "deploy/*", "proto/*.proto"]
    patterns += ["examples/*.*", "examples/outside/*"]
    copy_files([file for pattern in patterns for file in Path().glob(pattern)], shared)
    add_licences(libraries, shared / "third_party_licences")
    (folder / COMPLETION).parent.mkdir(parents=True)
    (folder / COMPLETION).write_bytes(subprocess.check_output([BINARY, "--completion"]))


def package(destination: Path) -> None:
    name = f"graphopt-{version()}-linux-x86_64"
    destination.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=destination) as scratch:
        assemble(Path(scratch, name))
        archive = f"{name}.tar.gz"
        subprocess.check_call(["tar", "--owner=0", "--group=0", "-czf", archive, name], cwd=scratch)
        print(Path(scratch, archive).replace(destination / archive))


def install(prefix: Path) -> None:
    """Its libraries stay in a folder of their own, where no other program finds them."""
    home = prefix / "lib/graphopt"
    home.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=home.parent) as scratch:
        assemble(Path(scratch, "new"))
        if home.exists():
            home.rename(Path(scratch, "old"))
        Path(scratch, "new").rename(home)
    for link in ("bin/graphopt", COMPLETION):
        (prefix / link).parent.mkdir(parents=True, exist_ok=True)
        (prefix / link).unlink(missing_ok=True)
        (prefix / link).symlink_to(home / link)
    print(prefix / "bin/graphopt")


if __name__ == "__main__":
    build = ["bazel-real", "build", "//tools:graphopt", "//tools/dev:public_libraries"]
    if subprocess.call(build, stdout=sys.stderr) != 0:
        sys.exit(1)
    {"package": package, "install": install}[sys.argv[1]](Path(sys.argv[2]))
