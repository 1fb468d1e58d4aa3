"""What became of one case."""

from dataclasses import dataclass

from tests.differential.api import GAPS

AGREED = "agreed"
REFUSED = "refused by both"
SKIPPED = "skipped"
GAP = "known gaps"
FAILED = "failed"


@dataclass
class Verdict:
    kind: str
    detail: str = ""


def verdict_on_problem(problem, ops, dtypes):
    """A known gap excuses UNIMPLEMENTED only, never a wrong answer."""
    if "fails with Unimplemented" in problem.partition("(")[0]:
        for key in ((op, dtype) for op in ops for dtype in dtypes):
            if key in GAPS:
                return Verdict(GAP, GAPS[key])
    return Verdict(FAILED, problem)


def is_dtype_refused(error):
    """Whether the op's signature rules out a dtype, as opposed to a mistake in the case."""
    return isinstance(error, TypeError) and "not in list of allowed values" in str(error)
