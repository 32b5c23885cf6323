"""The private names that the released Keras 2, `tf_keras`, relies on."""
