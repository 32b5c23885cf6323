"""`tfp.random`: making and splitting seeds."""

from tenfold.probability._seeds import rademacher, sanitize_seed, split_seed

__all__ = ["rademacher", "sanitize_seed", "split_seed"]
