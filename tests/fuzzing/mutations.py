"""Seeded damage to bytes and to trees of JSON."""

import copy

from tenfold._src.wire.varints import varint

NUMBERS = [0, 1, -1, 2, 7, 64, 65, 255, 2**16, 2**31 - 1, 2**31, 2**32, 2**40, 2**62, 2**63 - 1, 2**63, -(2**63)]
TOKENS = [b'"', b",", b"\n", b"\r", b"\0", b"\xff\xfe", b"\xef\xbb\xbf", b"1e999", b"0x", b"9" * 5000, b"[" * 5000]
VALUES = [*NUMBERS, 10**30, None, True, 0.5, "", "..", "/", "string", "variant", [], [[]], [None], {}, {"list": []}]


def _number(rng):
    return rng.choice(NUMBERS) % 2**64


def mutated(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 1, 2, 4])):
        at, size = rng.randrange(len(data) + 1), rng.choice([1, 2, 4, 8])
        match rng.randrange(8):
            case 0:
                del data[at:]
            case 1:
                del data[at : at + size]
            case 2 | 3:
                data[at : at + 1] = [byte ^ 1 << rng.randrange(8) for byte in data[at : at + 1]]
            case 4:
                data[at : at + size] = _number(rng).to_bytes(8, "little")[:size]
            case 5:
                data[at : at + 1] = varint(_number(rng))
            case 6:
                data[at:at] = rng.choice(TOKENS)
            case 7:
                data[at:at] = data[rng.randrange(at + 1) : at]
    return bytes(data)


def mutated_message(message, rng):
    """A protocol buffer that still parses, in which a number is extreme or a list has gained or lost an item."""
    message = copy.deepcopy(message)
    owners, places = [message], []
    for owner in owners:
        for field, value in owner.ListFields():
            is_list = hasattr(value, "extend")
            if is_list or isinstance(value, int):
                places.append((owner, field.name, value))
            if field.message_type:
                owners += value if is_list else value.values() if hasattr(value, "values") else [value]
    for owner, name, value in rng.sample(places, min(len(places), rng.choice([1, 1, 2]))):
        try:
            if isinstance(value, int):
                setattr(owner, name, rng.choice(NUMBERS))
            elif isinstance(value[0], int) and rng.random() < 0.7:
                value[rng.choice([0, -1])] = rng.choice(NUMBERS)
            else:
                value.pop() if rng.random() < 0.5 else value.extend([value[0]] * rng.choice([1, 70]))
        except (ValueError, TypeError, OverflowError):  # The field cannot hold that number.
            pass
    return message.SerializeToString()


def mutated_tree(tree, rng):
    """JSON in which a value is replaced, removed, repeated or taken from elsewhere in the tree."""
    tree = copy.deepcopy(tree)
    owners, places = [tree], []
    for owner in owners:
        for key in list(owner) if isinstance(owner, dict) else range(len(owner)):
            places.append((owner, key))
            if isinstance(owner[key], list | dict):
                owners.append(owner[key])
    (owner, key), (other, other_key) = rng.choice(places), rng.choice(places)
    match rng.randrange(6):
        case 0:
            del owner[key]
        case 1:
            owner[key] = copy.deepcopy(other[other_key])
        case 2 if isinstance(owner, list):
            owner.append(owner[key])
        case 3 | 4 if type(owner[key]) is int:
            owner[key] = rng.choice([*NUMBERS, owner[key] + 1, owner[key] - 1])
        case _:
            owner[key] = rng.choice(VALUES)
    return tree
