"""`tenfold run` puts this folder on the path of each Python that it starts."""

import os
from collections.abc import Mapping

_FOLDER = os.path.dirname(__file__)


def aliased_environment(environment: Mapping[str, str]) -> dict[str, str]:
    """A copy of `environment` in which every Python process starts with the alias."""
    entries = environment["PYTHONPATH"].split(os.pathsep) if environment.get("PYTHONPATH") else []
    entries = [_FOLDER, *(entry for entry in entries if entry != _FOLDER)]
    return {**environment, "PYTHONPATH": os.pathsep.join(entries)}
