"""Damage to the models that TensorFlow wrote. Each is loaded and listed, and then its signatures are traced."""

import contextlib
import copy
import shutil
from pathlib import Path

from fuzzing.mutations import NUMBERS, mutated

import tenfold as tf
from tenfold._src.export import listing
from tenfold._src.wire.model_protos import SavedModel

MODELS = Path(__file__).parents[1] / "export/from_tensorflow"
TEXTS = ["", "..", "/", "^", ":", "x:99", "0", "-1", "9" * 30, "self", "__class__", "__dict__", "__call__", "_name"]
TEXTS += ["signatures", "_trackable_children", "While", "ReadFile", "Fill", "RestoreV2", "trackable_list_wrapper"]


def _places(message):
    """By the name of each field, the messages that have it."""
    owners, places = [message], {}
    for owner in owners:
        for field, value in owner.ListFields():
            places.setdefault(field.full_name, []).append((owner, field.name))
            if field.message_type:
                items = value if hasattr(value, "extend") else [value]
                items = [value[key] for key in sorted(value)] if hasattr(value, "keys") else items
                owners += [each for each in items if hasattr(each, "ListFields")]
    return places


def _like(value, other, rng):
    """A value of the same type: an extreme or a near one, or one from the same field of another message."""
    if isinstance(value, str | bytes):
        text = rng.choice(TEXTS)
        return rng.choice([other, other, text if isinstance(value, str) else text.encode()])
    return rng.choice([other, rng.choice(NUMBERS), value + 1, value - 1, rng.randrange(40)])


def _change(owner, name, other, rng):
    value = getattr(owner, name)
    if rng.random() < 0.15:
        owner.ClearField(name)
    elif hasattr(value, "keys"):
        key, source = rng.choice(sorted(value)), other[rng.choice(sorted(other))]
        if rng.random() < 0.4:
            del value[key]
        elif hasattr(source, "ListFields"):
            value[rng.choice([key, *TEXTS[:1], rng.choice(TEXTS)])].CopyFrom(copy.deepcopy(source))
        else:
            value[key] = _like(value[key], source, rng)
    elif hasattr(value, "extend"):
        at, source = rng.randrange(len(value)), copy.deepcopy(rng.choice(other))
        if rng.random() < 0.3:
            del value[at]
        elif hasattr(source, "ListFields") or rng.random() < 0.2:
            value.extend([source] * rng.choice([1, 70]))
        else:
            value[at] = _like(value[at], source, rng)
    elif hasattr(value, "ListFields"):
        value.CopyFrom(copy.deepcopy(other))
    else:
        setattr(owner, name, _like(value, other, rng))


def rewired(data, rng):
    """Every kind of field is as likely to change as any other, however rare it is in the file."""
    model = SavedModel.FromString(data)
    places = _places(model)
    for field in rng.sample(sorted(places), rng.choice([1, 2, 4])):
        (owner, name), (other, _) = rng.choice(places[field]), rng.choice(places[field])
        # The field may be unable to hold the value, or have been emptied.
        with contextlib.suppress(ValueError, TypeError, IndexError, OverflowError):
            _change(owner, name, getattr(other, name), rng)
    return model.SerializeToString(deterministic=True)


def tensorflow_model(folder):
    paths = sorted(shutil.copytree(MODELS, folder / "models").glob("*/saved_model.pb*"))
    files = {path: path.read_bytes() for path in paths}

    def case(rng):
        path = rng.choice(paths)
        damage = rewired if path.suffix == ".pb" and rng.random() < 0.9 else mutated
        path.write_bytes(damage(files[path], rng))
        try:
            model = tf.saved_model.load(path.parent, "serve")
        except ValueError as error:
            if isinstance(error, tf.errors.OpError) or "has the tags" not in str(error):
                raise
            return
        list(listing.describe(str(path.parent)))
        for key, signature in getattr(model, "signatures", {}).items():
            if key != "unsupported":
                signature.graph  # noqa: B018

    return case
