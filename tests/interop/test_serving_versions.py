"""Versions come and go while requests run."""

import http.client
import json
import shutil
import threading

import numpy as np
import pytest
import tensorflow as tf
from google.protobuf import text_format
from serving import (
    curl,
    failure,
    load,
    predict_request,
    refusal_to_start,
    save,
    save_scaler,
    save_spinner,
    serve,
    wait_until,
)
from tensorflow_serving.apis import model_management_pb2, prediction_log_pb2

X = np.ones((1, 4), np.float32)
QUICKLY = "--file_system_poll_wait_seconds=0.02"


@pytest.fixture(scope="module")
def scalers(tmp_path_factory):
    """Version N is a copy of the one that multiplies by N % 3."""
    folder = tmp_path_factory.mktemp("scalers")
    return [save_scaler(folder / str(factor), factor) for factor in range(3)]


@pytest.fixture
def base(tmp_path):
    (tmp_path / "base").mkdir()
    return tmp_path / "base"


@pytest.fixture
def add(scalers, base):
    return lambda number: shutil.copytree(scalers[number % 3], base / str(number))


def factor(server, **which):
    return server.predict({"x": X}, **which)["y"][0, 0]


@pytest.mark.parametrize("batching", ["false", "true"])
def test_twenty_swaps_under_load_lose_no_request(base, add, batching):
    add(1)
    with serve(f"--model_base_path={base}", QUICKLY, f"--enable_batching={batching}") as server:
        own = threading.local()

        def by_grpc():
            x = np.random.randint(1, 1000, (2, 4)).astype(np.float32)
            response = server.prediction.Predict(predict_request({"x": x}), 60)
            version = response.model_spec.version.value
            assert (tf.make_ndarray(response.outputs["y"]) == x * (version % 3)).all()
            assert version >= getattr(own, "version", 0)
            own.version = version
            return version

        connection = http.client.HTTPConnection(server.http_address)

        def by_rest():
            connection.request("POST", "/v1/models/default:predict", '{"inputs": [[1, 2, 3, 4]]}')
            (y,) = json.load(connection.getresponse())["outputs"]
            assert y in ([0, 0, 0, 0], [1, 2, 3, 4], [2, 4, 6, 8])

        with load(by_rest, *[by_grpc] * 6) as seen:
            for number in range(2, 22):
                add(number)
                wait_until(lambda number=number: number in seen)
                shutil.rmtree(base / str(number - 1))
        assert server.available() == [21]
        assert server.metric("graphopt_loaded_versions") == 1


@pytest.mark.parametrize(
    ("file", "cut", "cause"),
    [
        ("saved_model.pb", 100, "truncated"),
        ("saved_model.pb", None, "without a saved_model.pb"),
        ("variables/variables.index", None, "variables.index"),
        ("variables/variables.data-00000-of-00001", 10, "variables.data"),
    ],
)
def test_a_half_copied_version_is_reported_until_it_is_whole(base, add, scalers, file, cut, cause):
    add(1)
    with serve(f"--model_base_path={base}", QUICKLY) as server:
        draft = shutil.copytree(scalers[2], base / "draft")
        whole = (draft / file).read_bytes()
        (draft / file).unlink()
        if cut:
            (draft / file).write_bytes(whole[:cut])
        draft.rename(base / "2")
        wait_until(lambda: 2 in server.statuses() and server.statuses()[2].status.error_code)
        assert cause in server.statuses(version=2)[2].status.error_message
        assert (server.available(), factor(server)) == ([1], 1)
        (base / "2" / file).write_bytes(whole)
        wait_until(lambda: server.available() == [2])
        assert factor(server) == 2


def test_a_version_with_an_op_that_cannot_run_takes_no_traffic(base, add):
    add(1)
    eig = (lambda x: {"y": tf.abs(tf.linalg.eigvals(x))}, tf.TensorSpec([4, 4], name="x"))
    save(base / "2", lambda _: {"serving_default": eig})
    with serve(f"--model_base_path={base}") as server:
        assert server.available() == [1]
        assert "Eig" in server.statuses()[2].status.error_message


def test_deleting_the_latest_rolls_back_but_deleting_all_does_not_unload(base, add, scalers):
    with serve(f"--model_base_path={base}", QUICKLY) as server:
        assert curl(server.http + "/readyz")[0] == 503
        add(1), add(2)
        wait_until(lambda: curl(server.http + "/readyz")[0] == 200 and factor(server) == 2)
        shutil.rmtree(base / "2")
        wait_until(lambda: factor(server) == 1)
        shutil.rmtree(base)
        with load(lambda: factor(server)) as factors:
            wait_until(lambda: len(factors) > 500)
        assert set(factors) == {1}
        shutil.copytree(scalers[2], base / "1")
        wait_until(lambda: factor(server) == 2)


def config(base, **models):
    entries = [f'config {{ name: "{n}" base_path: "{base}" {rest} }}' for n, rest in models.items()]
    return "model_config_list {\n" + "\n".join(entries) + "\n}\n"


def reload(server, text, timeout=60):
    request = model_management_pb2.ReloadConfigRequest()
    text_format.Parse(text, request.config)
    assert server.models.HandleReloadConfigRequest(request, timeout).status.error_code == 0


def specific(*numbers, **labels):
    named = [f'version_labels {{ key: "{key}" value: {n} }}' for key, n in labels.items()]
    return f"model_version_policy {{ specific {{ versions: {[*numbers]} }} }} " + " ".join(named)


def test_policies_labels_and_reloading(base, add, tmp_path):
    add(1), add(2), add(3), (base / "4").mkdir()
    text = config(
        base,
        every='model_platform: "tensorflow" model_version_policy { all {} }',
        two="model_version_policy { latest { num_versions: 2 } }",
        named=specific(1, 2, stable=1, canary=2),
    )
    file = tmp_path / "models.config"
    file.write_bytes(
        b"\xef\xbb\xbf# As Windows saves it.\r\n" + text.replace("\n", "\r\n").encode()
    )
    flags = ["--allow_version_labels_for_unavailable_models", "--batching_parameters_file="]
    with serve(f"--model_config_file={file}", *flags) as server:
        served = [server.available(name=name) for name in ("every", "two", "named")]
        assert served == [[1, 2, 3], [2, 3], [1, 2]]
        assert [factor(server, name="named", label=key) for key in ("stable", "canary")] == [1, 2]
        answer = server.rest("named/labels/canary:predict", {"instances": X.tolist()})
        assert answer == (200, {"predictions": [[2.0] * 4]})

        with load(lambda: factor(server, name="named", label="stable")):
            reload(server, config(base, named=specific(3, stable=3)))
            assert factor(server, name="named", label="stable") == 0
            assert failure(factor, server, name="every").startswith("NOT_FOUND")
            for bad, code in [
                (config(base, named=specific(1, stable=2)), "FAILED_PRECONDITION"),
                (config(base, named=specific(1, 9)), "NOT_FOUND"),
                (config(base, named=specific(3, 4)), "INVALID_ARGUMENT"),
                (config(base, named=specific(3, stable=9)), "FAILED_PRECONDITION"),
                (config(base / "absent", other=""), "NOT_FOUND"),
                ("", "INVALID_ARGUMENT"),
            ]:
                assert failure(reload, server, bad).startswith(code)
                assert server.available(name="named") == [3]


def test_the_config_file_is_read_again(base, add, tmp_path):
    add(1), add(2)
    file = tmp_path / "models.config"
    file.write_text(config(base, default=specific(1)))
    flags = [f"--model_config_file={file}", "--model_config_file_poll_wait_seconds=0.02"]
    with serve(*flags) as server, load(lambda: factor(server)) as factors:
        file.write_text("model_config_list {")
        wait_until(lambda: len(factors) > 300)
        file.write_text(config(base, default=specific(2)))
        wait_until(lambda: 2 in factors)


def write_warm_up(folder, *inputs):
    (folder / "assets.extra").mkdir()
    with tf.io.TFRecordWriter(str(folder / "assets.extra/tf_serving_warmup_requests")) as writer:
        for one in inputs:
            log = prediction_log_pb2.PredictionLog(predict_log={"request": predict_request(one)})
            writer.write(log.SerializeToString())


def test_a_version_is_compiled_before_its_first_request(base, add):
    misses = 'graphopt_cache_lookups_total{cache="programs",result="miss"}'
    add(1)
    write_warm_up(add(2), {"x": np.ones((5, 4), np.float32)})
    write_warm_up(add(3), {"x": X}, {"x": np.ones((5, 3), np.float32)})
    file = base / "models.config"
    file.write_text(config(base, default="model_version_policy { all {} }"))
    with serve(f"--model_config_file={file}", "--jit=always") as server:
        assert "tf_serving_warmup_requests, record 1" in server.statuses()[3].status.error_message
        before = server.metric(misses)
        server.predict({"x": X}, version=1)
        server.predict({"x": np.ones((5, 4), np.float32)}, version=2)
        assert server.metric(misses) == before > 0


def test_a_warm_up_that_never_ends_stops_with_its_reload(base, add, tmp_path):
    add(1)
    write_warm_up(save_spinner(tmp_path / "spinner/1"), {"n": np.array([2**62])})
    with serve(f"--model_base_path={base}") as server:
        assert "DEADLINE" in failure(reload, server, config(tmp_path / "spinner", slow=""), 0.5)
        reload(server, config(base, other=""))


def test_what_stops_the_start(base, add, tmp_path):
    assert "cannot list" in refusal_to_start(f"--model_base_path={base}/absent")
    assert "holds one for each version" in refusal_to_start(f"--model_base_path={add(1)}")
    assert "no local folder" in refusal_to_start("--model_base_path=gs://bucket/model")
    assert "needs --model_base_path" in refusal_to_start("--model_name=m")
    file = tmp_path / "settings"
    file.write_text("max_batchsize { value: 8 }")
    assert "line 1" in refusal_to_start(f"--model_config_file={file}")
    batching = [
        f"--model_base_path={base}",
        "--enable_batching",
        f"--batching_parameters_file={file}",
    ]
    assert "max_batchsize" in refusal_to_start(*batching)
    (base / "1/saved_model.pb").write_bytes(b"")
    assert "version 1" in refusal_to_start(f"--model_base_path={base}")
