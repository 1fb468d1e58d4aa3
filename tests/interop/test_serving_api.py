"""Every call of TF Serving's API gives stock TensorFlow's values, by gRPC and by REST."""

import base64
import gzip
import json

import numpy as np
import pytest
import tensorflow as tf
from serving import curl, failure, predict_request, save, serve, spec, stock
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel
from tensorflow_serving.apis import (
    classification_pb2,
    get_model_metadata_pb2,
    inference_pb2,
    regression_pb2,
)

RNG = np.random.default_rng(0)
INPUTS = {"x": RNG.normal(size=(3, 4)).astype(np.float32), "word": [b"a", "é".encode(), b"c"]}
JSON_INPUTS = {"x": INPUTS["x"].tolist(), "word": ["a", {"b64": "w6k="}, "c"]}
CONTEXT = {"city": "oslo"}
EXAMPLES = [{"age": [0.5, 2.0], "id": 7}, {"age": [1.5, -1.0], "id": 8, "city": "rome"}]
DTYPES = "float16 bfloat16 float32 float64 int8 uint8 int16 uint16 int32 uint32 int64 uint64 bool"


def signatures(module):
    module.w = tf.Variable(np.linspace(-1, 1, 8, dtype=np.float32).reshape(4, 2))
    module.calls, module.random = tf.Variable(0), tf.random.Generator.from_seed(1)

    def predict(x, word):
        return {"y": tf.tanh(x @ module.w), "echo": word, "raw_bytes": word + b"\xff"}

    def logits(records):
        features = {
            "age": tf.io.FixedLenFeature([2], tf.float32),
            "id": tf.io.FixedLenFeature([1], tf.int64),
            "city": tf.io.FixedLenFeature([1], tf.string),
        }
        parsed = tf.io.parse_example(records, features)
        codes = tf.concat([parsed["id"], tf.strings.to_hash_bucket_fast(parsed["city"], 9)], 1)
        return tf.concat([parsed["age"], tf.cast(codes, tf.float32) / 9], 1) @ module.w

    def classify(inputs):
        classes = tf.tile([["no", "yes"]], [tf.size(inputs), 1])
        return {"classes": classes, "scores": tf.nn.softmax(logits(inputs))}

    records = tf.TensorSpec([None], tf.string, "inputs")
    x, word = tf.TensorSpec([None, 4], name="x"), tf.TensorSpec([None], tf.string, "word")
    return {
        "serving_default": (predict, x, word),
        "classify": (classify, records),
        "regress": (lambda inputs: {"outputs": logits(inputs)[:, :1]}, records),
        "draw": (lambda: {"y": module.random.uniform([])},),
        "count": (lambda: {"calls": module.calls.assign_add(1)},),
        "one": (
            lambda x: {"y": x / 2 + tf.cast(tf.raw_ops.Size(input=x), "float32")},
            tf.TensorSpec([1], name="x"),
        ),
        **{
            name: (lambda x: {"y": tf.identity(x)}, tf.TensorSpec(None, name, "x"))
            for name in DTYPES.split()
        },
    }


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return save(tmp_path_factory.mktemp("base") / "007", signatures)


@pytest.fixture(scope="module", params=["false", "true"], ids=["alone", "batched"])
def server(model, request):
    flags = [f"--model_base_path={model.parent}", f"--enable_batching={request.param}"]
    with serve(*flags) as running:
        yield running


def example(features):
    kinds = {float: "float_list", int: "int64_list", bytes: "bytes_list"}
    proto = tf.train.Example()
    for name, given in features.items():
        values = [v.encode() if isinstance(v, str) else v for v in np.ravel(given).tolist()]
        getattr(proto.features.feature[name], kinds[type(values[0])]).value.extend(values)
    return proto


WHOLE = [example(CONTEXT | features) for features in EXAMPLES]
LISTS = [
    {"example_list": {"examples": WHOLE}},
    {
        "example_list_with_context": {
            "examples": [*map(example, EXAMPLES)],
            "context": example(CONTEXT),
        }
    },
]


@pytest.fixture(scope="module")
def expected(model):
    records = {"inputs": [proto.SerializeToString() for proto in WHOLE]}
    results = [stock(model, key, records) for key in ("classify", "regress")]
    return stock(model, "serving_default", INPUTS) | results[0] | results[1]


def assert_close(actual, desired):
    np.testing.assert_allclose(actual, desired, rtol=1e-5, atol=1e-6)


def check_classes(pairs, expected):
    assert [[label for label, _ in row] for row in pairs] == [["no", "yes"]] * 2
    assert_close([[score for _, score in row] for row in pairs], expected["scores"])


def pairs_of(result):
    return [[(c.label, c.score) for c in row.classes] for row in result.classifications]


def test_predict(server, expected):
    response = server.prediction.Predict(predict_request(INPUTS))
    used = response.model_spec
    assert (used.name, used.version.value, used.signature_name) == ("default", 7, "serving_default")
    assert_close(response.outputs["y"].float_val, expected["y"].ravel())
    assert response.outputs["raw_bytes"].string_val == expected["raw_bytes"].tolist()
    assert list(server.predict(INPUTS, only=["echo"], version=7)) == ["echo"]


@pytest.mark.parametrize("examples", LISTS)
def test_classify_regress_and_multi_inference(server, expected, examples):
    classify, regress = spec(signature="classify"), spec(signature="regress")
    request = classification_pb2.ClassificationRequest(model_spec=classify, input=examples)
    classified = server.prediction.Classify(request)
    check_classes(pairs_of(classified.result), expected)
    request = regression_pb2.RegressionRequest(model_spec=regress, input=examples)
    regressed = server.prediction.Regress(request)
    assert_close([[r.value] for r in regressed.result.regressions], expected["outputs"])

    tasks = [
        {"model_spec": s, "method_name": "tensorflow/serving/" + s["signature_name"]}
        for s in (classify, regress)
    ]
    request = inference_pb2.MultiInferenceRequest(tasks=tasks, input=examples)
    first, second = server.prediction.MultiInference(request).results
    check_classes(pairs_of(first.classification_result), expected)
    assert_close([[r.value] for r in second.regression_result.regressions], expected["outputs"])
    assert (first.model_spec, second.model_spec) == (classified.model_spec, regressed.model_spec)
    request.tasks.append(request.tasks[0])
    assert "Duplicate" in failure(server.prediction.MultiInference, request)


def test_metadata_and_status(server, model):
    saved = SavedModel.FromString((model / "saved_model.pb").read_bytes()).meta_graphs[0]
    del saved.signature_def["__saved_model_init_op"]
    request = get_model_metadata_pb2.GetModelMetadataRequest(model_spec=spec())
    assert failure(server.prediction.GetModelMetadata, request).startswith("INVALID_ARGUMENT")
    request.metadata_field.append("signature_def")
    found = get_model_metadata_pb2.SignatureDefMap()
    assert server.prediction.GetModelMetadata(request).metadata["signature_def"].Unpack(found)
    assert dict(found.signature_def) == dict(saved.signature_def)
    assert server.available() == [7]

    ok = {"error_code": "OK", "error_message": ""}
    status = {"model_version_status": [{"version": "7", "state": "AVAILABLE", "status": ok}]}
    assert server.rest("default") == server.rest("default/versions/7") == (200, status)
    _, body = server.rest("default/metadata")
    assert body["model_spec"] == {"name": "default", "signature_name": "", "version": "7"}
    x = body["metadata"]["signature_def"]["signature_def"]["serving_default"]["inputs"]["x"]
    shape = {"dim": [{"size": n, "name": ""} for n in ("-1", "4")], "unknown_rank": False}
    assert x == {"dtype": "DT_FLOAT", "tensor_shape": shape, "name": "serving_default_x:0"}


def test_rest_predicts_by_rows_and_by_columns(server, expected):
    rows = [
        dict(zip(JSON_INPUTS, row, strict=True)) for row in zip(*JSON_INPUTS.values(), strict=True)
    ]
    predictions = server.rest("default:predict", {"instances": rows})[1]["predictions"]
    by_rows = {key: [row[key] for row in predictions] for key in predictions[0]}
    by_columns = server.rest("default/versions/7:predict", {"inputs": JSON_INPUTS})[1]["outputs"]
    for outputs in (by_rows, by_columns):
        assert_close(outputs["y"], expected["y"])
        assert outputs["echo"] == ["a", "é", "c"]
        assert [base64.b64decode(v["b64"]) for v in outputs["raw_bytes"]] == [
            *expected["raw_bytes"]
        ]


def test_rest_classifies_and_regresses(server, expected):
    body = {"context": CONTEXT, "examples": EXAMPLES}
    classified = server.rest("default:classify", body | {"signature_name": "classify"})[1]
    check_classes(classified["results"], expected)
    regressed = server.rest("default:regress", body | {"signature_name": "regress"})[1]
    assert_close(regressed["results"], expected["outputs"][:, 0])


@pytest.mark.parametrize("name", DTYPES.split())
def test_every_dtype_keeps_its_extremes(server, name):
    dtype = tf.as_dtype(name)
    values = [False, True] if dtype.is_bool else [dtype.min, dtype.max]
    if dtype.is_floating:
        values += [0.1, -0.0, 1e-3, np.inf, -np.inf, np.nan]
    x = np.array(values, dtype.as_numpy_dtype)
    assert server.predict({"x": x}, signature=name)["y"].tobytes() == x.tobytes()
    as_json = (x.astype(np.float64) if dtype.is_floating else x).tolist()
    body = server.rest("default:predict", {"signature_name": name, "instances": as_json})[1]
    assert np.array(body["predictions"], x.dtype).tobytes() == x.tobytes()


def test_a_shape_other_than_the_declared_one_is_taken_as_tf_serving_takes_it(server):
    body = {"signature_name": "one", "instances": [1.0, 2.0, 5.0]}
    assert server.rest("default:predict", body) == (200, {"predictions": [3.5, 4.0, 5.5]})


def test_warming_up_leaves_state_alone(server, model):
    assert server.predict({}, signature="draw") == stock(model, "draw", {})
    assert [server.predict({}, signature="count")["calls"] for _ in range(2)] == [1, 2]


def test_bodies_as_clients_send_them(server):
    many = list(range(30_000))
    text = json.dumps({"signature_name": "int32", "inputs": many}, indent=1).encode()
    answer = (200, {"outputs": many})
    assert server.rest("default:predict", b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n")) == answer
    for header, body in [
        ("Transfer-Encoding: chunked", text),
        ("Content-Encoding: gzip", gzip.compress(text)),
    ]:
        assert server.rest("default:predict", body, "-H", header) == answer


def test_another_method_gets_an_error_body(server):
    assert list(server.rest("default", None, "-X", "DELETE")[1]) == ["error"]


@pytest.mark.parametrize(
    ("inputs", "options", "error"),
    [
        (INPUTS, {"name": "other"}, "NOT_FOUND: Servable not found for request: Latest(other)"),
        (INPUTS, {"version": 1}, "NOT_FOUND: Servable not found for request: Specific(default, 1)"),
        (INPUTS, {"name": ""}, "INVALID_ARGUMENT: Missing model name"),
        (INPUTS, {"label": "x"}, "INVALID_ARGUMENT: Unrecognized servable version label: x"),
        (INPUTS, {"signature": "x"}, 'FAILED_PRECONDITION: Serving signature key "x" not found'),
        (INPUTS, {"only": ["z"]}, "INVALID_ARGUMENT: output tensor alias not found"),
        (INPUTS, {"only": ["y", "y"]}, "INVALID_ARGUMENT: duplicate output tensor alias: y"),
        ({"x": INPUTS["x"]}, {}, 'INVALID_ARGUMENT: input "word" is missing'),
        (INPUTS | {"z": 1}, {}, "INVALID_ARGUMENT: input tensor alias not found in signature: z"),
        (INPUTS | {"x": [[1]]}, {}, 'INVALID_ARGUMENT: input "x" is i32[1,1]'),
        (INPUTS | {"x": [[1.0]]}, {}, "INVALID_ARGUMENT: "),
    ],
)
def test_grpc_errors(server, inputs, options, error):
    assert failure(server.predict, inputs, **options).startswith(error)


@pytest.mark.parametrize(
    ("path", "body", "code", "error"),
    [
        ("half:predict", {"instances": [1]}, 404, "Servable not found for request: Latest(half)"),
        ("half", None, 404, "Could not find any versions of model half"),
        ("default/versions/1", None, 404, "Could not find version 1 of model default"),
        ("default:predict", None, 400, "Malformed request: GET /v1/models/default:predict"),
        ("default:predict", b"", 400, "JSON Parse error: The document is empty"),
        ("default:predict", {}, 400, "Missing 'inputs' or 'instances' key"),
        ("default:predict", {"instances": [1]}, 400, "the signature has 2 inputs"),
        ("default:predict", {"signature_name": "x", "inputs": 1}, 400, 'key "x" not found'),
        ("default:regress", {"examples": [{}]}, 400, "is not for this method"),
        ("default:regress", {"signature_name": "regress", "examples": [{}]}, 400, "age"),
    ],
)
def test_rest_errors(server, path, body, code, error):
    found_code, answer = server.rest(path, body)
    assert (found_code, list(answer)) == (code, ["error"])
    assert error in answer["error"]
    assert curl(server.http + "/readyz")[0] == 200
