"""Stock TensorFlow runs what the C++ API exports."""

import os
import subprocess
from pathlib import Path

import numpy as np
import tensorflow as tf

tf1 = tf.compat.v1


def test_a_mixed_precision_training_step_gives_the_same_losses(tmp_path):
    program = Path(os.environ["GRAPHOPT"]).parents[1] / "tests/interop/export_step"
    path = tmp_path / "step.pb"
    expected = np.float32(subprocess.check_output([program, path], text=True).split())
    tf1.import_graph_def(tf1.GraphDef.FromString(path.read_bytes()), name="")
    with tf1.Session() as session:
        session.run("init")
        feeds = {"input_0:0": [[1, 2], [-1, 0.5], [0, -2]]}
        losses = [session.run("output_0:0", feeds) for _ in expected]
    assert expected[-1] < 0.8 * expected[0]
    np.testing.assert_allclose(losses, expected, rtol=2e-3)
