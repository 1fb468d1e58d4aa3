"""`./dev lint [PATHS]` and `./dev format [PATHS]`."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from tools.dev import tidy


@dataclass(frozen=True)
class Sources:
    cpp: list[Path]
    bazel: list[Path]
    python: list[Path]


def find_sources(paths: list[Path]) -> Sources:
    """The files under `paths` that git tracks or would track."""
    listing = subprocess.check_output(
        ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    )
    files = sorted({Path(os.fsdecode(name)) for name in listing.split(b"\0")})
    files = [f for f in files if f.is_file() and any(map(f.absolute().is_relative_to, paths))]
    return Sources(
        cpp=[f for f in files if f.suffix in (".cc", ".h")],
        bazel=[f for f in files if f.name.endswith(("BUILD", "WORKSPACE", ".bzl"))],
        python=[f for f in files if f.suffix == ".py"],
    )


def is_test(file: Path) -> bool:
    return file.parts[0] == "tests" or file.match("test_*.py")


def run(command: list[str], files: list[Path]) -> bool:
    return not files or subprocess.call([*command, *files]) == 0


def format_sources(sources: Sources) -> dict[str, bool]:
    sort_imports = ["ruff", "check", "--quiet", "--select=I", "--fix"]
    return {
        "clang-format": run(["clang-format", "-i"], sources.cpp),
        "buildifier": run(["buildifier"], sources.bazel),
        "ruff check": run(sort_imports, sources.python),
        "ruff format": run(["ruff", "format", "--quiet"], sources.python),
    }


def lint_sources(sources: Sources) -> dict[str, bool]:
    # The native C++ rules are used on purpose: loading rules_cc would need a download.
    native_rules = ("binary", "common", "library", "test", "toolchain", "toolchain-suite")
    excused = [f"-native-cc-{rule}" for rule in native_rules]
    excused += ["-native-cc-import", "-native-cc-info", "-native-cc-proto", "-native-py"]
    buildifier = ["buildifier", "-mode=check", "-lint=warn", "-warnings=" + ",".join(excused)]
    return {
        "clang-format": run(["clang-format", "--dry-run", "--Werror"], sources.cpp),
        "buildifier": run(buildifier, sources.bazel),
        "ruff check": run(["ruff", "check", "--quiet"], sources.python),
        "ruff format": run(["ruff", "format", "--quiet", "--diff"], sources.python),
        "mypy": run(["mypy", "--no-error-summary"], [f for f in sources.python if not is_test(f)]),
        "clang-tidy": not sources.cpp or tidy.check(sources.cpp),
    }


def main(command: str, *arguments: str) -> int:
    paths = [Path(argument) for argument in arguments] or [Path.cwd()]
    for path in paths:
        if not (path.exists() and path.is_relative_to(Path.cwd())):
            print(f"error: {path} is not a file or folder of this checkout", file=sys.stderr)
            return 2
    sources = find_sources(paths)
    verdicts = lint_sources(sources) if command == "lint" else format_sources(sources)
    if failed := [tool for tool, passed in verdicts.items() if not passed]:
        print(f"{command} failed: {', '.join(failed)}")
        return 1
    print(f"{command} done: {len(sources.cpp + sources.bazel + sources.python)} files")
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
