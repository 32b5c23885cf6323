"""Differentiates and trains a PennyLane circuit, by backpropagation and by parameter shifts."""

import warnings

import pennylane as qml
import tensorflow as tf
from recorded import check, finish, timed

warnings.filterwarnings("ignore", message=".*TensorFlow interface")


def circuit(angles):
    qml.RX(angles[0], wires=0)
    qml.RY(angles[1], wires=1)
    qml.CNOT(wires=[0, 1])
    qml.RY(angles[2], wires=1)
    return qml.expval(qml.PauliZ(1))


for method in ("backprop", "parameter-shift"):
    node = qml.QNode(circuit, qml.device("default.qubit", wires=2), diff_method=method)
    angles = tf.Variable([0.3, 0.7, -0.2], dtype=tf.float64)
    with timed(method):
        for _ in range(10):
            with tf.GradientTape() as tape:
                value = node(angles)
            gradient = tf.convert_to_tensor(tape.gradient(value, angles))
            angles.assign_sub(0.3 * gradient)
    check(f"{method}: value", value)
    check(f"{method}: gradient", gradient)
finish()
