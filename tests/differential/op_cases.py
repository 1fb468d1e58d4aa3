"""Checks cases of one op each, many to a graph."""

import contextlib
from dataclasses import dataclass

import numpy as np
import tensorflow.compat.v1 as tf

from tests.differential import sessions
from tests.differential.api import add_node, raw
from tests.differential.compare import Refusal, difference
from tests.differential.server import ServerCrashed
from tests.differential.verdict import (
    AGREED,
    FAILED,
    REFUSED,
    SKIPPED,
    Verdict,
    is_dtype_refused,
)


@dataclass
class Built:
    """A case in a graph."""

    inputs: list
    feeds: dict
    fetches: list

    @property
    def tensors(self):
        return [fetch for fetch in self.fetches if isinstance(fetch, tf.Tensor)]


def build(case, declare, with_constants=False):
    """`declare` gives the static shape of an array's placeholder."""
    feeds = {}

    def add(item):
        dtype = tf.as_dtype(item.value.dtype)
        if with_constants and item.is_const:
            return tf.constant(item.value, dtype)
        placeholder = raw.Placeholder(dtype=dtype, shape=declare(item.value))
        feeds[placeholder] = item.value
        return placeholder

    inputs = tf.nest.map_structure(add, case.inputs)
    node = add_node(case.op, inputs, case.attrs)
    return Built(inputs, feeds, chosen_outputs(case, node.outputs) or [node])


def build_unchecked(case):
    """Tells TensorFlow as little as it needs to add the node, so that the kernel is the judge."""
    for declare in (lambda value: None, lambda value: [None] * value.ndim):
        with contextlib.suppress(ValueError):
            return build(case, declare)
    return build(case, full_shape)


def chosen_outputs(case, outputs):
    return list(outputs) if case.outputs is None else [outputs[i] for i in case.outputs]


def full_shape(value):
    return value.shape


def partial_shape(value):
    hidden = value.size % max(value.ndim, 1)
    return [None if axis == hidden else size for axis, size in enumerate(value.shape)]


def run_together(run, built, **options):
    """Each case's result, from one step if all of them succeed."""
    if not built:
        return {}
    feeds = {tensor: value for one in built.values() for tensor, value in one.feeds.items()}
    results = run([one.fetches for one in built.values()], feeds, **options)
    if not isinstance(results, Refusal):
        return dict(zip(built, results, strict=True))
    return dict.fromkeys(built, results)


class Batch:
    """Finds the problems of some cases. One case can spoil the others' step or session."""

    def __init__(self, cases):
        self.graph = tf.Graph()
        self.verdicts, self.built, self.expected, self.problems = {}, {}, {}, {}
        with self.graph.as_default():
            references = {case: self._add(case) for case in cases}
        with sessions.runner(self.graph, sessions.REFERENCE) as run:
            for case, built in self.built.items():
                self._expect(case, run(references[case], built.feeds))

    def check(self, server):
        self._check_values(server, "plain", sessions.PLAIN)
        self._check_values(server, "compiled", sessions.COMPILED)
        self._check_static_shapes(server)

    def _add(self, case):
        """Returns what TensorFlow is to fetch."""
        try:
            built = build_unchecked(case)
            fetches = built.fetches
            if case.reference:
                fetches = chosen_outputs(case, tf.nest.flatten(case.reference(*built.inputs)))
        except (TypeError, ValueError) as error:
            is_mistake = isinstance(error, TypeError) and not is_dtype_refused(error)
            self.verdicts[case] = Verdict(FAILED if is_mistake else SKIPPED, str(error))
            return None
        self.built[case] = built
        return fetches

    def _expect(self, case, result):
        if sessions.is_beyond_tensorflow(result):
            self.verdicts[case] = Verdict(SKIPPED, str(result))
            return
        self.expected[case] = result
        refused = isinstance(result, Refusal)
        self.verdicts[case] = Verdict(REFUSED, str(result)) if refused else Verdict(AGREED)

    def _valid_cases(self):
        return [case for case in self.expected if self.verdicts[case].kind == AGREED]

    def _note(self, case, mode, problem):
        if problem:
            self.problems.setdefault(case, f"{mode}: {problem}")

    def _check_values(self, server, mode, config):
        pending = [case for case in self.expected if case not in self.problems]
        valid = {case: self.built[case] for case in self._valid_cases() if case in pending}
        with sessions.runner(self.graph, config, server) as run:
            results = run_together(run, valid)
            for case in pending:
                if case not in valid or (isinstance(results[case], Refusal) and len(valid) > 1):
                    results |= run_together(run, {case: self.built[case]})
                self._note(case, mode, difference(results[case], self.expected[case], case))

    def _check_static_shapes(self, server):
        """Optimizes Shape(result): what is folded must be right, and all that TensorFlow knows."""
        graph, built, known = tf.Graph(), {}, {}
        with graph.as_default():
            for case in self._valid_cases():
                if case not in self.problems and (probed := self._add_with_probes(case)):
                    built[case], known[case] = probed
        metadata, options = tf.RunMetadata(), tf.RunOptions(output_partition_graphs=True)
        with sessions.runner(graph, sessions.OPTIMIZED, server) as run:
            results = run_together(run, built, options=options, run_metadata=metadata)
        folded = folded_fetches(metadata)
        for case, result in results.items():
            problem = static_problem(case, result, self.expected[case])
            for probe, shape in known[case]:
                if not problem and probe.name not in folded:
                    problem = f"TensorFlow infers the shape {shape}, and graphopt does not"
            self._note(case, "with static shapes", problem)

    def _add_with_probes(self, case):
        """Also returns the probes that must fold. One case in four hides some dimensions."""
        is_partial = sum(item.value.size for item in tf.nest.flatten(case.inputs)) % 4 == 3
        try:
            built = build(case, partial_shape if is_partial else full_shape, with_constants=True)
            probes = [raw.Shape(input=tensor) for tensor in built.tensors]
            ranks = [np.ndim(value) for value in self.expected[case]]
            # Taken apart, the known dimensions of a partly known shape are folded too.
            pairs = zip(probes, ranks, strict=False)
            dimensions = [tf.unstack(x, rank) if is_partial and rank else x for x, rank in pairs]
        except ValueError:  # TensorFlow's shape function is stricter than its kernel.
            return None
        known = [
            (probe, tensor.shape)
            for probe, tensor, value in zip(
                probes, built.tensors, self.expected[case], strict=False
            )
            if not is_partial
            and tensor.shape.is_fully_defined()
            and tensor.shape == np.shape(value)
        ]
        built.fetches = [built.fetches, dimensions]
        return built, known


def static_problem(case, result, expected):
    if isinstance(result, Refusal):
        return f"fails with {result}"
    values, shapes = result
    for shape, value in zip(shapes, expected, strict=False):
        if list(shape) != list(np.shape(value)):
            return f"infers the shape {list(shape)}, not {list(np.shape(value))}"
    return difference(values, expected, case)


def folded_fetches(metadata):
    """The fetched tensors that are constants in the optimized graph."""
    nodes = {node.name: node for graph in metadata.partition_graphs for node in graph.node}

    def is_constant(node):
        while node.op in ("_Send", "Identity"):
            node = nodes[node.input[0].partition(":")[0]]
        return node.op == "Const"

    sends = (node for node in nodes.values() if node.op == "_Send" and is_constant(node))
    return {node.attr["tensor_name"].s.decode() for node in sends}


def check(cases, server):
    """Each case's verdict. Cases with problems are run again alone, to blame the right ones."""
    batch = Batch(cases)
    try:
        batch.check(server)
        problems = batch.problems
    except ServerCrashed as crash:
        problems = dict.fromkeys(batch.expected, str(crash))
    found = {c: Verdict(FAILED, text) for c, text in problems.items()}
    if len(cases) > 1:
        alone = {c: check([c], server)[c] for c in found}
        if any(verdict.kind == FAILED for verdict in alone.values()):
            found |= alone
    return batch.verdicts | found


def describe(case, verbose):
    def text(item):
        if isinstance(item, list):
            return f"[{', '.join(map(text, item))}]"
        value = item.value
        shown = value.size <= (400 if verbose else 8)
        return f"{value.dtype}{list(value.shape)}{f'={value.tolist()}' if shown else ''}"

    attrs = (f"{name}={value!r}" for name, value in case.attrs.items())
    return f"{case.op}({', '.join([*map(text, case.inputs), *attrs])})"
