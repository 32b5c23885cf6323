"""`PYTHONPATH=tests python -m v1.sessions.record`, on TensorFlow, writes `recorded.json`."""

import json

from v1.sessions import saving_programs, training_programs  # noqa: F401 (they add their programs)
from v1.sessions.programs import PROGRAMS, RECORDED, result_of

if __name__ == "__main__":
    import tensorflow.compat.v1

    lines = [f'"{name}": {json.dumps(result_of(name, tensorflow.compat.v1))}' for name in PROGRAMS]
    RECORDED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
