"""`tfp.sts`: the state-space models of structural time series."""

from tenfold.probability.sts._additive import AdditiveStateSpaceModel
from tenfold.probability.sts._components import (
    AutoregressiveStateSpaceModel,
    DynamicLinearRegressionStateSpaceModel,
    LocalLevelStateSpaceModel,
    LocalLinearTrendStateSpaceModel,
    SeasonalStateSpaceModel,
    SemiLocalLinearTrendStateSpaceModel,
    SmoothSeasonalStateSpaceModel,
)

__all__ = [
    "AdditiveStateSpaceModel",
    "AutoregressiveStateSpaceModel",
    "DynamicLinearRegressionStateSpaceModel",
    "LocalLevelStateSpaceModel",
    "LocalLinearTrendStateSpaceModel",
    "SeasonalStateSpaceModel",
    "SemiLocalLinearTrendStateSpaceModel",
    "SmoothSeasonalStateSpaceModel",
]
