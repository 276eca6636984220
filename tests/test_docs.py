"""The manual's links lead somewhere, and the files that it names exist."""

import re

import pytest

from tests.oracles import ROOT

MANUAL = sorted((ROOT / "docs").rglob("*.md"))
PAGES = [*sorted(ROOT.glob("*.md")), *MANUAL]
FOLDERS = "isa|backend|regalloc|yaml_targets|tests|benchmarks|examples|docs|\\.ci"
# What the recipes tell their reader to make.
EXAMPLE = re.compile(r"NAME|idle")


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(encoding="utf-8"), flags=re.M | re.S)


def anchors(page):
    """As GitHub makes them from headings."""
    found = set()
    for heading in re.findall(r"^#+ (.*)", prose(page), re.M):
        slug = anchor = re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")
        repeats = 0
        while anchor in found:
            repeats += 1
            anchor = f"{slug}-{repeats}"
        found.add(anchor)
    return found


def links(page):
    for link in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        if "://" not in link:
            path, _, anchor = link.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_and_anchors_resolve(page):
    broken = [
        f"{path}#{anchor}"
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


@pytest.mark.parametrize("page", [it for it in PAGES if it.name != "CHANGELOG.md"], ids=name_of)
def test_the_files_that_a_page_names_exist(page):
    text = page.read_text(encoding="utf-8")
    paths = [it.rstrip(".") for it in re.findall(rf"(?<![\w/.-])(?:{FOLDERS})/[\w/.*-]*", text)]
    assert [it for it in paths if not EXAMPLE.search(it) and not any(ROOT.glob(it))] == []


def test_the_readme_lists_every_page():
    listed = {path for path, _ in links(ROOT / "README.md")}
    assert [name_of(page) for page in MANUAL if page not in listed] == []
