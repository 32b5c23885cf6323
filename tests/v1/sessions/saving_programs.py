"""Programs that write checkpoints and graphs, and read them again."""

import contextlib
import tempfile
from pathlib import Path

import numpy as np
from v1.sessions.programs import X, error_of, program, started


@contextlib.contextmanager
def new_session(tf):
    with tf.Graph().as_default(), tf.Session() as session:
        yield session


def stored(tf, prefix):
    return {name: tf.train.load_variable(prefix, name) for name, _ in tf.train.list_variables(prefix)}


def with_folder(function):
    def run(tf, session):
        with tempfile.TemporaryDirectory() as folder:
            return function(tf, session, folder)

    run.__name__ = function.__name__
    return program(run)


@with_folder
def parts_of_a_variable_train_and_are_saved_as_one(tf, session, folder):
    seeded = tf.glorot_uniform_initializer(seed=1)
    with tf.variable_scope("m", partitioner=tf.fixed_size_partitioner(3), initializer=seeded):
        table, scalar = tf.get_variable("table", [7, 2]), tf.get_variable("scalar", [])
        wide = tf.get_variable("wide", [2, 5], partitioner=tf.fixed_size_partitioner(2, axis=1))
    with tf.variable_scope("m", reuse=True):
        is_shared = tf.get_variable("table") is table
    rows = tf.nn.embedding_lookup(table, [0, 4]) * tf.nn.embedding_lookup(table, [0, 4], "div")
    train = tf.train.MomentumOptimizer(0.1, 0.9).minimize(tf.reduce_sum(tf.matmul(rows, wide)) * scalar)
    started(tf, session)(train)
    prefix = tf.train.Saver().save(session, f"{folder}/m")
    with new_session(tf) as other:
        halves = tf.get_variable("halves", [7, 2], partitioner=tf.fixed_size_partitioner(2))
        tf.train.init_from_checkpoint(prefix, {"m/table": "halves"})
        resplit = started(tf, other)(list(halves))
    with new_session(tf) as other:
        tf.train.import_meta_graph(f"{prefix}.meta").restore(other, prefix)
        again = stored(tf, tf.train.Saver().save(other, f"{folder}/again"))
    return is_shared, [each.name for each in tf.global_variables()], stored(tf, prefix), resplit, again


@program
def partitioners_count_bytes(tf, session):
    partitioners = tf.min_max_variable_partitioner(80, 1, 1000), tf.variable_axis_size_partitioner(1000, max_shards=5)
    counts = [each(shape=tf.TensorShape([100, 30]), dtype=tf.float32) for each in partitioners]
    parts = tf.create_partitioned_variables([2, 3], [1, 2], X, name="p")
    return counts, [each.name for each in parts], started(tf, session)(parts)


@with_folder
def a_warm_start_matches_names_and_words(tf, session, folder):
    tf.get_variable("a/w", initializer=X.T)
    tf.get_variable("a/kept", initializer=[1.0], trainable=False)
    started(tf, session)
    tf.train.Saver().save(session, f"{folder}/m")
    Path(folder, "old").write_text("x\ny\nz\n")
    Path(folder, "new").write_text("z\nq\ny\n")

    def start(*arguments):
        with new_session(tf) as other, tf.variable_scope("", initializer=tf.ones_initializer()):
            tf.get_variable("a/w", [3, 2])
            tf.get_variable("a/kept", initializer=[0.0], trainable=False)
            tf.get_variable("words", [4, 2], partitioner=tf.fixed_size_partitioner(2))
            tf.train.warm_start(folder, *arguments)
            return started(tf, other)(tf.global_variables())

    words = {"words": tf.train.VocabInfo(f"{folder}/new", 3, 1, f"{folder}/old")}
    mistakes = error_of(start), error_of(lambda: start("a", words))
    return start("a"), start(["a/"]), start(None, words, {"words": "a/w"}), mistakes


@with_folder
def a_supervisor_resumes_and_stops_at_the_end_of_its_input(tf, session, folder):
    seen = []
    for _ in range(2):
        with tf.Graph().as_default():
            x = tf.data.make_one_shot_iterator(tf.data.Dataset.from_tensor_slices(X[0])).get_next()
            weight, step = tf.Variable(1.0), tf.train.create_global_step()
            train = tf.train.GradientDescentOptimizer(0.1).minimize((weight - x) ** 2, step)
            supervisor = tf.train.Supervisor(
                logdir=folder, save_model_secs=0, save_summaries_secs=0, init_fn=lambda _: seen.append("new")
            )
            with supervisor.managed_session() as managed:
                while not supervisor.should_stop():
                    managed.run(train)
                    seen.append(managed.run([weight, supervisor.global_step]))
                    supervisor.saver.save(managed, supervisor.save_path, step, write_meta_graph=False)
    return seen, sorted(each.name for each in Path(folder).glob("*.index"))


@program
def a_scope_is_exported_by_itself(tf, session):
    x = tf.placeholder(tf.float32, [None, 2], "x")
    with tf.variable_scope("hidden"):
        tf.add_to_collection("results", tf.matmul(x, tf.get_variable("w", initializer=X)))
    tf.add_to_collection("results", tf.Variable(1.0) + x)
    exported = tf.train.export_meta_graph(export_scope="hidden")
    with new_session(tf) as other:
        unbound = error_of(lambda: tf.train.import_meta_graph(exported))
        tf.train.import_meta_graph(exported, import_scope="n", input_map={"$unbound_inputs_x": tf.ones([1, 2])})
        return unbound, [each.name for each in tf.global_variables()], started(tf, other)(tf.get_collection("results"))


@with_folder
def a_loop_over_an_unsized_array_trains_from_its_meta_graph(tf, session, folder):
    x, weight = tf.placeholder(tf.float32, [None, None], "x"), tf.Variable(0.5)

    def step(time, array):
        return time + 1, array.write(time, tf.tanh(x[time] * weight))

    _, array = tf.while_loop(lambda time, _: time < tf.shape(x)[0], step, [0, tf.TensorArray(tf.float32, 0, True)])
    tf.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_sum(array.stack(), name="loss"), name="train")
    started(tf, session)
    prefix = tf.train.Saver().save(session, f"{folder}/m")
    with new_session(tf) as other:
        tf.train.import_meta_graph(f"{prefix}.meta").restore(other, prefix)
        return [other.run(["loss:0", "train"], {"x:0": X}) for _ in range(2)]


@program
def the_tensor_of_an_imported_variable_is_assigned(tf, session):
    tf.reduce_sum(tf.Variable([1.0, 2.0], name="w", use_resource=False) ** 2, name="loss")
    with new_session(tf) as other:
        weight, loss = tf.import_graph_def(session.graph_def, return_elements=["w:0", "loss:0"])
        other.run(tf.assign(weight, np.float32([3, 4])))
        return other.run(tf.scatter_add(weight, [0], [2.0])), other.run(loss)


@with_folder
def summaries_of_tensorflow_2_are_written_when_run(tf, session, folder):
    writer, x = tf.compat.v2.summary.create_file_writer(folder), tf.placeholder(tf.float32, [])
    with writer.as_default():
        tf.compat.v2.summary.write("a", x, step=3)
        tf.compat.v2.summary.write("b", -x, step=4)
    flush, close = writer.flush(), writer.close()
    session.run(writer.init())
    written = session.run(tf.summary.all_v2_summary_ops(), {x: 2})
    session.run(flush)
    session.run(close)
    events = tf.train.summary_iterator(str(next(Path(folder).iterdir())))
    return written, sorted((event.step, value.tag) for event in events for value in event.summary.value)
