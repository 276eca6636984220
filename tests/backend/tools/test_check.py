"""Each lint finds the slip that it is for, and following the coverage table's advice works."""

import re

import pytest

from backend.tools.check import lint, trial
from isa.description.targets import load_target
from tests.commands import isaforge, write
from tests.oracles import import_keystone, tool

SMALL = """\
format: 1
word: 16
registers: {gpr: r0..r7, flag: {names: T, bits: 1}}
forms:
  Three: {operands: {d: gpr, a: gpr, b: gpr}, bits: op d a b 000}
instructions:
  add: {form: Three, op: 0000, does: d = a + b}
"""
ABI = "abi: {stack: r7, link: r6, arguments: r0 r1, results: r0, preserved: r4 r5}"
CUSTOM = "operands: {rd: gpr, rs1: gpr, rs2: gpr}, bits: 0000000 rs2 rs1 %s rd 0001011"


def findings(tmp_path, text, against=()):
    target = load_target(str(write(tmp_path, "mine.yaml", text + "\n")))
    return "\n".join(f"{one.severity}: {one.message}" for one in lint(target, list(against)))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("  sub: {form: Three, op: 0000, does: d = a - b}", "error: .*'sub' and 'add'.* overlap"),
        (
            "  inc: {operands: {d: gpr}, bits: 0000 d 000 001 000, does: d += 1}",
            "error: .*requires",
        ),
        ("  far: {operands: {n: {signed: 16}}, bits: 0000 000000000000 | n}", "warning: .*overlap"),
        ("  neg: {form: Three, op: 0001, asm: neg $d $a}", "error: .*not print its operand 'b'"),
        ("  neg: {operands: {d: gpr, a: gpr}, bits: 0001 d 000000000}", "not encode .* 'a'"),
        ("  li: {operands: {n: {signed: 9}}, bits: '00010000 n[7:0]'}", r"leave out n\[8\]"),
        ("  nop: {bits: 1111 ------------}", "warning: 'nop' has 12 unassigned bits"),
        (
            "  sub: {form: Three, op: 0001, asm: 'add $d, $a, $b', does: d = a - b}",
            "error: the syntax of 'sub' is ambiguous.* read as 'add'",
        ),
        ("  sub: {form: Three, op: 0001, asm: 'add $d, $a, $b'}", "error: .*always reads it"),
        ("  li: {operands: {n: {signed: 8}}, asm: 'li #$n', bits: 00010000 n}", "`comment` cuts"),
        (
            "  li: {operands: {n: {any: [gpr, {unsigned: 8}]}}, bits: 00010000 n}",
            "error: .* decodes as `li r",
        ),
        ("  dbl: {form: Three, op: 0001, does: d = a + a}", "warning: .*never uses .* 'b'"),
        ("aliases: {dbl $x: 'ad $x, $x, $x'}", "error: the alias .*did you mean 'add'"),
        ("aliases: {dbl $x: 'add $x, $x'}", "error: the alias .*expected ','"),
        ("aliases: {dbl $x: 'add $x, $x, $y'}", r"error: the alias .*no operand \$y"),
        ("aliases: {dbl $x: 'add $x, $x, T'}", "error: the alias .*class gpr"),
        (ABI.replace("r4 r5", "r0"), "error: .*r0 is in both `results` and `preserved`"),
        (ABI.replace("r0 r1", "r0 r7"), "error: .*r7 is in both `arguments` and `stack`"),
        (ABI.replace("r0 r1", "r0 r6"), "error: .*r6 is in both `arguments` and `link`"),
        (ABI.replace("r0 r1", "r0 r0"), "error: .*r0 is in `arguments` twice"),
        (ABI.replace("r0 r1", "r0 T"), "error: .*T is in `arguments`, but not 16 bits"),
        (ABI.replace("link", "frame: r3, link"), "error: .*r3 is the `frame`"),
        (ABI.replace("results: r0, ", ""), "error: the `abi` needs `results`"),
        ("memory: {output: 0x8000}", "warning: the device `output` lies within"),
    ],
)
def test_slips(tmp_path, text, expected):
    assert re.search(expected, findings(tmp_path, SMALL + text))


@pytest.mark.parametrize(
    "text",
    [
        "",
        "  dbl: {operands: {d: gpr}, bits: 0000 d 000 000 000, does: d = r0 + r0}",
        "  sub: {form: Three, op: 0001, does: d = a - b, requires: a is not b}\n"
        "  not: {operands: {d: gpr, a: gpr}, bits: 0001 d a a 000, does: d = ~a}",
        "  far: {form: Three, asm: 'add $d, $a, $b', bits: 1111 d a b 000 | 00000000,"
        " does: d = a + b}",
        "aliases: {dbl $x: 'add $x, $x, $x', 'to$n': 'add r$n, r0, r0'}",
    ],
)
def test_what_only_looks_wrong(tmp_path, text):
    assert findings(tmp_path, SMALL + text) == ""


def test_only_errors_fail_the_command(tmp_path):
    warned = isaforge("check", "-t", write(tmp_path, "a.yaml", f"{SMALL}{ABI}\n"))
    assert warned.status == 0 and "warning: some C cannot run yet" in warned.err
    assert re.search(r'impossible jump +does: "pc = to"', warned.out)
    text = SMALL + "  sub: {form: Three, op: 0000, does: d = a - b}\n"
    failed = isaforge("check", "-t", write(tmp_path, "b.yaml", text))
    assert failed.status == 1 and "b.yaml:8:3: error:" in failed.err


def test_an_empty_description_is_told_where_to_start(tmp_path, capsys):
    assert findings(tmp_path, "format: 1") == ""
    assert "asm        needs `registers`" in capsys.readouterr().out


def test_the_table_and_the_instructions_that_are_never_selected(tmp_path, capsys):
    tool("clang-19")
    text = f"""\
format: 1
extends: rv32im
remove: xor xori div divu rem remu
instructions:
  slow: {{{CUSTOM % "000"}, does: rd = rs2 + rs1, latency: 4}}
  swap: {{{CUSTOM % "001"}, does: "rd = mem32[rs1]; mem32[rs2] = rs1"}}
  mac:  {{{CUSTOM % "010"}, does: rd = rd + rs1 * rs2}}
  lea:  {{{CUSTOM % "100"}, does: rd = rs1 * 4 + rs2}}
  odd:  {{{CUSTOM % "101"}, does: rd = (rs1 & ~rs2) | rs2}}
  tiny: {{operands: {{rd: gpr, rs1: gpr, n: {{signed: 7}}}}, bits: 00000 n rs1 011 rd 0001011,
          does: rd = rs1 + n}}
"""
    found, table = findings(tmp_path, text), capsys.readouterr().out
    assert found.split("\n") == [
        "warning: 'odd' is not selected for its own `does`, which compiles to or;"
        " write `does` as those compute it",
        "warning: 'slow' is never selected: 'add' does the same, and costs no more",
        "warning: 'swap' is never selected: it does several things at once",
        "warning: 'tiny' is never selected: 'addi' does the same, and costs no more",
    ]
    for row in ("native .* add ", "expanded +xor +3 ", "helper +udiv +__udivsi3", "C +ready"):
        assert re.search(row, table)


def test_pasting_the_advice_mends_the_rows(tmp_path, capsys):
    tool("clang-19")
    text = "format: 1\nextends: toy16\nremove: ret callr jmp bra jmpr\n"
    findings(tmp_path, text)
    advice = dict(re.findall(r"^impossible (\S+) +(does: .*)", capsys.readouterr().out, re.M))
    assert sorted(advice) == ["call.pointer", "jump", "return"]
    text += f"""\
instructions:
  back: {{bits: 1111 000000000000, {advice["return"]}}}
  go:   {{form: Far, op: 0, {advice["jump"]}}}
  via:  {{operands: {{ra: gpr}}, bits: 0100 00000 1011 ra, {advice["call.pointer"]}}}
"""
    assert findings(tmp_path, text) == ""
    assert "C          ready" in capsys.readouterr().out


def test_wrong_code_is_noticed(tmp_path, monkeypatch):
    tool("clang-19")
    finish = trial.Compiler.finish
    monkeypatch.setattr(
        trial.Compiler,
        "finish",
        lambda self, function, number: finish(self, function, number).replace(
            "sra ", "srl " if function.name.startswith("probe") else "sra "
        ),
    )
    found = findings(tmp_path, "format: 1\nextends: rv32im")
    assert re.search("error: 'ashr', compiled to sra, on 0x.* gives 0x.*, not 0x", found)


RISCV = """\
format: 1
oracles:
  llvm-mc:  {triple: riscv32}
  capstone: {arch: riscv, mode: riscv32}
registers: {gpr: {names: zero ra sp gp tp t0 t1 t2, codes: 0..7}}
operands: {reg: {type: gpr, bits: 5}}
forms: {R: {operands: {d: reg, a: reg, b: reg}, bits: 0000000 b a op d 0110011}}
instructions:
  and: {form: R, op: 111, does: d = a & b}
  or:  {form: R, op: RIGHT, does: d = a | b}
"""
ARM = """\
format: 1
oracles: {keystone: {arch: arm, mode: arm}}
registers: {gpr: {names: r0..r8}}
forms: {R: {operands: {d: gpr, a: gpr, b: gpr}, bits: 1110 000 op 00 a d 00000000 b}}
instructions:
  and: {form: R, op: 000, does: d = a & b}
  orr: {form: R, op: RIGHT, does: d = a | b}
"""


@pytest.mark.parametrize(
    ("oracle", "text"),
    [("llvm-mc", RISCV), ("capstone", RISCV), ("keystone", ARM)],
    ids=["mc", "cs", "ks"],
)
def test_outside_tools_confirm_and_refute(tmp_path, capsys, oracle, text):
    tool("llvm-mc-19")
    if oracle == "keystone":
        import_keystone()
    assert findings(tmp_path, text.replace("RIGHT", "110"), [oracle]) == ""
    assert "agrees on 48 of 48 samples" in capsys.readouterr().out
    found = findings(tmp_path, text.replace("RIGHT", "100"), [oracle])
    assert re.fullmatch(f"error: `or.* but {oracle} (gives|reads) .*", found)


def test_a_tool_does_not_know_an_extension(tmp_path):
    tool("llvm-mc-19")
    text = RISCV.replace("RIGHT", "110") + "  mine: {form: R, op: 000}"
    assert findings(tmp_path, text, ["llvm-mc"]).startswith("warning: llvm-mc does not know `mine")
    assert findings(tmp_path, text.replace("riscv32}", "riscv32, skip: mine}"), ["llvm-mc"]) == ""
    assert "say how to ask keystone" in findings(tmp_path, text, ["keystone"])


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ("llvm-mc: {triple: riscv32, flags: -o=out}", "`flags` takes only"),
        ("llvm-mc: {triple: riscv32, flags: '@options'}", "`flags` takes only"),
        ("llvm-mc: {triple: riscv32, flags: -main-file-name=x}", "`flags` takes only"),
        ("llvm-mc: {triple: ../x}", "not a name"),
        ("llvm-mc: {arch: arm}", "takes `triple`"),
        ("gas: {arch: arm}", "expected llvm-mc, keystone or capstone"),
        ("capstone: {arch: riskv}", "did you mean 'riscv'"),
    ],
)
def test_oracles_take_only_names(tmp_path, entry, expected):
    path = write(tmp_path, "mine.yaml", f"{SMALL}oracles: {{{entry}}}\n")
    outcome = isaforge("check", "-t", path, "--against", "capstone")
    assert outcome.status == 1 and expected in outcome.err


def test_syntax_never_reaches_a_tool_as_a_directive(tmp_path):
    text = RISCV.replace("RIGHT", "110") + "  x: {form: R, op: 000, asm: 'x .rept $d $a $b'}"
    assert "looks like a directive" in findings(tmp_path, text, ["llvm-mc"])
