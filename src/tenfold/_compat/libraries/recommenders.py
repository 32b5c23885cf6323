"""The names for TPUs that `tensorflow_recommenders` reads as it is imported. The classes refuse to be made."""

from __future__ import annotations

import enum
from typing import Any

from tenfold._compat.refusals import refusing_classes

_EMBEDDING = "tf.tpu.experimental.embedding"
_CLASSES = "Adagrad Adam FTRL FeatureConfig SGD TPUEmbedding TPUEmbeddingForServing TPUEmbeddingV0 TableConfig"


class EmbeddingFeature(enum.Enum):
    UNSUPPORTED = "UNSUPPORTED"
    V1 = "V1"
    V2 = "V2"


NAMES: dict[str, dict[str, Any]] = {
    "tf.tpu.experimental": refusing_classes("tf.tpu.experimental", "HardwareFeature"),
    _EMBEDDING: refusing_classes(_EMBEDDING, _CLASSES),
}
NAMES["tf.tpu.experimental"]["HardwareFeature"].EmbeddingFeature = EmbeddingFeature
