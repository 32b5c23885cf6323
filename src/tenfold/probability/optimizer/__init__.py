"""`tfp.optimizer`: rules for when to stop a fit."""

from tenfold.probability.optimizer import convergence_criteria

__all__ = ["convergence_criteria"]
