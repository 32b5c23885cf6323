"""The ops of XLA. The modules for `XlaCallModule` are exported by JAX here, as jax2tf would."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.extend.mlir import ir, serialize_portable_artifact
from jax.interpreters.mlir import make_ir_context
from op_table.sample import normal

import tenfold as tf

WEIGHTS = normal(3, 3)


def module_of(function, *shapes, platforms=("cpu",)):
    scope = jax.export.SymbolicScope()
    specs = [jax.ShapeDtypeStruct(jax.export.symbolic_shape(shape, scope=scope), np.float32) for shape in shapes]
    return jax.export.export(jax.jit(function), platforms=platforms)(*specs).mlir_module_serialized


def module_from_text(body, kind="tensor<2xf32>"):
    with make_ir_context():
        text = f"func.func @main(%token: !stablehlo.token, %x: {kind}) -> (!stablehlo.token, {kind}) {{ {body} }}"
        return serialize_portable_artifact(ir.Module.parse(text), "1.0.0")


def call(module, arguments, shapes, platforms=("CPU",), version=9):
    types = [tf.float32] * len(shapes)
    return tf.raw_ops.XlaCallModule(
        args=arguments, version=version, module=module, Sout=shapes, Tout=types, platforms=platforms
    )


@pytest.fixture(scope="module")
def layer():
    def forward(w, x):
        factor = jnp.linalg.cholesky(w @ w.T + jnp.eye(3))
        return jnp.tile(jnp.tanh(x @ factor), (2, 1)) / x.shape[0], x.max()

    module = module_of(forward, "3, 3", "b, 3", platforms=("tpu", "cuda", "cpu"))
    return lambda x: call(module, [tf.constant(WEIGHTS), x], [(None, 3), ()], ("TPU", "CUDA", "CPU"))


def expected(x):
    return np.tile(np.tanh(x @ np.linalg.cholesky(WEIGHTS @ WEIGHTS.T + np.eye(3))), (2, 1)) / len(x)


@pytest.mark.cpu_only
def test_a_module_for_any_batch_and_several_platforms_runs_eagerly_staged_and_vectorised(layer):
    staged = tf.function(lambda x: layer(x + 1)[0] * 2, input_signature=[tf.TensorSpec([None, 3])], jit_compile=True)
    for x in (normal(1, 3), normal(4, 3)):
        np.testing.assert_allclose(layer(x)[0], expected(x), atol=1e-5)
        np.testing.assert_allclose(staged(x), expected(x + 1) * 2, atol=1e-5)
    rows = normal(5, 4, 3)
    vectorised = tf.function(lambda rows: tf.vectorized_map(lambda x: layer(x)[0], rows), jit_compile=True)
    np.testing.assert_allclose(vectorised(rows), [expected(x) for x in rows], atol=1e-5)
    text = staged.experimental_get_compiler_ir(tf.ones((4, 3)))("optimized_hlo")
    assert "tanh" in text and "conditional" not in text


@pytest.mark.cpu_only
def test_the_maximum_of_a_large_array_in_a_module_keeps_nan(layer):
    x = normal(5000, 3)
    x[77, 1] = np.nan
    assert np.isnan(tf.function(layer, jit_compile=True)(x)[1])


def test_shapes_that_a_module_does_not_take_are_refused(layer):
    with pytest.raises(tf.errors.InvalidArgumentError, match="Expected value >= 1 for dimension variable 'b'"):
        layer(tf.ones((0, 3)))
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"takes .*tensor<\?x3xf32>.*but got .*tensor<2x4xf32>"):
        layer(tf.ones((2, 4)))


@pytest.mark.cpu_only
def test_a_module_has_no_gradient_of_its_own(layer):
    x = tf.Variable(normal(4, 3))
    with tf.GradientTape() as tape:
        y = layer(x)[0]
    with pytest.raises(LookupError, match="XlaCallModule"):
        tape.gradient(y, x)


@pytest.mark.slow
def test_tokens_are_supplied():
    module = module_from_text(
        "%y = stablehlo.negate %x : tensor<2xf32>  return %token, %y : !stablehlo.token, tensor<2xf32>"
    )
    np.testing.assert_array_equal(call(module, [tf.constant([1.0, 2.0])], [(2,)])[0], [-1, -2])


def test_callbacks_and_transfers_are_refused_by_name():
    module = module_from_text("""
        %y = stablehlo.custom_call @xla_ffi_python_cpu_callback(%x) : (tensor<2xf32>) -> tensor<2xf32>
        %sent = "stablehlo.outfeed"(%x, %token) : (tensor<2xf32>, !stablehlo.token) -> !stablehlo.token
        return %sent, %y : !stablehlo.token, tensor<2xf32>""")
    with pytest.raises(tf.errors.UnimplementedError, match=r"xla_ffi_python_cpu_callback.*stablehlo\.outfeed"):
        call(module, [tf.ones(2)], [(2,)])


def test_a_damaged_module_is_not_read_until_it_runs():
    damaged = module_of(jnp.tanh, "2")[:-40]
    function = tf.function(lambda x: call(damaged, [x], [(2,)])).get_concrete_function(tf.TensorSpec([2]))
    with pytest.raises(tf.errors.InvalidArgumentError, match="damaged"):
        function(tf.ones(2))


def test_an_unknown_calling_convention_is_refused():
    with pytest.raises(tf.errors.UnimplementedError, match="version 99"):
        call(b"", [tf.ones(2)], [(2,)], version=99)


@pytest.mark.parametrize(("corner", "moved"), [([1, 0], [1, 0]), ([9, -1], [2, 0]), ([0, 2**40], [0, 2])])
def test_a_block_is_moved_until_it_fits(corner, moved):
    x, block, corner = normal(4, 5), normal(2, 3), np.array(corner)
    place, updated = np.s_[moved[0] : moved[0] + 2, moved[1] : moved[1] + 3], x.copy()
    updated[place] = block

    def both(x, corner):
        x = tf.raw_ops.XlaSharding(input=x)
        return (
            tf.raw_ops.XlaDynamicSlice(input=x, start_indices=corner, size_indices=[2, 3]),
            tf.raw_ops.XlaDynamicUpdateSlice(input=x, update=block, indices=corner),
        )

    for function in (both, tf.function(both, jit_compile=True)):
        found = function(tf.constant(x), tf.constant(corner))
        np.testing.assert_array_equal(found[0], x[place])
        np.testing.assert_array_equal(found[1], updated)
