"""The ops as TensorFlow 1 spells them, written on TensorFlow 2's."""
