"""Solves a PDE and an inverse problem with DeepXDE, by Adam and then L-BFGS, and saves and restores the network."""

import contextlib
import io
import os
import tempfile

os.environ["DDE_BACKEND"] = "tensorflow"

import deepxde as dde
import numpy as np
from recorded import check, finish, timed

# In single precision, rounding soon sends a line search another way.
dde.config.set_default_float("float64")
dde.optimizers.set_LBFGS_options(maxiter=15)
region = dde.geometry.GeometryXTime(dde.geometry.Interval(-1, 1), dde.geometry.TimeDomain(0, 1))
points = np.random.default_rng(0).uniform([-1, 0], [1, 1], (16, 2))


def solution(x):
    return np.sin(np.pi * x[:, :1]) * np.exp(-x[:, 1:])


def heat_model(diffusivity, *observations):
    def residual(x, u):
        return dde.grad.jacobian(u, x, j=1) - diffusivity * dde.grad.hessian(u, x, i=0, j=0)

    conditions = [
        dde.icbc.DirichletBC(region, solution, lambda x, on_edge: on_edge),
        dde.icbc.IC(region, solution, lambda x, at_start: at_start),
        *observations,
    ]
    dde.config.set_random_seed(0)
    data = dde.data.TimePDE(region, residual, conditions, 64, 16, 16, anchors=points, solution=solution)
    network = dde.nn.FNN([2, 16, 16, 1], "tanh", "Glorot uniform")
    network(points)
    generator = np.random.default_rng(1)
    for variable in network.trainable_variables:
        variable.assign(generator.normal(0, 0.5, tuple(variable.shape)))
    return dde.Model(data, network), residual


def train(name, model, optimizer, unknowns=None, **options):
    with timed(name), contextlib.redirect_stdout(io.StringIO()):
        model.compile(optimizer, lr=0.01, metrics=["l2 relative error"], external_trainable_variables=unknowns)
        history, _ = model.train(**options)
    check(f"{name}: losses", history.loss_train[-1])
    check(f"{name}: error", history.metrics_test[-1])
    check(f"{name}: predictions", model.predict(points[:4]))


forward, residual = heat_model(1 / np.pi**2)
train("PDE by Adam", forward, "adam", iterations=200, callbacks=[dde.callbacks.PDEPointResampler(period=50)])
train("PDE by L-BFGS", forward, "L-BFGS")
check("residual", forward.predict(points[:4], operator=residual))

unknown = dde.Variable(0.5, dtype="float64")
inverse, _ = heat_model(unknown, dde.icbc.PointSetBC(points, solution(points)))
train("inverse problem by Adam", inverse, "adam", [unknown], iterations=200)
check("diffusivity by Adam", unknown.numpy())
assert inverse.train_step.experimental_get_tracing_count() <= 3
train("inverse problem by L-BFGS", inverse, "L-BFGS", [unknown])
check("diffusivity by L-BFGS", unknown.numpy())

with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
    restored, _ = heat_model(1 / np.pi**2)
    restored.compile("adam", lr=0.01)
    restored.restore(forward.save(f"{folder}/heat"))
    check("restored", restored.predict(points[:4]))
finish()
