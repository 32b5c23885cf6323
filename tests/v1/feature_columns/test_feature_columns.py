import json
from pathlib import Path

import pytest
from processes import output_of, tenfold_run

import tenfold as tf

HERE = Path(__file__).parent
RECORDED = list(map(json.loads, (HERE / "recorded.jsonl").read_text().splitlines()))
fc = tf.feature_column


@pytest.mark.parametrize("modes", ["eager staged", pytest.param("dataset config saved", marks=pytest.mark.slow)])
def test_values_variables_and_configs_are_tensorflows_in_every_mode(modes, tmp_path):
    process = tenfold_run("--keras=2", HERE / "columns.py", *modes.split(), TENFOLD_STRICT="1", TMPDIR=str(tmp_path))
    assert list(map(json.loads, output_of(process).splitlines())) == RECORDED * len(modes.split())


def test_examples_are_parsed_with_the_defaults_of_their_columns():
    columns = [
        fc.bucketized_column(fc.numeric_column("size", 2, default_value=0.5), [1.0]),
        fc.weighted_categorical_column(fc.categorical_column_with_identity("id", 4), "weight"),
        fc.crossed_column(["a", "b"], 3),
    ]
    spec = fc.make_parse_example_spec(columns)
    dtypes = {"size": tf.float32, "id": tf.int64, "weight": tf.float32, "a": tf.string, "b": tf.string}
    assert {key: each.dtype for key, each in spec.items()} == dtypes
    assert tf.io.parse_example([b""], spec)["size"].numpy().tolist() == [[0.5, 0.5]]


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: fc.numeric_column(1), ValueError, "must be a string"),
        (lambda: fc.numeric_column("a", [1.5]), TypeError, "must hold integers"),
        (lambda: fc.numeric_column("a", 2, [1, 2, 3]), ValueError, "has the shape"),
        (lambda: fc.numeric_column("a", 1, 0.5, tf.int32), TypeError, "compatible with int32"),
        (lambda: fc.bucketized_column(fc.numeric_column("a"), [2, 1]), ValueError, "sorted"),
        (lambda: fc.categorical_column_with_vocabulary_list("a", ["x", "x"]), ValueError, "no duplicates"),
        (lambda: fc.categorical_column_with_vocabulary_list("a", ["x"], None, 0, 1), ValueError, "cannot have both"),
        (lambda: fc.categorical_column_with_vocabulary_file("a", "absent"), ValueError, "does not exist"),
        (lambda: fc.crossed_column(["a", fc.categorical_column_with_hash_bucket("b", 2)], 2), ValueError, "Cross its"),
        (lambda: fc.indicator_column(fc.numeric_column("a")), ValueError, "must be a categorical"),
        (lambda: fc.make_parse_example_spec([fc.numeric_column("a", n) for n in (1, 2)]), ValueError, "in two ways"),
    ],
)
def test_a_column_that_cannot_work_is_refused_when_it_is_made(make, error, message):
    with pytest.raises(error, match=message):
        make()


@pytest.mark.slow
def test_a_model_trains_as_on_tensorflow_and_is_saved_under_the_same_names(tmp_path):
    printed = output_of(tenfold_run("--keras=2", HERE / "model.py", cwd=tmp_path, TENFOLD_STRICT="1")).splitlines()
    key = "layer_with_weights-0/pet_embedding.Sembedding_weights/.ATTRIBUTES/VARIABLE_VALUE"
    assert printed == ["[8.67 1.41]", key] * 2 + ["[[1.0, 1.0, 0.5]]"]
