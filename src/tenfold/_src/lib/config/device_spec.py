"""`DeviceSpec`: the parts of a device's name."""

from __future__ import annotations

import re
from typing import Any, Self

_FIELDS = ("job", "replica", "task", "device_type", "device_index")
_PART = re.compile(
    r"|job:(?P<job>[\w.*-]+)|replica:(?P<replica>\d+|\*)|task:(?P<task>\d+|\*)"
    r"|(?:device:(?=\w)|(?=(?i:cpu|gpu|tpu)\b))(?P<device_type>\w+)(?::(?P<device_index>\d+|\*))?"
)


def _number(value: Any) -> int | None:
    return None if value is None or value == "*" else int(value)


class DeviceSpec:
    """A device's name, of which any part may be left open. It cannot be changed."""

    __slots__ = ("_parts",)

    def __init__(
        self,
        job: str | None = None,
        replica: int | None = None,
        task: int | None = None,
        device_type: str | None = None,
        device_index: int | None = None,
    ) -> None:
        kind = device_type.upper() if device_type in ("cpu", "gpu", "tpu") else device_type
        self._parts = (None if job is None else str(job), _number(replica), _number(task), kind, _number(device_index))

    job = property(lambda self: self._parts[0])
    replica = property(lambda self: self._parts[1])
    task = property(lambda self: self._parts[2])
    device_type = property(lambda self: self._parts[3])
    device_index = property(lambda self: self._parts[4])

    @classmethod
    def from_string(cls, spec: str) -> Self:
        """The spec for a name such as `"/job:worker/task:1/device:GPU:0"` or `"cpu:1"`."""
        fields: dict[str, Any] = {}
        for part in (spec or "").split("/"):
            match = _PART.fullmatch(part)
            if match is None or (match["device_type"] and "device_type" in fields):
                raise ValueError(
                    f"{spec!r} is not the name of a device: {part!r} should be like 'CPU:0' or 'device:GPU:1', "
                    "and there can be only one such part."
                )
            fields |= {name: value for name, value in match.groupdict().items() if value is not None}
        return cls(**fields)

    def parse_from_string(self, spec: str) -> Self:
        """As `from_string`."""
        return self.from_string(spec)

    def to_string(self) -> str:
        """The name, with the parts that are set."""
        job, replica, task, kind, index = self._parts
        device = None if kind is None else f"{kind}:{'*' if index is None else index}"
        parts = {"job": job, "replica": replica, "task": task, "device": device}
        return "".join(f"/{name}:{value}" for name, value in parts.items() if value is not None)

    def replace(self, **kwargs: Any) -> Self:
        """A copy with other values for the named parts."""
        fields: dict[str, Any] = dict(zip(_FIELDS, self._parts, strict=True))
        return type(self)(**fields | kwargs)

    def make_merged_spec(self, dev: DeviceSpec) -> Self:
        """A copy in which the parts that `dev` sets replace this one's."""
        return self.replace(**{name: part for name, part in zip(_FIELDS, dev._parts, strict=True) if part is not None})

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DeviceSpec) and self._parts == other._parts

    def __hash__(self) -> int:
        return hash(self._parts)

    def __repr__(self) -> str:
        parts = ", ".join(f"{name}={part}" for name, part in zip(_FIELDS, self._parts, strict=True))
        return f"<DeviceSpec({parts})>"
