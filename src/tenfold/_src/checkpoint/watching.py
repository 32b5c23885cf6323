"""Following the checkpoints that another process writes."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from typing import Any

from tenfold._src.checkpoint.folder import latest_checkpoint

_POLL_SECONDS = 0.25


def checkpoints_iterator(
    checkpoint_dir: Any,
    min_interval_secs: float = 0,
    timeout: float | None = None,
    timeout_fn: Callable[[], bool] | None = None,
) -> Iterator[str]:
    """The latest checkpoint in a folder, each time that there is a new one.

    It ends after `timeout` seconds without one, unless `timeout_fn` is given and returns false.
    """
    last, since = None, time.monotonic()
    while True:
        if (latest := latest_checkpoint(checkpoint_dir)) not in (None, last):
            last, since = latest, time.monotonic()
            yield str(latest)
            time.sleep(max(0, since + min_interval_secs - time.monotonic()))
            since = time.monotonic()
        elif timeout is None or time.monotonic() < since + timeout:
            time.sleep(_POLL_SECONDS)
        elif timeout_fn is None or timeout_fn():
            return
        else:
            since = time.monotonic()
