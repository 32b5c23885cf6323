"""Rewrite the table in docs/reference/coverage.md from what `tenfold check` would say of each TensorFlow name."""

from collections.abc import Iterator
from pathlib import Path

from tenfold._compat.catalogue import namespaces, why_excluded
from tenfold._compat.coverage import gap_in

PAGE = Path(__file__).parents[1] / "docs/reference/coverage.md"
MARK = "<!-- `make coverage` writes the rest of this page. -->"


def lines() -> Iterator[str]:
    rows, present, wanted = [], 0, 0
    for path, namespace in namespaces().items():
        members = [name for name in sorted(namespace.names) if f"{path}.{name}" not in namespaces()]
        members = [name for name in members if not why_excluded(f"{path}.{name}")]
        missing = [f"`{name}`" for name in members if gap_in(f"{path}.{name}")]
        if members:
            rows.append(f"| `{path}` | {len(members) - len(missing)} of {len(members)} | {', '.join(missing)} |")
        present, wanted = present + len(members) - len(missing), wanted + len(members)
    yield f"tenfold has {present:,} of the {wanted:,} public names that are in scope, not counting Keras's."
    yield from ["", "| Namespace | Has | Lacks |", "| --- | --- | --- |", *rows]


if __name__ == "__main__":
    prose = PAGE.read_text(encoding="utf-8").partition(MARK)[0]
    PAGE.write_text("\n".join([prose + MARK, "", *lines(), ""]), encoding="utf-8")
