"""The tutorial's files are built from its code blocks, and its commands print what it shows."""

import re
import shlex

import yaml

from tests.commands import isaforge
from tests.oracles import ROOT, tool


def add_to_description(path, text):
    old = yaml.load(path.read_text(), yaml.BaseLoader) if path.exists() else {}
    for key, value in yaml.load(text, yaml.BaseLoader).items():
        old[key] = old.get(key, {}) | value if isinstance(value, dict) else value
    path.write_text(yaml.safe_dump(old, sort_keys=False))


def test_tutorial(tmp_path, monkeypatch):
    tool("clang-19")
    monkeypatch.chdir(tmp_path)
    page, commands = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8"), 0
    for language, name, text in re.findall(r"^```(\w+) ?(\S*)\n(.*?)^```", page, re.M | re.S):
        if language == "yaml":
            add_to_description(tmp_path / name, text)
        elif language != "console":
            (tmp_path / name).write_text(text)
        for command, shown in re.findall(r"^\$ isaforge (.*)\n((?:[^$].*\n)*)", text, re.M):
            outcome = isaforge(*shlex.split(command))
            said = (outcome.out + outcome.err).strip()
            parts = [re.escape(part.strip("\n")) for part in shown.strip().split("...")]
            assert re.fullmatch(".*".join(parts), said, re.S), f"{command}\n{said}"
            assert outcome.status == int("error:" in shown), said
            commands += 1
    assert commands == page.count("\n$ ") > 0
    assert "sltu r0, r0, r1" in (tmp_path / "below.c").read_text()
