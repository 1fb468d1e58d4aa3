"""Requests share batches, but not their answers or their errors."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tensorflow as tf
from serving import failure, save, save_spinner, serve, wait_until

TABLE = np.arange(20, dtype=np.float32).reshape(10, 2)


def signatures(module):
    module.table, module.total = tf.Variable(TABLE), tf.Variable(0)

    def look_up(ids):
        rows = tf.gather(module.table, ids)
        return {"rows": rows, "text": tf.as_string(ids), "batch": tf.shape(ids)[0] + 0 * ids}

    def add(ids):
        with tf.control_dependencies([module.total.assign_add(tf.size(ids))]):
            return {"rows": tf.gather(module.table, ids), "total": module.total + 0 * ids}

    ids = tf.TensorSpec([None, None], tf.int32, "ids")
    return {
        "serving_default": (look_up, ids),
        "sum": (lambda ids: {"sum": tf.reduce_sum(ids)}, ids),
        "add": (add, ids),
        "labels": (lambda ids: {"ids": ids + 1, "labels": tf.constant([5, 6, 7, 8])}, ids),
    }


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return save(tmp_path_factory.mktemp("base") / "1", signatures).parent


def batching(base, size, seconds=50, more=""):
    file = base / "batching.txt"
    timeout = f"batch_timeout_micros {{ value: {int(seconds * 1e6)} }}"
    file.write_text(f"max_batch_size {{ value: {size} }} {timeout} {more}")
    return serve(
        f"--model_base_path={base}", "--enable_batching", f"--batching_parameters_file={file}"
    )


def at_once(server, requests, **options):
    with ThreadPoolExecutor(len(requests)) as pool:
        return [pool.submit(server.predict, {"ids": ids}, **options) for ids in requests]


def test_a_full_batch_runs_at_once_and_each_gets_its_rows(base):
    requests = [[[1]], [[2], [3]], [[4], [5], [6]]]
    with batching(base, 6) as server:
        for ids, answer in zip(requests, at_once(server, requests), strict=True):
            outputs = answer.result()
            assert (outputs["rows"] == TABLE[np.array(ids)]).all() and (outputs["batch"] == 6).all()
            assert outputs["text"].astype(int).tolist() == ids
        assert server.predict({"ids": [[1]] * 7})["batch"][0] == 7


def test_one_bad_request_does_not_fail_its_neighbours(base):
    with batching(base, 3) as server:
        first, bad, last = at_once(server, [[[1]], [[99]], [[3]]])
        assert "99" in failure(bad.result)
        assert [answer.result()["rows"][0, 0, 0] for answer in (first, last)] == [2, 6]
        assert server.metric("graphopt_batch_rows_sum") == 3


def test_batches_are_padded_to_an_allowed_size_and_never_mix_widths(base):
    with batching(base, 8, 0.05, "allowed_batch_sizes: [4, 8]") as server:
        narrow, wide = (answer.result() for answer in at_once(server, [[[1]], [[2, 3]]]))
        assert (narrow["batch"].tolist(), wide["batch"].tolist()) == ([[4]], [[4, 4]])


def test_results_that_are_no_batch_are_computed_apart(base):
    with batching(base, 2) as server:
        assert [a.result()["sum"] for a in at_once(server, [[[1]], [[2]]], signature="sum")] == [
            1,
            2,
        ]


def test_an_output_that_is_the_same_for_all_rows_is_not_cut_up(base):
    with batching(base, 4, 0, "allowed_batch_sizes: 4") as server:
        assert server.predict({"ids": [[1]]}, signature="labels")["labels"].tolist() == [5, 6, 7, 8]


def test_a_slow_request_holds_its_neighbours_only_until_its_deadline(tmp_path):
    with batching(save_spinner(tmp_path / "1").parent, 2) as server, ThreadPoolExecutor() as pool:
        slow = pool.submit(server.predict, {"n": np.array([2**62])}, timeout=2)
        assert server.predict({"n": np.array([1])})["n"] == 1
        assert failure(slow.result).startswith("DEADLINE_EXCEEDED")


def test_a_signature_that_writes_is_never_run_twice(base):
    with batching(base, 2) as server:
        good, bad = at_once(server, [[[1]], [[99]]], signature="add")
        assert good.result() and "99" in failure(bad.result)
        assert server.predict({"ids": [[0]]}, signature="add")["total"] == 3


def test_the_queue_is_bounded_and_a_deadline_frees_a_place(base):
    with batching(base, 4, more="max_enqueued_batches { value: 1 }") as server:
        answers = at_once(server, [[[1]] * 3] * 2, timeout=2)
        codes = sorted(failure(answer.result).split(":")[0] for answer in answers)
        assert codes == ["DEADLINE_EXCEEDED", "UNAVAILABLE"]
        wait_until(lambda: server.metric("graphopt_queued_rows") == 0)
