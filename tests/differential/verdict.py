"""What became of one case."""

from dataclasses import dataclass

AGREED = "agreed"
REFUSED = "refused by both"
SKIPPED = "skipped"
FAILED = "failed"


@dataclass
class Verdict:
    kind: str
    detail: str = ""


def is_dtype_refused(error):
    """Whether the op's signature rules out a dtype, as opposed to a mistake in the case."""
    return isinstance(error, TypeError) and "not in list of allowed values" in str(error)
