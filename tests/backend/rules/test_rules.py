"""Reading rules, and `check`'s verdicts on them."""

import argparse
import re

import pytest

from backend.cli.commands import check
from backend.proofs import rules as proofs
from backend.rules import instances, instantiate
from isa.description.targets import load_target
from isa.source import InputError
from tests.backend.opt.combine_cases import rule


def extension(tmp_path, text):
    path = tmp_path / "mine.yaml"
    path.write_text(f"format: 1\nextends: rv32im\n{text}\n")
    return str(path)


def run_check(path):
    return check.main(argparse.Namespace(**vars(_defaults()), target=path))


def _defaults():
    parser = argparse.ArgumentParser()
    check.configure(parser)
    return parser.parse_args([])


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("a ^ a", "xor8(a, a)"),
        ("0 + a", "add8(a, 0)"),
        ("a - 1", "add8(a, -1)"),
        ("a > b", "ult1(b, a)"),
        ("zext(a == b) == 0", "eq1(zext8(eq1(a, b)), 0)"),
        ("1 if p else 0", "select8(p, 1, 0)"),
    ],
)
def test_the_left_side_stays_as_written(text, left):
    assert repr(instantiate(rule("r", f"{text} => 0"), 8)[0].lhs) == left


def test_the_left_side_gives_each_variable_its_width():
    found = instantiate(rule("r", "zext(a & C1) + b if p else b => b"), 32)
    widths = [{leaf.name: leaf.width for leaf in one.leaves} for one in found]
    assert widths == [{"p": 1, "a": n, "C1": n, "b": 32} for n in (1, 8, 16)]


def test_a_rule_skips_the_widths_at_which_it_cannot_be_written():
    assert [one.width for one in instances(rule("r", "a & 0xffff => a"))] == [16, 32, 64, 128]
    assert instances(rule("r", "bswap(a) => a"))[0].width == 8
    assert [one.width for one in instances(rule("r", "-a => a", if_="width < 9"))] == [1, 8]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("r: a + b", r"4:6: .*`left => right`"),
        ("r: a + b => c", r"4:15: .*unknown name 'c'"),
        ("r: a + => a", r"4:\d+: .*invalid syntax"),
        ("r: a => a + 0", "must be an operation"),
        ("r: mem32[a] => a", "memory cannot be read"),
        ("r: {rule: a + a => a, widths: 0}", "`widths` lists numbers"),
        ("r: {rule: a + a => a, survivors: few}", "`survivors` is a count"),
        ("r: {rule: a + a => a, let: {a: 1}}", "needs a new name"),
        (f"r: {' + '.join('a' * 40)} => a", "limit of 64"),
    ],
)
def test_mistakes_are_located(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        proofs.proved_rules(load_target(extension(tmp_path, f"combines:\n  {text}")))


@pytest.mark.parametrize(
    "text",
    [
        "combines:\n  wrong: a | (a ^ b) => a",
        "combines:\n  wrong: signed(a) >> 31 => -(a >> 31)",  # right at 32 bits only
        "expansions:\n  wrong: abs(a) => a ^ (signed(a) >> width - 1)",
        "patterns:\n  wrong: a + b * 2 => add $out, $a, $b",
    ],
)
def test_a_wrong_rule_is_refuted_and_never_compiles(tmp_path, text):
    path = extension(tmp_path, text)
    refuted = r"mine.yaml:4:3: error: \w+ 'wrong' is refuted .* counterexample: a = 0x"
    with pytest.raises(InputError, match=refuted):
        proofs.proved_rules(load_target(path))
    with pytest.raises(InputError, match=refuted):
        run_check(path)


def test_check_gives_each_own_rule_its_verdict(tmp_path, capsys):
    text = """combines:
  absorb: a | (a & b) => a
  twice: {rule: "fmul(a, 0x4000) => fadd(a, a)", widths: 16}
  rest: {rule: a - b * (a // b) => a % b, widths: [4, 32]}
  never: {rule: a + C1 => a, if: C1 < 4 and C1 > 8, widths: [8, 32]}"""
    assert run_check(extension(tmp_path, text)) == 0
    output = capsys.readouterr()
    assert re.search(r"^proved +combine absorb\nproved +combine twice", output.out, re.M)
    assert "undecided  combine rest (at width 32; else proved)" in output.out
    assert re.search(r"'rest' is undecided.*`assumed: true`.*`widths: \[4\]`", output.err)
    assert "warning: combine 'never' never applies" in output.err
