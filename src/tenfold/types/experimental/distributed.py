"""The types of values that have a part on each replica."""

from tenfold.distribute._values import Mirrored, PerReplica

__all__ = ["Mirrored", "PerReplica"]
