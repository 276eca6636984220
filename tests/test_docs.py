"""The manual's links lead somewhere, the files that it names exist, and its recipe works."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib

import pytest

from backend.driver.passes import pass_names
from tests.oracles import ROOT

MANUAL = sorted((ROOT / "docs").rglob("*.md"))
PAGES = [*sorted(ROOT.glob("*.md")), *MANUAL]
FOLDERS = "isa|backend|regalloc|yaml_targets|tests|benchmarks|examples|docs|\\.ci"
EXAMPLE = re.compile(r"NAME|/idle\b")  # what a recipe tells its reader to make
CONTRIBUTING = (ROOT / "CONTRIBUTING.md").read_text(encoding="utf-8")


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


@pytest.mark.parametrize("package", ["isa", "backend"])
def test_the_folder_tables_have_the_order_that_is_enforced(package):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    contracts = project["tool"]["importlinter"]["contracts"]
    [layers] = [it["layers"] for it in contracts if it.get("containers") == [package]]
    assert re.findall(rf"^\| `{package}/(\w+)", CONTRIBUTING, re.M) == layers[::-1]


def test_a_pass_is_added_in_three_files(tmp_path):
    recipe = CONTRIBUTING.split("## Adding a machine pass")[1].split("\n## ")[0]
    code, its_import, row, golden, *commands = re.findall(r"```\w+\n(.*?)```", recipe, re.S)
    paths = [tmp_path / it for it in re.findall(r"\*\*, in `(.*?)`", recipe)]
    for package in ("isa", "backend", "regalloc", "yaml_targets"):
        shutil.copytree(ROOT / package, tmp_path / package, ignore=shutil.ignore_patterns("*.so"))
    table = paths[1].read_text(encoding="utf-8")
    table = table.replace("from backend.codegen", its_import + "from backend.codegen", 1)
    table = re.sub(r'    Pass\("regalloc".*\n', lambda found: found[0] + row, table)
    paths[2].parent.mkdir(parents=True)
    for path, text in zip(paths, (code, table, golden), strict=True):
        path.write_text(text, encoding="utf-8")
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "ISAFORGE_CACHE": str(tmp_path / "c")}
    for command in "".join(commands).splitlines():
        words = [sys.executable, *command.split()[1:]]
        subprocess.run(words, cwd=tmp_path, env=environment, check=True)
    checks = re.findall(r"CHECK-NEXT: +(COPY.*)", paths[2].read_text(encoding="utf-8"))
    assert checks == ["COPY a0, a1"]
    assert json.loads((tmp_path / "stats.json").read_text(encoding="utf-8"))["idle.removed"] == 1


def test_the_table_of_passes_lists_only_passes():
    table = (ROOT / "docs/internals/architecture.md").read_text(encoding="utf-8")
    cells = re.findall(r"^\| (`.*?) \|", table.split("## Passes")[1].split("\n## ")[0], re.M)
    assert set(re.findall(r"`(\w+)`", "".join(cells))) <= set(pass_names())
    assert len(cells) > 10
