import argparse
import json
import random
import re
import subprocess
import sys

import pytest

from backend.cli.commands import schema, targets
from isa.description.loader import load_rules
from isa.description.targets import find_target, load_target, shipped_targets
from isa.source import InputError
from tests.isa.descriptions import ARM, GCN, HEXAGON, MAC, MSP430, SMALL, errors, load, named
from tests.oracles import ROOT

WIDE_LOOPS = """for i in range(50):
        u = rs1
        for j in range(50):
          u = u ^ ((rs2 + i * 50 + j) * rs1 - (rs1 + i * 50 + j) * rs2 | rs2 & i * 50 + j + 9)
        t = t + u"""

RV = "format: 1\nextends: rv32im\n"
CONTRACT = """\
format: 1
extends: rv32im            # a shipped name or a path relative to this file, or a list of them
remove: [div, divu]

forms:
  Branch:
    operands: {rs1: gpr, rs2: gpr, to: branch13}
    asm: $name $rs1, $rs2, $to
    bits: to[12] to[10:5] rs2 rs1 f3 to[4:1] to[11] 1100011

instructions:
  blt: {form: Branch, f3: 100, does: pc = to if signed(rs1) < signed(rs2) else next}
  mac:                     # or whole, with no form
    operands: {rd: gpr, rs1: gpr, rs2: gpr}
    asm: mac $rd, $rs1, $rs2
    bits: 0000000 rs2 rs1 000 rd 0001011
    does: rd = rd + rs1 * rs2

combines:
  absorb: a | (a & b) => a

peepholes:
  merge-addi:
    match: |
      addi $a, $b, $i
      addi $c, $a, $j
    if: dead(a) or a is c
    replace: |
      addi $c, $b, ${i + j}
"""


def alias_words(target):
    return {alias.template.split()[0] for alias in target.aliases}


def test_the_contract_example_loads():
    target = load(CONTRACT)
    names = [instr.name for instr in target.instructions]
    assert "div" not in names and "rem" in names and names.count("blt") == 1
    mac = named(target, "mac")
    assert (mac.defs, mac.tied, mac.uses, mac.where.line) == ([0], [0], [1, 2], 13)
    assert named(target, "blt").where.file == "test.yaml"
    assert target.combines[0].text == {"rule": "a | (a & b) => a"}
    rule = target.peepholes[0]
    assert rule.text["replace"] == "addi $c, $b, ${i + j}"
    assert (rule.places["match"].line, rule.places["match"].column) == (25, 7)


def test_remove_drops_the_aliases_and_rules_that_name_an_instruction(tmp_path):
    (tmp_path / "base.yaml").write_text(
        RV + "aliases: {flip $r: 'not $r, $r'}\n"
        "combines: {low: 'min(a, a) or xor => a'}\n"
        "peepholes:\n"
        "  direct: {match: 'xori $a, $a, 0', replace: ''}\n"
        "  by-alias: {match: 'flip $a', replace: 'flip $a'}\n"
        "  family: {match: '$op $a, $a, 0', replace: '', for: {op: ori xori}}\n"
        "  other: {match: 'ori $xori, $xori, 0', replace: ''}\n"
    )
    target = load("extends: base.yaml\nremove: xori xor", tmp_path / "t.yaml")
    assert not {"not", "flip"} & alias_words(target) and "neg" in alias_words(target)
    kept = {rule.name for rule in target.peepholes + target.combines}
    assert kept & {"direct", "by-alias", "family", "other", "low"} == {"other", "low"}


def test_remove_keeps_the_other_choices_of_an_alias_and_takes_aliases_by_name():
    target = load(RV + "remove: lui mv")
    assert next(a for a in target.aliases if a.template[:3] == "li ").choices == [
        "addi $rd, zero, $x"
    ]
    assert not {"la", "mv"} & alias_words(target)


def test_a_shared_base_is_applied_once_and_own_rules_come_first(tmp_path):
    (tmp_path / "a.yaml").write_text(RV + "remove: mul\ncombines: {a: x => x, b: x => x}")
    text = "extends: [a.yaml, rv32im_zbb]\ncombines: {c: y => y, b: y => y}\nabi: {stack_align: 4}"
    target = load(text, tmp_path / "t.yaml")
    names = {instr.name for instr in target.instructions}
    assert "clz" in names and "mul" not in names
    own = [(rule.name, rule.text["rule"]) for rule in target.combines if len(rule.name) == 1]
    assert own == [("c", "y => y"), ("b", "y => y"), ("a", "x => x")]
    assert (target.abi.stack_align, target.abi.stack.name) == (4, "sp")


@pytest.mark.parametrize(
    ("text", "triple"),
    [
        ("extends: toy", "riscv32"),
        ("extends: toy\nendian: big", "armeb-none-eabi"),
        ("extends: toy16", "msp430"),
        ("extends: toy16\nendian: big", "msp430"),
        ("extends: rv64im", "riscv64"),
        ("extends: own.yaml", "armv7-none-eabi"),
        ("extends: own.yaml\nendian: big", "armeb-none-eabi"),
    ],
)
def test_the_triple_follows_word_and_endianness(tmp_path, text, triple):
    (tmp_path / "own.yaml").write_text("extends: toy\nc: {triple: armv7-none-eabi}")
    assert load(text, tmp_path / "t.yaml").c_triple == triple


def test_a_name_that_the_bits_leave_open_is_a_field_even_if_it_is_a_key():
    target = load(
        SMALL + "forms: {F: {bits: latency when 0}}\n"
        "instructions: {op: {form: F, latency: 0000011, when: 00000001}}"
    )
    assert (target.instructions[0].pattern.match, target.instructions[0].latency) == (0x602, 1)


def test_a_half_written_target_loads():
    target = load(SMALL + "instructions: {on: {operands: {a: gpr}, asm: $name $$$a, bits: 0000 a}}")
    instr = target.instructions[0]
    assert instr.syntax == ["on $", 0] and instr.side_effects and not instr.described
    assert target.abi is None


def test_operators_and_symbols_follow_from_ranges():
    def takes(target, name):
        kinds = named(load_target(target), name).operands[-1].kinds
        return [([operator.name for operator in k.operators], k.symbolic) for k in kinds]

    assert takes("rv32im", "addi") == [(["lo", "pcrel_lo"], False)]
    assert takes("rv32im", "lui") == [(["hi", "pcrel_hi"], False)]
    assert takes("rv32im", "slli") == takes("rv32im", "jal") == [([], False)]
    assert takes("toy16", "mov") == [([], False), ([], False), ([], True)]


def test_pairs_and_subsets_share_their_registers():
    target = load(
        "registers:\n  gpr: r0..r7\n  top: {names: r4..r7, codes: 0}\n  odd: r1 r3\n"
        "  pair: {pairs: r0..r3, names: 'r$high:$low'}"
    )
    gpr, top, odd, pair = target.classes
    assert list(top.codes.items()) == [(4, 0), (5, 1), (6, 2), (7, 3)]
    assert (odd.codes, top.within, gpr.within) == ({1: 1, 3: 3}, 0b11, 0b1)
    found = [(r.name, r.bits, r.units, pair.codes[r.index]) for r in pair.registers]
    assert found == [("r1:0", 64, [0, 1], 0), ("r3:2", 64, [2, 3], 2)]


def entry(text):
    return f"{RV}instructions:\n  x:\n    form: R\n    f7: 0000000\n    f3: 000\n    {text}\n"


BOMB = "a: &a [x, x, x, x, x, x, x, x]\n" + "".join(
    f"{b}: &{b} [{', '.join(['*' + a] * 8)}]\n"
    for a, b in zip("abcdefghij", "bcdefghijk", strict=True)
)
MISTAKES = [
    ("", 1, "the file is empty"),
    ("int main(void) { return 0; }", 1, "not a target file"),
    ("format: 2\nnew: 1", 1, "reads format 1"),
    ("format: 1\nextend: toy", 2, "did you mean 'extends'?"),
    ("extends: rv32imm", 1, "did you mean 'rv32im'?"),
    ("word: 65", 1, "from 4 to 64"),
    ("word: 32\nword: 16", 2, "duplicate key 'word'; it is also on line 1"),
    ("registers:\n\tgpr: r0", 2, "a tab indents"),
    ("```yaml\nword: 16\n```", 1, "Markdown fence"),
    ("comment: #", 1, "put them in quotes"),
    ("a: 1\n---\nb: 2", 2, "second YAML document"),
    ("registers: {gpr: r0..r99999999999}", 1, "limit of 4096 registers"),
    ("registers: {gpr: {names: r0..r3, hardwired: {r00: 0}}}", 1, "did you mean 'r0'?"),
    ("registers: {gpr: {name: r0}}", 1, "did you mean 'names'?"),
    ("a: " + "[" * 50 + "]" * 50, 1, "nested deeper"),
    (BOMB, 6, "aliases expanded"),
    ("a: &a [*a]", 1, "no anchor"),
    (RV + "remove: [mull]", 3, "did you mean 'mul'?"),
    (RV + "abi: {link: rra}", 3, "did you mean 'ra'?"),
    (RV + "memory: {size: 8G}", 3, "32-bit address space"),
    (RV + "c: {flags: -fplugin=x}", 3, "name no file"),
    (RV + "c: {flags: -o out}", 3, "name no file"),
    (
        "operands: {t0: {signed: 3}" + "".join(f", t{i + 1}: t{i}" for i in range(30)) + "}",
        1,
        "deeply",
    ),
    (RV + "operands: {a: b, b: a}", 3, "defined by itself"),
    (RV + "operands: {a: {signed: 32, value: field}}", 3, "at most 65536"),
    (RV + "operands: {a: {range: 0..40, bits: 5}}", 3, "does not fit 5 bits"),
    (RV + "forms: {A: {form: B}, B: {form: A}}", 3, "builds on itself"),
    (RV + "instructions:\n  x: {form: Lod}", 4, "did you mean 'Load'?"),
    (RV + "instructions:\n  x: {form: Load}", 4, "no operand or field 'f3'"),
    (RV + "instructions:\n  x: {form: Load, f3: 00}", 4, "31 bits"),
    (RV + "instructions:\n  x: {form: Load, f3: 0b101}", 4, "given in binary"),
    (RV + "instructions:\n  x: {form: Load, f3: 2}", 4, "given in binary"),
    (RV + "instructions:\n  x: {form: Load, f3: f3}", 4, "defined by itself"),
    (RV + "instructions:\n  x: {form: Load, f3: 010, does: rd = mem32[rs1]}", 4, "needs quotes"),
    (RV + "instructions:\n  x: {form: I, f3: 010, does: rd = max(rs1, imm)}", 4, "needs quotes"),
    (RV + "instructions:\n  x: {form: I, f3:010}", 4, "space after the colon"),
    (entry("asm: $rd = #$rs1"), 8, "starts a YAML comment"),
    (entry("asm: x $rd, #1"), 8, "starts a YAML comment"),
    (entry("asm: trap #0"), 8, "starts a YAML comment"),
    (entry("asm: x $rd #%lo($rs1)"), 8, "starts a YAML comment"),
    (entry("asm: [$rd]"), 8, "put it in quotes"),
    (entry("asm: [$rd] = x"), 8, "needs quotes"),
    (entry("asm: %x $rd"), 8, "needs quotes"),
    (entry("asm: x $rd, $rs"), 8, "did you mean 'rs"),
    (entry("asm: x $ 1"), 8, "write $$"),
    (entry("operands: {rd: grp}"), 8, "did you mean 'gpr'?"),
    (entry("dose: rd = rs1"), 8, "did you mean 'does'?"),
    (entry("does: if rs1: rd = 1"), 8, "needs quotes"),
    (entry("does: rdd = rs1"), 8, "'rdd' is assigned but never used; did you mean 'rd'?"),
    (entry("does: |\n      rd = 1\n      pc = nxt"), 10, "did you mean 'next'?"),
    (entry("does: rd == rs1"), 8, "assign it with ="),
    (entry("does: rd = __import__('os')"), 8, "not in the expression language"),
    (entry("does: rd = 1 + getchar()"), 8, "must be a whole statement"),
    (entry("does: |\n      if rs1: t = 1\n      rd = t"), 10, "on every path"),
    (entry("does: 'for i in range(1 << 90): pass'"), 8, "limit of 4096 statements"),
    (entry(f"does: |\n      t = rs1\n      {WIDE_LOOPS}\n      rd = t"), 9, "limit of 20000"),
    (entry("does: |\n      t = rs1\n      for i in range(999): t = t - rs2"), 9, "nested deeper"),
    (
        entry("does: rd = " + "f(" * 60 + "sext(rs1)" + ")" * 60) + "functions: {f(x): x * x}",
        8,
        "limit",
    ),
    (entry("budgets: {bus: gpr}"), 8, "not in `limits`"),
    (entry("variants: nothing"), 8, "no table 'nothing'"),
    (RV + "instructions:\n  x: {form: I, f3: 000, does: imm = 1}", 4, "cannot be written"),
    (RV + "peepholes:\n  x: {match: nop}", 4, "'replace' is missing"),
]


@pytest.mark.parametrize(("text", "line", "message"), MISTAKES, ids=[m[2] for m in MISTAKES])
def test_a_mistake_is_located_and_explained(text, line, message):
    found = errors(text)
    assert any(at == line and message in said for at, said in found), found


def test_every_mistake_is_reported_once():
    text = RV + "forms: {F: {form: I, f3: 000, does: rd = rs3}}\ninstructions:\n"
    text += "  a: {form: F}\n  b: {form: F}\n  c: {form: G}\n"
    assert [line for line, _ in errors(text)] == [3, 7]


def test_a_cycle_of_extends_names_its_files(tmp_path):
    (tmp_path / "a.yaml").write_text("extends: b.yaml")
    (tmp_path / "b.yaml").write_text("extends: ./a.yaml")
    with pytest.raises(InputError, match="a.yaml extends b.yaml extends a.yaml"):
        load_target(str(tmp_path / "a.yaml"))


def test_a_file_saved_on_windows_is_the_same_target(tmp_path):
    clean = load_target("toy")
    with open(find_target("toy")) as file:
        (tmp_path / "t.yaml").write_text(file.read(), encoding="utf-8-sig", newline="\r\n")
    assert load_target(str(tmp_path / "t.yaml")).digest == clean.digest


def test_no_break_spaces_are_spaces():
    assert named(load(MAC.replace(" ", "\xa0")), "mac").syntax[:2] == ["mac ", 0]


def test_a_warm_load_is_light_and_sees_a_changed_base(tmp_path, monkeypatch):
    monkeypatch.setenv("ISAFORGE_CACHE", str(tmp_path / "cache"))
    (tmp_path / "base.yaml").write_text(MAC)
    (tmp_path / "t.yaml").write_text("extends: base.yaml")
    script = (
        "import sys; from isa import cache; from isa.description import targets\n"
        "cache.build_id = lambda: 'fixed'\n"
        f"print(targets.load_target({str(tmp_path / 't.yaml')!r}).instructions[-1].name,"
        " *sorted({'yaml', 'pydantic', 'ast'} & sys.modules.keys()))"
    )

    def run():
        return subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).split()

    assert run() == ["mac", "ast", "pydantic", "yaml"]
    assert run() == ["mac"]
    (tmp_path / "base.yaml").write_text(MAC.replace("mac", "madd"))
    assert run()[0] == "madd"


def test_a_rule_library_keeps_its_places(tmp_path):
    path = tmp_path / "rules.yaml"
    path.write_text(
        "expansions:\n  neg:\n    rule: -a => ~a + K\n    let: {K: 1}\n    widths: [8, 16]"
    )
    (rule,) = load_rules(str(path))["expansions"]
    assert (rule.text["widths"].split(), rule.tables) == (["8", "16"], {"let": {"K": "1"}})
    assert (rule.where.line, rule.places["let.K"].line) == (2, 4)


def mutate(text, rng):
    tokens = re.findall(r"\w+|\s+|.", text)
    strange = [
        "0",
        "-1",
        "99999999999",
        "''",
        "[]",
        "{}",
        "$",
        "..",
        "é",
        "\0",
        "~",
        "|",
        "pc",
        ":",
    ]
    for _ in range(rng.randint(1, 2)):
        spots = [i for i, token in enumerate(tokens) if not token.isspace()]
        at = rng.choice([i for i in spots if tokens[i].isalnum()] if rng.random() < 0.8 else spots)
        tokens[at] = rng.choice(["", rng.choice(strange), *rng.choices(tokens, k=3)])
    return "".join(tokens)


@pytest.mark.parametrize("seed", range(5))
def test_a_mutated_file_loads_or_gets_a_located_error(seed):
    rng = random.Random(seed)
    with open(find_target("toy16")) as file:
        text = [ARM.replace("unsigned: 12", "unsigned: 4"), GCN, HEXAGON, MSP430, file.read()][seed]
    refused = 0
    for _ in range(100):
        try:
            load(mutate(text, rng))
        except InputError as failure:
            refused += 1
            assert all(found.where.line for found in failure.diagnostics), failure
    assert 30 < refused < 100


def test_only_a_file_s_own_instructions_can_be_weak():
    assert errors("format: 1\nextends: toy\nweak: add") == [
        (3, "this file has no instruction 'add'")
    ]


def test_a_weak_instruction_gives_way_only_when_inherited(tmp_path):
    base = (
        SMALL
        + """operands: {small: {unsigned: 4}}
weak: b
instructions:
  a: {bits: 00000000}
  b: {operands: {x: small}, bits: 0001 x}
"""
    )
    (tmp_path / "base.yaml").write_text(base)

    def left(text):
        target = load(f"format: 1\nextends: base.yaml\n{text}", tmp_path / "t.yaml")
        return [instr.name for instr in target.instructions]

    assert left("instructions: {c: {bits: 00100000}}") == ["a", "b", "c"]
    assert left("instructions: {c: {bits: 00010000}}") == ["a", "c"]
    assert left("operands: {small: {unsigned: 5}}") == ["a"]
    assert left("instructions: {b: {bits: 00010000}, c: {bits: 00010000}}") == ["a", "b", "c"]
    assert errors(base.replace("unsigned: 4", "unsigned: 5"))[0][0] == 7


def test_the_schema_describes_every_key(capsys):
    assert schema.main(argparse.Namespace()) == 0
    printed = json.loads(capsys.readouterr().out)
    assert {"extends", "instructions", "peepholes"} <= printed["properties"].keys()
    assert printed["$defs"]["ShapeSpec"]["additionalProperties"]
    manual = "".join(
        (ROOT / "docs" / page).read_text()
        for page in ("target-file.md", "checking.md", "lanes.md", "kernels.md")
    )
    for model in [printed, *printed["$defs"].values()]:
        for key, described in model["properties"].items():
            assert described["description"] and re.search(rf"`{key}\b|\b{key}:", manual), key


def test_targets_lists_each_shipped_target_with_a_summary(capsys):
    assert targets.main(argparse.Namespace(paths=False)) == 0
    rows = [line.split(maxsplit=1) for line in capsys.readouterr().out.splitlines()]
    assert [name for name, _ in rows] == shipped_targets()
    assert dict(rows)["toy16"] == "A typical home-made CPU"
