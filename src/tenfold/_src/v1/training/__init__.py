"""Training as in TensorFlow 1: optimisers, losses, metrics, summaries and recurrent networks."""
