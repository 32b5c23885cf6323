"""The names of all the libraries, by namespace."""

from __future__ import annotations

from typing import Any

from tenfold._compat.libraries import hub, pennylane, recommenders, spektral, tensorboard, transformers

NAMES: dict[str, dict[str, Any]] = {
    **hub.NAMES,
    **pennylane.NAMES,
    **recommenders.NAMES,
    **spektral.NAMES,
    **tensorboard.NAMES,
    **transformers.NAMES,
}
