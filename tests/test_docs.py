"""The manual's complete programs run."""

import re

import pytest
from processes import ROOT, output_of, run_program

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
PROGRAMS = {
    f"{page.relative_to(ROOT)}:{number}": code
    for page in PAGES
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
    if code.startswith("import ")
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_in_the_manual_runs_in_strict_mode(name, tmp_path):
    (tmp_path / "program.py").write_text(PROGRAMS[name])
    output_of(run_program("program.py", cwd=tmp_path, TENFOLD_STRICT="1"))
