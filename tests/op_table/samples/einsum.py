import numpy as np
from op_table.sample import Sample, integers, normal

IAE = "InvalidArgumentError"


def einsum(name, equation, *shapes, dtype="float32", **options):
    inputs = [normal(*shape, dtype=dtype, seed=seed) for seed, shape in enumerate(shapes)]
    expected = None if "raises" in options else np.einsum(equation, *inputs)
    return Sample(name, lambda tf, *tensors: tf.einsum(equation, *tensors), inputs, expected, **options)


def tensordot(name, axes, first, second, **options):
    inputs = [normal(*first), normal(*second, seed=1)]
    expected = None if "raises" in options else np.tensordot(*inputs, axes)
    return Sample(name, lambda tf, a, b: tf.tensordot(a, b, axes), inputs, expected, **options)


SAMPLES = [
    einsum("attention", "BTNH,BSNH->BNTS", (2, 3, 2, 4), (2, 5, 2, 4)),
    einsum("implicit_output", "b a, aA", (2, 3), (3, 4), dtype="complex64"),
    einsum("ellipsis_broadcasts", "i...j,...jk->k...i", (2, 3, 1, 4), (2, 4, 3)),
    einsum("diagonals", "iji,jkk->i", (2, 3, 2), (3, 4, 4)),
    einsum("lone_axes", "ij,jk->j", (2, 3), (3, 4)),
    einsum("three_operands", "ij,jk,k->i", (2, 3), (3, 4), (4,)),
    einsum("scalar_and_empty", ",ij->i", (), (2, 0)),
    Sample("integers", lambda tf, a: tf.einsum("ij,kj", a, a), [integers(-5, 5, 2, 3)], lambda a: a @ a.T),
    einsum("letters_do_not_broadcast", "ij,ij->ij", (2, 2), (1, 2), raises=IAE),
    einsum("ellipsis_is_not_summed", "...i->i", (2, 2), raises=IAE),
    einsum("wrong_rank", "ijk", (2, 2), raises=IAE),
    einsum("too_few_operands", "ij,jk", (2, 2), raises="ValueError"),
    einsum("output_repeats", "i->ii", (2,), raises="ValueError"),
    einsum("malformed", "i1", (2, 2), raises="ValueError"),
    tensordot("tensordot_count", 2, (2, 3, 4), (3, 4, 2)),
    tensordot("tensordot_pairs", [[-1, 0], [0, 2]], (2, 3, 4), (4, 5, 2)),
    tensordot("tensordot_outer", 0, (2,), (3, 2)),
    tensordot("tensordot_sizes_differ", [0, 1], (2, 2), (2, 3), raises=IAE),
    tensordot("tensordot_too_many_axes", 3, (2, 2), (2, 2), raises="ValueError"),
]
