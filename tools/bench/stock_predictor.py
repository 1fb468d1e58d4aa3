"""Serves Predict with stock TensorFlow: `python -m tools.bench.stock_predictor SAVED_MODEL`."""

import sys
from concurrent.futures import ThreadPoolExecutor

import grpc
import tensorflow as tf
from tensorflow_serving.apis import prediction_service_pb2_grpc as service
from tensorflow_serving.apis.predict_pb2 import PredictRequest, PredictResponse


class Predictor(service.PredictionServiceServicer):
    def __init__(self, folder: str) -> None:
        self.session = tf.compat.v1.Session(graph=tf.Graph())
        meta = tf.compat.v1.saved_model.load(self.session, ["serve"], folder)
        signature = meta.signature_def["serving_default"]
        self.run = self.session.make_callable(
            signature.outputs["y"].name, [signature.inputs["x"].name]
        )

    def Predict(self, request: PredictRequest, _context: grpc.ServicerContext) -> PredictResponse:
        y = self.run(tf.make_ndarray(request.inputs["x"]))
        return PredictResponse(outputs={"y": tf.make_tensor_proto(y)})


if __name__ == "__main__":
    server = grpc.server(ThreadPoolExecutor(16))
    service.add_PredictionServiceServicer_to_server(Predictor(sys.argv[1]), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    print(f"127.0.0.1:{port}", flush=True)
    server.wait_for_termination()
