"""The ops and functions of neural networks."""
