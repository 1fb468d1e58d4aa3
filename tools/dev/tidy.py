"""Runs clang-tidy, and remembers which inputs passed so that they are not checked again."""

import functools
import hashlib
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools.dev import compile_commands

INCLUDE = re.compile(rb'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)
CUDA_FOLDER = Path("kernels/gpu/cuda")
GCC_ONLY = ("-fvect-cost-model",)  # Flags that clang refuses.


@functools.cache
def direct_includes(file: Path) -> list[Path]:
    """The project's headers, written or generated, that `file` names."""
    names = [os.fsdecode(name) for name in INCLUDE.findall(file.read_bytes())]
    folders = (file.parent, Path(), Path("bazel-bin"))
    paths = (Path(os.path.normpath(folder / name)) for name in names for folder in folders)
    return [path for path in paths if path.is_file()]


def with_includes(file: Path) -> set[Path]:
    found, pending = {file}, [file]
    while pending:
        new = set(direct_includes(pending.pop())) - found
        found |= new
        pending += new
    return found


def translation_units(files: list[Path]) -> list[Path]:
    """A header is checked through the sources that include it, or alone if none does."""
    sources = [file for file in files if file.suffix == ".cc"]
    covered = {path for source in sources for path in with_includes(source)}
    return sources + [file for file in files if file not in covered]


def tidy_command(file: Path, commands: compile_commands.Commands) -> list[str]:
    # A header, or a source that is in no target yet, gets the flags that all files share.
    _compiler, *flags = commands.get(file) or min(commands.values(), key=len)
    flags = [flag for flag in flags if not flag.startswith(GCC_ONLY)]
    prefix = os.environ["GRAPHOPT_TOOLCHAIN"]
    flags += [f"--gcc-toolchain={prefix}", f"--sysroot={prefix}/x86_64-conda-linux-gnu/sysroot"]
    flags += ["-xc++", "-w"]  # Compiler warnings are GCC's job.
    return [os.environ["GRAPHOPT_CLANG_TIDY"], "--quiet", str(file), "--", *flags]


def pass_marker(file: Path, command: list[str]) -> Path:
    """Names all that the verdict depends on. Paths in the checkout are relative, so clones share
    markers, and the environments' folders stand for the versions of tools and libraries."""
    digest = hashlib.sha256(repr(command).encode())
    for path in sorted(with_includes(file) | {Path(".clang-tidy")}):
        digest.update(bytes(path) + hashlib.sha256(path.read_bytes()).digest())
    return Path(os.environ["GRAPHOPT_CACHE"]) / "clang-tidy" / digest.hexdigest()


def check_file(file: Path, command: list[str]) -> bool:
    marker = pass_marker(file, command)
    if marker.exists():
        return True
    result = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if result.returncode != 0:
        print(f"clang-tidy {file}\n{result.stdout or result.stderr}", flush=True)
        return False
    if marker == pass_marker(file, command):  # Nothing was edited meanwhile.
        marker.parent.mkdir(exist_ok=True)
        marker.touch()
    return True


def check(files: list[Path]) -> bool:
    commands = compile_commands.refresh()
    without_cuda = CUDA_FOLDER / "absent.cc"
    if without_cuda in commands:  # The rest of the folder needs the Toolkit's headers.
        files = [file for file in files if file.parent != CUDA_FOLDER or file == without_cuda]
    units = translation_units(files)
    lines = [tidy_command(unit, commands) for unit in units]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        verdicts = list(pool.map(check_file, units, lines))
    return all(verdicts)
