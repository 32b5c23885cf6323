"""Asking an interpreter that has the real TensorFlow. This imports neither it nor tenfold."""

import os
import pickle
import subprocess
import tempfile
from pathlib import Path


def observed_by(python, module, *arguments):
    """What `python -m module --observe PATH arguments...` pickles to PATH."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "observed.pickle")
        environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parent), "TF_CPP_MIN_LOG_LEVEL": "3"}
        subprocess.run([python, "-m", module, "--observe", path, *arguments], env=environment, check=True)
        return pickle.loads(path.read_bytes())
