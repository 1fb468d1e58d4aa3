"""Writes compile_commands.json from Bazel's own compile actions, and builds generated headers."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

DATABASE = Path("compile_commands.json")
FILE_FLAGS = ("-c", "-o", "-MF", "-include")  # Each is followed by a file.

# A source file's compiler and flags, without its input, its outputs and the precompiled header.
Commands = dict[Path, list[str]]


def run_bazel(command: str, *args: str) -> subprocess.CompletedProcess[str]:
    """Goes on past a broken package, so that the others can still be edited and linted."""
    line = ["bazel-real", command, "--keep_going", *args]
    return subprocess.run(line, capture_output=True, text=True, check=False)


def without_files(arguments: list[str]) -> list[str]:
    return [
        argument
        for previous, argument in zip(["", *arguments], arguments, strict=False)
        if previous not in FILE_FLAGS
        and argument not in (*FILE_FLAGS, "-MD")
        and not argument.startswith("-frandom-seed=")
    ]


def query_commands() -> Commands:
    result = run_bazel("aquery", "--output=jsonproto", "mnemonic(CppCompile, //...)")
    actions = json.loads(result.stdout or "{}").get("actions")
    if not actions:
        sys.exit(f"{result.stderr}error: Bazel found no C++ file to compile")
    # The checkout has no folder for Bazel's other repositories.
    cuda = "external/cuda/include"
    moved = {cuda: f"{run_bazel('info', 'output_base').stdout.strip()}/{cuda}"}
    lines = ([moved.get(word, word) for word in action["arguments"]] for action in actions)
    return {Path(line[line.index("-c") + 1]): without_files(line) for line in lines}


def refresh() -> Commands:
    """Brings the database and the generated headers up to date. Compiles nothing."""
    headers = run_bazel("query", r'filter("\.h$", kind("generated file", //...))').stdout.split()
    run_bazel("build", *headers)
    commands = query_commands()
    entries = [
        {"directory": str(Path.cwd()), "file": str(file), "arguments": [*line, "-c", str(file)]}
        for file, line in sorted(commands.items())
    ]
    with tempfile.TemporaryDirectory(dir=".", prefix=".compile_commands") as scratch:
        draft = Path(scratch) / DATABASE
        draft.write_text(json.dumps(entries, indent=1))
        draft.replace(DATABASE)
    return commands


if __name__ == "__main__":
    refresh()
