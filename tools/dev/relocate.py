"""Copies a program with what it needs from the toolchain, so that it runs without one."""

import os
import re
import shutil
import subprocess
from pathlib import Path

CUDA_LIBRARIES = "/usr/local/cuda/lib64"  # Opened at run time, if they are there.


def toolchain() -> Path:
    return Path(os.environ["GRAPHOPT_TOOLCHAIN"]).resolve()


def tool(name: str) -> Path:
    return toolchain() / f"bin/x86_64-conda-linux-gnu-{name}"


def copy_program(program: Path, folder: Path) -> list[Path]:
    """Fills `folder`'s bin and lib. Returns the toolchain's files that it took."""
    for name in ("bin", "lib"):
        (folder / name).mkdir(parents=True)
    needed = map(
        Path, re.findall(r"=> (/\S+)", subprocess.check_output(["ldd", program], text=True))
    )
    libraries = [library for library in needed if library.resolve().is_relative_to(toolchain())]
    for library in libraries:  # Each already looks beside itself for the others.
        copy = folder / "lib" / library.name
        shutil.copy(library, copy)
        if library.name.startswith(("libstdc++", "libgcc_s")):  # These come with debug info.
            subprocess.check_call([tool("strip"), "--strip-debug", copy])
    copy = folder / "bin" / program.name
    subprocess.check_call([tool("strip"), "-o", copy, program])
    copy.chmod(0o755)
    search = ["--force-rpath", "--set-rpath", f"$ORIGIN/../lib:{CUDA_LIBRARIES}"]
    subprocess.check_call([toolchain() / "bin/patchelf", *search, copy])
    return [library.resolve() for library in libraries]
