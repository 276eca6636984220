"""The verdicts that ship are complete, and a seeded sample of them is proved again."""

import random
import re

import pytest

from backend.proofs import claims
from backend.proofs import rules as proofs
from backend.proofs.rules import disagreement
from benchmarks import verdicts as script
from isa import load_target
from tests.commands import write
from tests.oracles import ROOT

DOCS = ROOT / "docs" / "rules.md"
SAMPLE = 4  # of each kind
SLOW = ("accumulate-long", "set-flags")  # left to benchmarks/verdicts.py


@pytest.fixture(scope="module")
def shipped():
    return proofs.shipped_claims()


def test_every_shipped_rule_is_proved_or_assumed_and_the_docs_list_the_assumed(shipped):
    verdicts = claims.shipped_verdicts()
    missing = [str(claim) for claim in shipped if claim.key not in verdicts]
    assert not missing, "run `python -m backend.proofs`"
    undecided = {claim.rule.name for claim in shipped if verdicts[claim.key]}
    assert undecided == {claim.rule.name for claim in shipped if claim.assumed}
    section = DOCS.read_text().partition("### Rules that are assumed")[2].partition("\n#")[0]
    assert set(re.findall(r"`([\w-]+)`", section)) == undecided


@pytest.mark.parametrize("kind", ["combine", "expansion", "pattern", "peephole"])
def test_a_sample_is_proved_again(shipped, kind):
    verdicts = claims.shipped_verdicts()
    proved = [claim for claim in shipped if claim.kind == kind and not claim.assumed]
    quick = [claim for claim in proved if claim.rule.name not in SLOW]
    # Any change to the verdicts draws another sample.
    for claim in random.Random(f"{kind} {sorted(verdicts.items())}").sample(quick, SAMPLE):
        assert not disagreement(claim, verdicts)


def test_a_false_verdict_is_found(shipped):
    hard = next(claim for claim in shipped if claim.rule.name == "urem-by-divide")
    assert "undecided at widths 16" in disagreement(hard, {hard.key: []}, 1000)


@pytest.mark.parametrize(("right", "status"), [("a", 0), ("b", 1)])
def test_the_script_trusts_no_stored_verdict(right, status, tmp_path, monkeypatch, capsys):
    text = f"format: 1\nextends: toy\ncombines:\n  mine: (a + b) - b => {right}\n"
    rules = proofs.Rules(load_target(str(write(tmp_path, "t.yaml", text))))
    [claim] = [claim for claim in rules.claims if claim.rule.name == "mine"]
    monkeypatch.setattr(proofs, "shipped_claims", lambda: [claim])
    monkeypatch.setattr(script, "shipped_verdicts", lambda: {claim.key: []})
    monkeypatch.setattr("sys.argv", ["verdicts.py"])
    assert script.main() == status
    assert f"{1 - status} of 1 verdicts confirmed" in capsys.readouterr().out
