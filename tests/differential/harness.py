"""Draws cases from the generators, has them checked, and keeps the score."""

import itertools
import traceback
import zlib
from collections import Counter

import numpy as np

from tests.differential import graph_cases, op_cases
from tests.differential.api import GraphCase, OpCase
from tests.differential.draw import Draw
from tests.differential.verdict import AGREED, FAILED, SKIPPED

BATCH_SIZE = 20  # TensorFlow copies the whole graph for each new step.
FAILURES_SHOWN = 3  # For each generator.
EXTRA_CALLS = 30  # How long to go on looking for a case that TensorFlow accepts.


def calls(generator, seed):
    """Endless lists of cases. The first dtype comes first, and the others in a seeded order."""
    key = [seed, zlib.crc32(f"{generator.op} {generator.generate.__name__}".encode())]
    first, *others = generator.dtypes
    dtypes = [first, *np.random.default_rng(key).permutation(others).tolist()]
    for number, dtype in enumerate(itertools.cycle(dtypes)):
        found = list(generator.generate(Draw(generator.op, dtype, [*key, number])))
        for case in found:
            case.op, case.dtype = case.op or generator.op, dtype
            case.label = f"{generator.family}.{generator.generate.__name__}, call {number}, {dtype}"
        yield found


class Harness:
    def __init__(self, server, seed, cases_each, verbose):
        self.server, self.seed, self.cases_each, self.verbose = server, seed, cases_each, verbose
        self.counts = Counter()
        self.covered = set()  # Ops with a case that gave TensorFlow's values.
        self.failed = Counter()
        self._shown = 0

    def run(self, generator):
        self._shown = 0
        try:
            self._run(generator)
        except Exception:  # A mistake in one generator should not hide the others' results.
            self._fail(generator.op, f"{generator.op}: {traceback.format_exc()}")

    def _run(self, generator):
        source, found = calls(generator, self.seed), []
        least_calls = min(len(generator.dtypes), self.cases_each // 2)
        for number in range(1, 4 * self.cases_each + 1):
            found += next(source)
            if number >= least_calls and len(found) >= self.cases_each:
                break
        kinds = self._check(found)
        for _ in range(EXTRA_CALLS):
            if kinds & {AGREED, FAILED}:
                return
            kinds |= self._check(next(source))
        if kinds <= {SKIPPED}:
            name = generator.generate.__name__
            self._fail(generator.op, f"{generator.op}: TensorFlow ran no case of {name}")

    def _check(self, cases):
        verdicts = {c: graph_cases.check(c, self.server) for c in cases if isinstance(c, GraphCase)}
        singles = [case for case in cases if isinstance(case, OpCase)]
        for start in range(0, len(singles), BATCH_SIZE):
            verdicts |= op_cases.check(singles[start : start + BATCH_SIZE], self.server)
        for case, verdict in verdicts.items():
            self._record(case, verdict)
        return {verdict.kind for verdict in verdicts.values()}

    def _record(self, case, verdict):
        if verdict.kind == FAILED:
            what = op_cases.describe(case, self.verbose) if isinstance(case, OpCase) else case.op
            self._fail(case.op, f"{what} [{case.label}]\n     {verdict.detail}")
            return
        self.counts[verdict.kind] += 1
        if verdict.kind == AGREED:
            self.covered |= {case.op, *getattr(case, "covers", ())}
        if self.verbose and verdict.detail:
            print(f"{verdict.kind}: {case.op} [{case.label}]: {verdict.detail[:200]}")

    def _fail(self, op, text):
        self.counts[FAILED] += 1
        self.failed[op] += 1
        self._shown += 1
        if self.verbose or self._shown <= FAILURES_SHOWN:
            print(f"FAIL {text}", flush=True)
