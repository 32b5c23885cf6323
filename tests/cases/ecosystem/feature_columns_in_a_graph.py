"""`input_layer` and `linear_model` name their variables as TensorFlow does, and train in a session."""

import numpy as np
import tensorflow.compat.v1 as tf

tf.disable_eager_execution()
fc = tf.feature_column
age = fc.numeric_column("age")
pets = [fc.categorical_column_with_vocabulary_list(key, ["cat", "dog"]) for key in ("has", "wants")]
features = {"age": tf.placeholder(tf.float32, [None]), **{key: tf.placeholder(tf.string) for key in ("has", "wants")}}
feeds = dict(zip(features.values(), [[1.0, 3.0], ["cat", "dog"], [["dog", "cat"], ["", "yak"]]], strict=True))

table = tf.constant_initializer([[1.0, 2.0], [3.0, 6.0]])
shared = fc.shared_embedding_columns(pets, 2, initializer=table)
dense = fc.input_layer(features, [*shared, age, fc.embedding_column(pets[1], 2, "sum", table)])
weights = {}
linear = fc.linear_model(features, [age, pets[1], fc.bucketized_column(age, [2.0])], cols_to_vars=weights)
step = tf.train.GradientDescentOptimizer(0.5).minimize(-tf.reduce_sum(linear))

assert [each.name for each in tf.trainable_variables()] == [
    "input_layer/has_wants_shared_embedding/embedding_weights:0",
    "input_layer/wants_embedding/embedding_weights:0",
    "linear_model/age/weights:0",
    "linear_model/age_bucketized/weights:0",
    "linear_model/wants/weights:0",
    "linear_model/bias_weights:0",
], tf.trainable_variables()
with tf.Session(config=tf.ConfigProto(device_count={"GPU": 0})) as session:
    session.run([tf.global_variables_initializer(), tf.tables_initializer()])
    assert [device.device_type for device in session.list_devices()] == ["CPU"]
    np.testing.assert_allclose(session.run(dense, feeds), [[1, 1, 2, 4, 8, 2, 4], [3, 3, 6, 0, 0, 0, 0]])
    session.run(step, feeds)
    np.testing.assert_allclose(session.run(linear, feeds), [[4.5], [7.5]])
    np.testing.assert_allclose(session.run(weights["bias"]), [[1.0]])
