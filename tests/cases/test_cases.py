"""Whole programs that check their own results. Each must stage, unless a `may_fall_back.txt` beside it names it."""

from pathlib import Path

import pytest
from processes import run_program

PROGRAMS = sorted(Path(__file__).parent.glob("*/*.py"))


def may_fall_back(program):
    listing = program.with_name("may_fall_back.txt")
    return listing.exists() and program.stem in listing.read_text().split()


def with_marks(program):
    """Each program of Keras 2 or TensorFlow Probability takes seconds to import it and to trace its step."""
    is_slow = program.parent.name == "keras2" and not program.stem.startswith("reversible")
    is_slow |= program.stem.startswith("tfp_")
    return pytest.param(program, marks=[pytest.mark.slow] * is_slow)


@pytest.mark.parametrize(
    "program", list(map(with_marks, PROGRAMS)), ids=lambda program: f"{program.parent.name}/{program.stem}"
)
def test_program_passes_its_own_checks(program, tmp_path):
    strict = "0" if may_fall_back(program) else "1"
    process = run_program(program, cwd=tmp_path, TENFOLD_STRICT=strict, TMPDIR=str(tmp_path))
    assert process.returncode == 0, process.stderr
