import inspect

import pytest

from tenfold._src.core import fallbacks
from tenfold._src.core.interception import intercept


def scaler(factor):
    def scale(x, shift=0, *, power=1):
        return (x * factor + shift) ** power

    return scale


def test_an_intercepted_function_keeps_its_identity_signature_closure_and_defaults():
    function = scaler(2)
    imported_earlier, signature = function, inspect.signature(function)
    intercept(function, lambda original, args, kwargs: original(*args, **kwargs) + 100)
    intercept(function, lambda original, args, kwargs: -original(*args, **kwargs))
    assert [imported_earlier(1), imported_earlier(1, 1, power=2), scaler(2)(1)] == [-102, -109, 2]
    assert inspect.signature(function) == signature


def test_a_fallback_answers_only_the_failed_calls_of_its_types():
    double = fallbacks.with_fallbacks(lambda x: x + 1)
    fallbacks.for_types(double, str)(lambda x: "text")
    assert [double(1), double("a"), double(["a"])] == [2, "text", "text"]
    with pytest.raises(TypeError, match="NoneType"):
        double(None)
