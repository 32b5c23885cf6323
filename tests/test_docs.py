"""The manual's complete programs run, and its links lead somewhere."""

import re

import pytest
from processes import ROOT, output_of, run_program

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]
TEXTS = {page.relative_to(ROOT).as_posix(): page.read_text(encoding="utf-8") for page in PAGES}
PROGRAMS = {
    f"{name}:{number}": code
    for name, text in TEXTS.items()
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", text, re.DOTALL))
    if code.startswith("import ")
}


def prose_of(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def anchors_of(page):
    """The names that GitHub gives to a page's headings."""
    headings = re.findall(r"^#+ (.*)$", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    """The file and the anchor of each link within the project."""
    links = [link.partition("#") for link in re.findall(r"\]\((.*?)\)", prose_of(page)) if "://" not in link]
    return [((page.parent / path).resolve() if path else page, anchor) for path, _, anchor in links]


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_in_the_manual_runs_in_strict_mode(name, tmp_path):
    (tmp_path / "program.py").write_text(PROGRAMS[name])
    output_of(run_program("program.py", cwd=tmp_path, TENFOLD_STRICT="1"))


@pytest.mark.parametrize("name", TEXTS)
def test_each_link_leads_to_a_file_and_a_heading(name):
    broken = [
        f"{target}#{anchor}"
        for target, anchor in links_of(ROOT / name)
        if not target.exists() or (anchor and anchor not in anchors_of(target))
    ]
    assert broken == []


def test_each_page_is_listed_in_an_index():
    listed = {target for index in ("README.md", "docs/reference/README.md") for target, _ in links_of(ROOT / index)}
    assert {page.resolve() for page in (ROOT / "docs").rglob("*.md")} - listed == set()
