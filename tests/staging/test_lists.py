"""Lists that tensor loops and branches append to, and the rows of ragged tensors."""

import types

import numpy as np
import pytest

import tenfold as tf

X = [1.0, -2.0, 3.0, 4.0, -1.5]
SIZES = [[3, 1, 2], [2, 2], [4, 0, 1, 5]]
SIGNATURE = [tf.TensorSpec([5]), tf.TensorSpec([None], tf.int32)]


def plain(value):
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, tf.RaggedTensor):
        return value.to_list()
    array = np.asarray(value.encode() if isinstance(value, str) else value)
    return (array.astype(float).round(3) if array.dtype.kind == "f" else array).tolist()


def without_a_run(function, signature=SIGNATURE):
    """One graph for all lengths, which can ask nothing."""
    return tf.function(function, input_signature=signature).get_concrete_function()


def prefixes(x, sizes):
    found = []
    for size in sizes:
        found.append(x[:size] * 2)
    return found


def slices_and_ends(x, sizes):
    items = [x, *prefixes(x, sizes), x[:2]]
    return items[1:], items[-2], len(items), items[::-1], tf.concat(items, 0)


def mixed_ranks(x, sizes):
    items = [x[0]]
    for size in sizes:
        if size > 2:
            items.append(x[:size, None] * x)
        elif size > 0:
            items.append(x[:size])
    return items, [tf.reduce_sum(item) for item in items]


def read_while_extended(x, sizes):
    done = []
    for size in sizes:
        done.append(x[:size] if not done else tf.concat([done[-1] * x[1], x[:size]], 0) + len(done))
    return done


def recurrence(x, sizes):
    states, counts = [x], [1, 1]
    for _ in sizes:
        states.append(tf.sin(states[-1]) * x + (states[-2] if len(states) > 1 else 0.0))
        counts.append(counts[-1] + counts[-2])
    return tf.stack(states), counts


def nested(x, sizes):
    rows = [[x[: i + 1] * x[i] for i in tf.range(size)] for size in sizes]
    return rows, [sum((tf.reduce_sum(item) for item in row), x[0]) for row in rows]


def joined(x, sizes):
    squares = [item[:, None] * item for item in prefixes(x, sizes)]
    return tf.ragged.stack(squares), tf.concat([x[:2, None] * item for item in prefixes(x, sizes)], -1)


def any_op(x, sizes):
    items = prefixes(x, sizes)
    pairs = [tf.ragged.stack([x[:size], x[size:]]) for size in sizes]
    stitched = tf.dynamic_stitch([tf.range(size) for size in sizes], items)
    return stitched, tf.clip_by_global_norm(items, 1.0), tf.concat(pairs, 1)


def worklist(x, sizes):
    waiting, total = prefixes(x, sizes), x[0]
    while waiting:
        item = waiting.pop(0)
        if len(item) > 1:
            waiting.extend([item[:1], item[1:]])
        else:
            total = total * 0.5 + tf.reduce_sum(item)
    return total


def last_group_extended(x, sizes):
    groups = []
    for size in sizes:
        if not groups or size == 2:
            groups.append([x[size % 5]])
        else:
            groups[-1].append(x[size % 5])
    return groups


def group_flushed(x, sizes):
    group, groups = [], []
    for size in sizes:
        group.append(x[size % 5])
        if size <= 1:
            groups.append(group)
            group = []
    return groups, group


def searched(x, sizes):
    seen = []
    for size in sizes:
        if size not in seen:
            seen.append(size)
    return seen, max(prefixes(x, sizes), key=len), ", ".join([f"{len(item)}" for item in prefixes(x, sizes)])


DIFFERENTIATED = [slices_and_ends, mixed_ranks, read_while_extended, recurrence, nested, any_op]


@pytest.mark.parametrize("program", [*DIFFERENTIATED, joined, worklist, last_group_extended, group_flushed, searched])
def test_one_graph_gives_the_eager_result_for_every_length(program):
    staged = without_a_run(program)
    for sizes in SIZES:
        arguments = tf.constant(X), tf.constant(sizes)
        assert plain(staged(*arguments)) == plain(program(*arguments))


@pytest.mark.parametrize("program", DIFFERENTIATED)
def test_gradients_flow_through_items_of_any_shape(program):
    def gradient(function, sizes):
        x = tf.constant(X)
        with tf.GradientTape() as tape:
            tape.watch(x)
            results = tf.nest.flatten(function(x, tf.constant(sizes)), expand_composites=True)
            floats = [each for each in results if tf.is_tensor(each) and each.dtype.is_floating]
            total = sum((place + 1) * tf.reduce_sum(each * each) for place, each in enumerate(floats))
        return tape.gradient(total, x)

    staged = without_a_run(program)
    for sizes in SIZES[1:]:
        np.testing.assert_allclose(gradient(staged, sizes), gradient(program, sizes), rtol=1e-4)


@pytest.mark.parametrize("start", [[], [1.0]])
def test_a_loop_that_reads_the_end_of_its_list_carries_only_that(start):
    def doubled(count):
        items = [tf.constant(each) for each in start]
        for _ in tf.range(count):
            items.append(items[-1] * 2 if items else tf.constant(1.0))
        return tf.stack(items)

    staged = without_a_run(doubled, [tf.TensorSpec([], tf.int32)])
    assert plain(staged(tf.constant(7 - len(start)))) == [1, 2, 4, 8, 16, 32, 64]
    loop = next(node for node in staged.graph.nodes if node.op.name == "Loop")
    assert len(loop.outputs) > 1 + loop.attrs["layout"].state  # The items are stacked, and not carried.


def test_a_closed_tape_sees_an_item_taken_from_a_list():
    weight = tf.Variable(2.0)

    def slope(x, sizes):
        with tf.GradientTape() as tape:
            losses = [tf.reduce_sum(item * weight) for item in prefixes(x, sizes)]
        return tape.gradient(losses[-1], weight)

    assert plain(without_a_run(slope)(tf.constant(X), tf.constant([1, 3]))) == 4


def test_second_gradients_flow_through_joined_items():
    def curvature(x, sizes):
        with tf.GradientTape() as outer:
            outer.watch(x)
            with tf.GradientTape() as inner:
                inner.watch(x)
                items = [x, *prefixes(x, sizes)]
                total = tf.reduce_sum(tf.concat(items, 0) ** 2) + tf.reduce_sum(items[-1] ** 2)
            slope = inner.gradient(total, x)
        return outer.gradient(slope, x)

    assert plain(without_a_run(curvature)(tf.constant(X), tf.constant([3, 1]))) == [26, 10, 10, 2, 2]


def test_a_stored_list_gains_the_items_of_each_call():
    log = types.SimpleNamespace(items=[])
    record = tf.function(lambda x, sizes: log.items.extend(prefixes(x, sizes)), input_signature=SIGNATURE, strict=True)
    record(X, [2, 1])
    record(X, [0])
    assert plain(log.items) == [[2, -4], [2], []]
    assert record.experimental_get_tracing_count() == 1


def test_an_empty_list_has_no_shape_to_stack_or_sum():
    @tf.function(strict=True)
    def totals(count):
        rows = [tf.fill([2], number) for number in tf.range(count)]
        return tf.stack(rows), sum(rows)

    assert plain(totals(tf.constant(2))) == [[[0, 0], [1, 1]], [1, 1]]
    stacked, total = totals(tf.constant(0))
    assert (stacked.shape, stacked.dtype, plain(total)) == ([0], tf.float32, 0)


def test_python_that_needs_the_length_asks_the_run():
    @tf.function(strict=True)
    def sums(x):
        positive = [value for value in x if value > 0]
        return tf.nest.map_structure(tf.square, positive), dict(enumerate(positive))

    assert plain(sums(tf.constant([1.0, -2.0, 3.0]))) == [[1, 9], {0: 1, 1: 3}]
    assert plain(sums(tf.constant([-1.0, 2.0, -3.0]))) == [[4], {0: 2}]


@pytest.mark.parametrize(
    ("use", "sizes", "error"),
    [
        (lambda items: tf.stack(items), [1, 2], tf.errors.InvalidArgumentError),
        (lambda items: tf.concat(items, 0), [], tf.errors.InvalidArgumentError),
        (lambda items: tf.add_n(items), [], ValueError),
        (lambda items: items[2], [1, 2], IndexError),
        (lambda items: items.pop(), [], IndexError),
    ],
)
def test_errors_have_their_eager_classes(use, sizes, error):
    with pytest.raises(error):
        without_a_run(lambda x, sizes: use(prefixes(x, sizes)))(tf.constant(X), tf.constant(sizes, tf.int32))


def test_a_change_that_a_copy_would_miss_falls_back():
    @tf.function(input_signature=SIGNATURE, strict=False)
    def grouped(x, sizes):
        groups = [group := []]
        for size in sizes:
            if size == 1:
                groups.append(group := [])
            else:
                group.append(x[size])
        return groups

    with pytest.warns(tf.StagingWarning, match="also put in a list"):
        assert plain(grouped(X, [3, 1, 2])) == [[4], [3]]


def test_joined_text_and_ragged_stacks_can_be_saved(tmp_path):
    def joined_items(x, sizes):
        text = tf.strings.join([tf.strings.as_string(size) for size in sizes], "-")
        return text, tf.ragged.stack(read_while_extended(x, sizes))

    module = tf.Module()
    module.join = tf.function(joined_items, input_signature=SIGNATURE)
    tf.saved_model.save(module, tmp_path)
    found = tf.saved_model.load(tmp_path).join(tf.constant(X), tf.constant([1, 2]))
    assert plain(found) == [b"1-2", [[1], [-1, 2, -1]]]


def test_ragged_rows_are_iterated_when_their_number_is_unknown():
    def walk(documents):
        total = 0.0
        for number, document in enumerate(documents):
            for sentence in document:
                total += tf.reduce_sum(sentence) * (number + len(sentence))
        return total, [a.nrows() - b.nrows() for a, b in zip(documents[:-1], documents[1:], strict=True)]  # noqa: RUF007

    staged = without_a_run(walk, [tf.RaggedTensorSpec([None, None, None], tf.float32)])
    assert plain(staged(tf.ragged.constant([[[1.0, 2.0], [3.0]], [[4.0]], []]))) == [17, [1, 1]]
    assert plain(staged(tf.ragged.constant([[[5.0]]]))) == [5, []]


@pytest.mark.parametrize(("index", "error"), [(2, IndexError), (-3, tf.errors.InvalidArgumentError)])
def test_a_missing_ragged_row_raises_as_in_tensorflow(index, error):
    rows = tf.ragged.constant([[1.0], [2.0, 3.0]])
    for take in (rows.__getitem__, tf.function(lambda i: rows[i])):
        with pytest.raises(error):
            take(tf.constant(index))


def test_a_missing_ragged_row_can_be_caught():
    @tf.function
    def row_or_all(rows, index):
        try:
            return rows[index]
        except IndexError:
            return rows.values

    rows = tf.ragged.constant([[1.0], [2.0, 3.0]])
    assert [plain(row_or_all(rows, tf.constant(index))) for index in (1, 2)] == [[2, 3], [1, 2, 3]]


def test_ops_take_such_lists_after_a_graph_has_had_them_wrapped():
    with tf.Graph().as_default():
        tf.constant(1)
    x, sizes = tf.range(5.0), tf.constant([1, 3])
    assert without_a_run(any_op)(x, sizes)[0].numpy().tolist() == [0, 2, 4]
