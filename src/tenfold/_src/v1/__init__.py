"""Graphs whose nodes have names, as in TensorFlow 1: importing them, pruning them and freezing functions into them."""
