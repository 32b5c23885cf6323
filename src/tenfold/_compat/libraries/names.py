"""The names of all the libraries, by namespace."""

from __future__ import annotations

from typing import Any

from tenfold._compat.libraries import hub, recommenders, tensorboard, transformers

NAMES: dict[str, dict[str, Any]] = {**hub.NAMES, **recommenders.NAMES, **tensorboard.NAMES, **transformers.NAMES}
