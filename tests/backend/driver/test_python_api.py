"""The public names exist, and the manual's example of them runs."""

import re

import pytest

import backend
import isa
import regalloc
from tests.oracles import ROOT


@pytest.mark.parametrize("package", [isa, backend, regalloc])
def test_every_public_name_resolves(package):
    assert all(getattr(package, name) is not None for name in package.__all__)
    assert not hasattr(package, "no_such_name")


def test_the_manuals_example_runs(monkeypatch, capfd):
    page = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
    monkeypatch.chdir(ROOT)
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    assert capfd.readouterr().out.startswith("Hello")
