"""`tf.compat.v1.mixed_precision`: loss scales."""

from tenfold._compat.namespaces import publish as _publish
from tenfold._src.v1.training.loss_scales import (
    DynamicLossScale as DynamicLossScale,
    FixedLossScale as FixedLossScale,
    LossScale as LossScale,
    MixedPrecisionLossScaleOptimizer as MixedPrecisionLossScaleOptimizer,
    disable_mixed_precision_graph_rewrite as disable_mixed_precision_graph_rewrite,
    enable_mixed_precision_graph_rewrite as enable_mixed_precision_graph_rewrite,
)

_publish(__name__)
