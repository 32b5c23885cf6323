"""The types of values that have a part on each replica."""

from tenfold._src.distribute.values import Mirrored as Mirrored, PerReplica as PerReplica
