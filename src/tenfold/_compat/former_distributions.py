"""The distributions of `tenfold.probability`, with the order of arguments that TensorFlow 1 had for them."""

from __future__ import annotations

from typing import Any

from tenfold._src.v1.spelling.signatures import with_signature
from tenfold.probability import distributions


def _former(name: str, parameters: str) -> Any:
    kind = getattr(distributions, name)
    written = f"{parameters} validate_args=False allow_nan_stats=True name='{name}'"
    signature = with_signature(kind, name, written, None).__signature__  # type: ignore[attr-defined]

    def initialise(self: Any, *args: Any, **kwargs: Any) -> None:
        kind.__init__(self, **signature.bind_partial(*args).arguments, **kwargs)

    members = {"__init__": initialise, "__signature__": signature, "__doc__": kind.__doc__, "__module__": __name__}
    return type(kind)(name, (kind,), members)


Beta = _former("Beta", "concentration1=None concentration0=None")
Categorical = _former("Categorical", "logits=None probs=None dtype=tf.int32")
Dirichlet = _former("Dirichlet", "concentration")
Exponential = _former("Exponential", "rate")
Gamma = _former("Gamma", "concentration rate")
Laplace = _former("Laplace", "loc scale")
Normal = _former("Normal", "loc scale")
