"""What an operator relies on: TLS, probes, metrics, draining, and replicas behind a balancer."""

import contextlib
import http.client
import json
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import numpy as np
import pytest
from serving import (
    NO_PROXY,
    Client,
    curl,
    failure,
    load,
    predict_request,
    program,
    refusal_to_start,
    save_spinner,
    serve,
    wait_until,
)
from tensorflow_serving.apis.prediction_service_pb2_grpc import PredictionServiceStub

ROOT = Path(__file__).parents[2]
ONE, MANY, ENDLESS = ({"n": np.array([n])} for n in (1, 300_000, 2**62))


@pytest.fixture(scope="module")
def spinner(tmp_path_factory):
    return f"--model_base_path={save_spinner(tmp_path_factory.mktemp('base') / '1').parent}"


def is_serving(server):
    return server.channel.unary_unary("/grpc.health.v1.Health/Check")(b"") == b"\x08\x01"


def certify(folder, name, *signer):
    files = [folder / f"{name}.pem", folder / f"{name}.key"]
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc"]
    subject = ["-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1"]
    signing = ["-CA", signer[0], "-CAkey", signer[1]] if signer else []
    command = ["req", "-x509", *key, *subject, *signing, "-out", files[0], "-keyout", files[1]]
    subprocess.run([program("openssl"), *command], check=True, capture_output=True)
    return files


@pytest.mark.parametrize("demands_certificate", [False, True])
def test_tls(spinner, tmp_path, demands_certificate):
    authority = certify(tmp_path, "authority")
    own, friend = (certify(tmp_path, name, *authority) for name in ("server", "friend"))
    stranger = certify(tmp_path, "stranger")
    flags = [spinner, f"--tls-cert={own[0]}", f"--tls-key={own[1]}"]
    assert "no pair" in refusal_to_start(*flags, f"--tls-key={friend[1]}")
    with serve(*flags, *[f"--tls-client-ca={authority[0]}"] * demands_certificate) as server:
        assert failure(server.predict, ONE).startswith("UNAVAILABLE")
        assert curl(server.http + "/readyz")[0] == 0
        for files in (friend, stranger, []):
            is_admitted = files == friend or not demands_certificate
            pem = [file.read_bytes() for file in (authority[0], *reversed(files))]
            credentials = grpc.ssl_channel_credentials(*pem)
            with grpc.secure_channel(server.address, credentials, NO_PROXY) as channel:
                call = PredictionServiceStub(channel).Predict.future(predict_request(ONE), 60)
                assert (call.exception() is None) == is_admitted
            identity = ["--cert", files[0], "--key", files[1]] if files else []
            url = server.http.replace("http:", "https:") + "/readyz"
            assert (curl(url, None, "--cacert", authority[0], *identity)[0] == 200) == is_admitted


def test_metrics_count_calls(spinner):
    with serve(spinner) as server:
        server.predict(ONE), server.predict(ONE), failure(server.predict, {})
        assert server.metric('graphopt_calls_total{code="OK",method="Predict"}') == 2
        assert server.metric('graphopt_call_seconds_count{method="Predict"}') == 3
        assert server.metric("process_resident_memory_bytes") > 1e7


def test_deadlines_end_the_work(spinner):
    with serve(spinner, "--rest_api_timeout_in_ms=100") as server:
        assert failure(server.predict, ENDLESS, timeout=0.1).startswith("DEADLINE_EXCEEDED")
        assert server.rest("default:predict", {"instances": [2**62]})[0] == 504
        wait_until(lambda: server.metric("graphopt_running_calls") == 0)


def test_sigterm_turns_unready_then_lets_calls_end_then_cancels_the_rest(spinner):
    with (
        serve(spinner, "--drain-delay=1", "--drain-limit=4") as server,
        ThreadPoolExecutor() as pool,
    ):
        endless = pool.submit(server.predict, ENDLESS)
        assert is_serving(server)
        server.process.terminate()
        wait_until(lambda: not is_serving(server))
        assert [curl(server.http + path)[0] for path in ("/readyz", "/healthz")] == [503, 200]
        assert server.predict(MANY)["n"] == MANY["n"]
        assert failure(endless.result).split(":")[0] in ("CANCELLED", "UNAVAILABLE")
        assert server.process.wait() == 0


def test_a_slow_sender_does_not_outlast_the_drain():
    with serve("--drain-limit=0.5") as server, server.http_socket() as client:
        client.sendall(b"POST /v1/ HTTP/1.1\r\nContent-Length: 999999\r\n\r\n")
        assert curl(server.http + "/healthz")[0] == 200
        server.process.terminate()
        with contextlib.suppress(ConnectionError):
            wait_until(lambda: client.sendall(b" ") or server.process.poll() == 0)


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"


@contextlib.contextmanager
def balancer(folder, replicas):
    front = [free_address(), free_address()]
    addresses = [
        *front,
        *(a for r in replicas for a in (r.address, r.http_address)),
    ]
    text = (ROOT / "deploy/nginx.conf").read_text()
    for port, address in zip((8500, 8501, 9500, 9501, 9600, 9601), addresses, strict=True):
        text = text.replace(f"127.0.0.1:{port};", address + ";")
    (folder / "nginx.conf").write_text(text)
    for needed in ("var/tmp/nginx", "var/run/nginx", "var/log/nginx"):
        (folder / needed).mkdir(parents=True)
    nginx = program("nginx").parent.parent / "sbin/nginx"
    settings = "daemon off; user root;"  # It changes its user only if root starts it.
    with subprocess.Popen([nginx, "-p", folder, "-c", "nginx.conf", "-g", settings]) as process:
        try:
            wait_until(lambda: curl(f"http://{front[1]}/v1/models/default")[0] == 200)
            yield Client(*front)
        finally:
            process.terminate()


def test_stopping_one_of_two_replicas_under_load_loses_no_request(spinner, tmp_path):
    with (
        serve(spinner) as first,
        serve(spinner) as second,
        balancer(tmp_path, [first, second]) as front,
    ):
        connection = http.client.HTTPConnection(front.http_address)

        def by_rest():
            connection.request("POST", "/v1/models/default:predict", '{"instances": [500]}')
            return json.load(connection.getresponse())["predictions"][0]

        with load(by_rest, *[lambda: front.predict({"n": np.array([500])})["n"][0]] * 7) as results:
            wait_until(lambda: min(r.metric("graphopt_calls_total") for r in (first, second)) > 200)
            first.process.terminate()
            first.process.wait()
            count = len(results)
            wait_until(lambda: len(results) > count + 200)
        assert set(results) == {500}
