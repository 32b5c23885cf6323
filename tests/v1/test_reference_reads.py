"""A reference variable's `read` tensor stands for the variable in a graph that has been exported and imported."""

import tenfold as tf

v1 = tf.compat.v1


def test_feeding_the_read_of_an_imported_variable_replaces_its_value():
    with tf.Graph().as_default() as graph:
        weight = v1.Variable([1.0, 2.0], name="w", use_resource=False)
        tf.identity(tf.reduce_sum(weight * weight), name="loss")
    with tf.Graph().as_default(), v1.Session() as session:
        tf.import_graph_def(graph.as_graph_def(), name="")
        session.run("w/Assign")
        assert session.run("loss:0") == 5
        assert session.run("loss:0", {"w/read:0": [3, 4]}) == 25
