"""The stand-in's build back end: Hatchling, once it is certain that no real TensorFlow would be replaced.

To pip the stand-in is another version of TensorFlow, and a wheel runs no code when it is installed. But pip builds with
the target environment's interpreter, before it removes anything, and keeps no wheel of a local folder or of a git
branch. It does keep that of a URL with a commit's hash, so only `--no-cache-dir` has such a one checked every time.
"""

import site
import sys
from importlib.metadata import distributions
from pathlib import Path


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    _check_environment()
    from hatchling import build

    return build.build_wheel(wheel_directory)


def _check_environment() -> None:
    # An isolated build has these folders taken off `sys.path`.
    folders = site.getsitepackages() + ([site.getusersitepackages()] if sys.prefix == sys.base_prefix else [])
    real = [
        f"TensorFlow {each.version}"
        for each in distributions(name="tensorflow", path=folders)
        if "+tenfold" not in each.version
    ]
    # `tensorflow-cpu`, `tf-nightly` and others install the same package under names of their own.
    real += [f"TensorFlow, in {folder}" for folder in folders if Path(folder, "tensorflow", "__init__.py").exists()]
    if real:
        sys.exit(
            f"The stand-in was not installed, because this environment has a real {real[0]}. Nothing was changed.\n"
            "Use `tenfold run`, which works beside it, or uninstall TensorFlow first."
        )
    # An installer that builds in an environment of its own, as uv does, hides the target. It has no tenfold either.
    if not any(True for _ in distributions(name="tenfold", path=folders)):
        sys.exit(
            f"The stand-in must be built by the environment that it is for, and {sys.prefix} has no tenfold.\n"
            "Install tenfold first. Then run `python -m pip install ./stand-in` with that environment's Python."
        )
