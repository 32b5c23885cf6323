"""Taking a `saved_model.pb` apart as the manual describes it, without tenfold's reader."""

import hashlib
import json
from pathlib import Path

from google.protobuf.internal import decoder, encoder

FIELD = encoder.TagBytes(10_000, 2)


def parts_of(folder):
    """tenfold's description, and the bytes that are for TensorFlow."""
    if Path(folder, "model.json").exists():
        return json.loads(Path(folder, "model.json").read_text()), None
    data = Path(folder, "saved_model.pb").read_bytes()
    assert data.startswith(FIELD)
    length, start = decoder._DecodeVarint(data, len(FIELD))
    return json.loads(data[start : start + length]), data[start + length :]


def rewrite(folder, change):
    """Changes the description as a writer would, with a checksum to match."""
    data, rest = parts_of(folder)
    change(data["model"])
    data["sha256"] = hashlib.sha256(json.dumps(data["model"], separators=(",", ":")).encode()).hexdigest()
    text = json.dumps(data).encode()
    if rest is None:
        Path(folder, "model.json").write_bytes(text)
    else:
        Path(folder, "saved_model.pb").write_bytes(FIELD + encoder._VarintBytes(len(text)) + text + rest)


def leave_only_tensorflows_part(folder):
    """tenfold then loads the model from the graphs that TensorFlow would run."""
    Path(folder, "saved_model.pb").write_bytes(parts_of(folder)[1])
