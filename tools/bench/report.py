"""What the benchmark's modes share: their settings, and Markdown output."""

import sys
from collections.abc import Callable
from dataclasses import dataclass

from tools.bench.measure import EngineError, Figures

GRAPHOPT = "bazel-bin/tools/graphopt"


@dataclass(frozen=True)
class Settings:
    peers: list[str]
    with_graphopt: bool
    seconds: float
    flags: list[str]  # For `graphopt bench`.


def attempt(label: str, job: Callable[..., Figures], *arguments: object) -> Figures | None:
    """Runs `job`, with progress and the cause of a failure on standard error."""
    print(label, file=sys.stderr)
    try:
        return job(*arguments)
    except EngineError as error:
        print(f"error: {label}: {error}", file=sys.stderr)
        return None


def cell(figures: Figures | None, key: str, spec: str, scale: float = 1.0) -> str:
    return format(figures[key] * scale, spec) if figures else "none"


def print_table(title: str, header: list[str], rows: list[list[str]]) -> None:
    """Prints names flush left and figures flush right, readable also as plain text."""
    widths = [max(4, *map(len, column)) for column in zip(header, *rows, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    print(f"\n{title}\n")
    for name, *figures in [header, rule, *rows]:
        cells = [name.ljust(widths[0]), *map(str.rjust, figures, widths[1:])]
        print(f"| {' | '.join(cells)} |", flush=True)
