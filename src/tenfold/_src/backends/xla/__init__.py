"""Compiling graphs with XLA, and running the result on a CPU or a GPU. Importing a module here imports JAX."""
