"""The releases that tenfold is tested with, of each library that imports TensorFlow's private names.

Another release may ask for other names. `pyproject.toml` and the stand-in repeat the ranges of those that they require.
"""

from __future__ import annotations

import functools
import traceback
from typing import NamedTuple


class Library(NamedTuple):
    title: str
    distribution: str
    tested: str

    def installed(self) -> str | None:
        return _version_of(self.distribution)

    def is_untested(self) -> bool:
        """Whether it is installed, in a version outside the range."""
        from packaging.specifiers import SpecifierSet

        version = self.installed()
        return version is not None and not SpecifierSet(self.tested).contains(version, prereleases=True)


# By the name that is imported.
LIBRARIES = {
    "keras": Library("Keras", "keras", ">=3.16,<3.17"),
    "tf_keras": Library("Keras 2", "tf_keras", ">=2.22,<2.23"),
    "tensorflow_probability": Library("Probability", "tensorflow-probability", ">=0.25,<0.26"),
    "pennylane": Library("PennyLane", "pennylane", ">=0.45.1,<0.46"),
    "sonnet": Library("Sonnet", "dm-sonnet", ">=2.0.2,<2.1"),
    "spektral": Library("Spektral", "spektral", ">=1.3.1,<1.4"),
    "tensorboard": Library("TensorBoard", "tensorboard", ">=2.22,<2.23"),
    "tensorflow_hub": Library("Hub", "tensorflow-hub", ">=0.16.1,<0.17"),
    "tensorflow_recommenders": Library("Recommenders", "tensorflow-recommenders", ">=0.7.7,<0.8"),
    "transformers": Library("transformers", "transformers", ">=4.57.6,<4.58"),
}


def advice_to_asker() -> str:
    """What to add to the error for a missing name, if the code that asks for it is a library of an untested version."""
    packages = (str(frame.f_globals.get("__name__")).partition(".")[0] for frame, _ in traceback.walk_stack(None))
    asker = next((package for package in packages if package not in ("tenfold", "importlib")), "")
    library = LIBRARIES.get(asker)
    if library is None or not library.is_untested():
        return ""
    return (
        f"\n\nIt is {library.distribution} {library.installed()} that asks for it, and tenfold is not tested with that "
        f'version. Run `pip install --no-deps "{library.distribution}{library.tested}"`.'
    )


@functools.cache
def _version_of(distribution: str) -> str | None:
    from tenfold._src.backends.plugins import version_of

    return version_of(distribution)
