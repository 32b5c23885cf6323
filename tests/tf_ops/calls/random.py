from op_table.sample import floats, ints
from tf_ops.call import Call, Variable

SHAPE, SEED = ints([2, 3]), ints([1, -2], "int64")
KEYED = ints([2**63 + 5], "uint64"), ints([2**64 - 1, 7], "uint64"), 1
STATE = Variable(ints([-300, 2, -3], "int64"))
LOGITS, RATES, LABELS = floats([[0, 1, 2], [2, 0, -1]]), floats([0.5, 3, 20]), ints([[1], [3]], "int64")
SEEDS = {"seed": 7, "seed2": 11}
SAMPLED = {"num_true": 1, "num_sampled": 3, "unique": True}


def seeded(op, *inputs, **attributes):
    """Its first draw. Setting the global seed afterwards starts the sequence again."""
    return Call(op, *inputs, **{**SEEDS, **attributes}).where(
        then=lambda tf, result: [result, tf.random.set_seed(None)], gradient=False
    )


def by_own_method(op, *inputs, **attributes):
    """The distribution is TensorFlow's, and the numbers are not."""
    return Call(op, *inputs, **attributes).where(values=False)


CALLS = [
    *[seeded(op, SHAPE, dtype="float32") for op in ("RandomUniform", "RandomStandardNormal", "TruncatedNormal")],
    seeded("RandomUniform", [3], dtype="float64", seed=0),
    seeded("RandomUniform", [3], dtype="float32", seed=-(2**40), seed2=0),
    seeded("RandomUniformInt", SHAPE, ints(-5, "int64"), 50),
    seeded("Multinomial", LOGITS, 5, output_dtype="int32"),
    seeded("RandomShuffle", ints(range(9))),
    by_own_method("RandomUniform", SHAPE, dtype="float16"),
    *[Call(f"Stateless{kind}", SHAPE, SEED) for kind in ("RandomUniform", "RandomNormal", "TruncatedNormal")],
    *[Call(f"Stateless{kind}V2", SHAPE, *KEYED) for kind in ("RandomUniform", "RandomNormal", "TruncatedNormal")],
    Call("StatelessRandomUniformInt", SHAPE, SEED, 3, 9),
    Call("StatelessRandomUniformIntV2", SHAPE, *KEYED, 3, 9),
    Call("StatelessRandomUniformFullInt", SHAPE, SEED),
    Call("StatelessRandomUniformFullIntV2", SHAPE, *KEYED[:2], ints(3), dtype="int32"),
    Call("StatelessRandomUniformV2", SHAPE, KEYED[0], KEYED[1][:1], 1).where(raises=True),
    Call("StatelessRandomGetAlg"),
    Call("StatelessRandomGetKeyCounter", SEED),
    Call("StatelessRandomGetKeyCounterAlg", ints([-1, 2])),
    Call("StatelessMultinomial", LOGITS, 4, SEED),
    Call("StatelessShuffle", ints(range(9)), *KEYED),
    Call("RngReadAndSkip", STATE, 1, ints(5, "uint64")),
    Call("RngSkip", STATE, 1, 5).where(then=lambda tf, result: []),
    *[Call(f"Stateful{kind}", STATE, 1, SHAPE) for kind in ("StandardNormalV2", "TruncatedNormal", "Uniform")],
    Call("StatefulUniformFullInt", STATE, 1, SHAPE),
    Call("StatefulUniformInt", STATE, 1, SHAPE, 3, 9),
    Call("StatefulRandomBinomial", STATE, 1, SHAPE, floats([4, 5, 6]), floats([0, 1, 1])),
    by_own_method("NonDeterministicInts", SHAPE),
    by_own_method("RandomGamma", SHAPE, RATES, **SEEDS),
    by_own_method("StatelessRandomGammaV2", SHAPE, SEED, RATES),
    by_own_method("StatelessRandomGammaV3", SHAPE, *KEYED, RATES),
    Call("RandomGammaGrad", RATES, RATES + 1),
    by_own_method("RandomPoissonV2", SHAPE, RATES),
    by_own_method("StatelessRandomPoisson", SHAPE, SEED, RATES, dtype="int32"),
    by_own_method("StatelessRandomBinomial", SHAPE, SEED, RATES, floats(0.5)),
    by_own_method("StatelessParameterizedTruncatedNormal", SHAPE, SEED, RATES, 1.0, -2.0, 30.0),
    Call("ParameterizedTruncatedNormal", SHAPE, floats([1, 5]), 1.0, floats([1, 5]), floats([1.1, 5.1])).where(
        then=lambda tf, result: tf.round(result), gradient=False
    ),
    Call("SobolSample", 2, ints(3), 1),
    by_own_method("UniformCandidateSampler", LABELS, **SAMPLED, range_max=9, **SEEDS),
    by_own_method("LogUniformCandidateSampler", LABELS, **SAMPLED, range_max=9),
    by_own_method("FixedUnigramCandidateSampler", LABELS, **SAMPLED, range_max=4, unigrams=[1, 2, 3, 4]),
    Call("AllCandidateSampler", LABELS, num_true=1, num_sampled=4, unique=True),
    Call("ComputeAccidentalHits", LABELS, ints([3, 0, 1], "int64"), num_true=1),
]
