"""A rule is used only where it is proved, under the meaning that the compiler gives it."""

import re
import textwrap

import pytest

from backend.driver.compiler import load_target_info
from backend.proofs import rules as proofs
from backend.solver import equality
from isa import InputError, load_target
from tests.commands import call, isaforge, succeed, write


def target(folder, text, base="rv32im"):
    return write(folder, "own.yaml", f"format: 1\nextends: {base}\n{textwrap.dedent(text)}\n")


def function(folder, body, parameters="i32 %a, i32 %b", result="i32"):
    lines = body.replace("; ", "\n")
    text = f"define {result} @f({parameters}) {{\n{lines}\nret {result} %r\n}}\n"
    return write(folder, "f.ll", text)


def verdict(path):
    with pytest.raises(InputError) as failure:
        proofs.proved_rules(load_target(str(path)))
    return failure.value.diagnostics[0].message


def custom(operands, does, more=""):
    bits = "0000000 rs2 rs1 000 rd 0001011" if "low" not in operands else LOW_BITS
    return f"{{operands: {{{operands}}}, bits: {bits}, does: '{does}', {more}}}"


LOW_BITS = "0000000 0 rs2 0 rs1 000 0 rd 0001011"
GPRS = "rd: gpr, rs1: gpr, rs2: gpr"


@pytest.mark.parametrize("assumed", [False, True])
def test_an_undecided_rule_is_used_only_if_assumed(tmp_path, assumed):
    rule = "(a - a % b) % b + b => b"
    path = target(tmp_path, f"combines:\n  hard: {{rule: {rule}, widths: 32, assumed: {assumed}}}")
    body = "%m = urem i32 %a, %b; %d = sub i32 %a, %m; %s = urem i32 %d, %b"
    outcome = isaforge("compile", "-t", path, function(tmp_path, f"{body}; %r = add i32 %s, %b"))
    assert outcome.status == 0
    assert ("add `assumed: true`" in outcome.err) != assumed
    machine = load_target_info(load_target(str(path)))
    assert machine.unproved_combines == ({} if assumed else {"hard": [32]})
    assert assumed == (re.findall(r"^\t(\w+)", outcome.out, re.M) == ["mv", "ret"])


def test_an_undecided_expansion_leaves_the_librarys_of_its_name(tmp_path):
    rule = "urem-by-divide: {rule: a % b => a - b * (a // b), widths: 32}"
    path = target(tmp_path, f"remove: [remu]\nexpansions:\n  {rule}")
    outcome = isaforge("compile", "-t", path, function(tmp_path, "%r = urem i32 %a, %b"))
    assert "expansion 'urem-by-divide' is undecided" in outcome.err
    assert re.findall(r"^\t(\w+)", outcome.out, re.M) == ["divu", "mul", "sub", "ret"]


def test_assumed_is_true_or_false(tmp_path):
    path = target(tmp_path, "combines:\n  r: {rule: a + a => a << 1, assumed: perhaps}")
    assert "`assumed` is true or false" in verdict(path)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("-1 if b == 0 else a // max(b, 1) => a // b, widths: 8", "b = 0x0 .*divides by zero"),
        ("-a if b == -1 else 0 => signed(a) // b & -zext(b == -1), widths: 8", "overflows"),
        ("0 if funord(a, a) else ftosi(a) => ftosi(a), widths: 32", "out of range"),
        ("feq(fsub(a, b), 0) => feq(a, b), widths: 32", r"a = 0x[7f]f800000"),
        ("fadd(a, 0x3f800000) == 0x4a2b3c4d => 0, widths: 32", "a = 0x4a2b3c49"),
        ("signed(a) >> 31 => -(a >> 31)", r"at width 16; .* give it `widths: \[32\]`"),
        ("zext(a) & 255 => zext(a), widths: 32", "narrow 16; .* `if: narrow == 1 or narrow == 8`"),
    ],
)
def test_a_refutation_says_why_and_how_to_narrow_the_rule(tmp_path, rule, message):
    text, comma, widths = rule.partition(", widths")
    path = target(tmp_path, f'combines:\n  r: {{rule: "{text}", assumed: true{comma}{widths}}}')
    assert re.search(message, verdict(path))


def test_a_true_combine_may_make_a_shift_of_a_pair_by_any_count(tmp_path):
    rule = "r: {rule: a << (b & 63) if b < 64 else 0 => a << b, widths: 64}"
    path = target(tmp_path, f"combines:\n  {rule}", "hexagon")
    body = "%c = and i64 %b, 63; %s = shl i64 %a, %c; %p = icmp ult i64 %b, 64"
    source = function(
        tmp_path, f"{body}; %r = select i1 %p, i64 %s, i64 0", "i64 %a, i64 %b", "i64"
    )
    assert [call(path, source, "f", 3, count) for count in (40, 64, 2**32)] == [3 << 40, 0, 0]


def test_a_function_does_without_a_combine_that_makes_it_impossible(tmp_path):
    """For size, a call is best; but the helper that multiplies cannot call itself."""
    rule = "(a & -(b & 1)) + ((a << 1) & -(b >> 1 & 1)) => a * (b & 3)"
    path = target(tmp_path, f"remove: [mul]\ncombines:\n  r: {{rule: {rule}, widths: 32}}")
    body = "%c = and i32 %b, 1; %d = sub i32 0, %c; %e = and i32 %a, %d; %g = lshr i32 %b, 1; "
    body += "%h = and i32 %g, 1; %i = sub i32 0, %h; %j = shl i32 %a, 1; %k = and i32 %j, %i; "
    source = function(tmp_path, body + "%r = add i32 %e, %k")
    assert "__mulsi3" in succeed("compile", "-t", path, source, "-Os")
    source.write_text(source.read_text().replace("@f", "@__mulsi3"))
    assert call(path, source, "__mulsi3", 5, 7, options=["-Os"]) == 15


@pytest.mark.parametrize(
    ("base", "rule", "message"),
    [
        ("rv32im", "a & 0xfff => andi $out, $a, 0xfff", "from -2048 to 2047"),
        ("rv32im", "a - b => sub zero, $a, $b; add $out, zero, zero", "is refuted"),
        ("rv32im", "a + b => add $t, $a, $b", "must compute $out"),
        ("hexagon", "0 - zext(a < b) => $out = cmp.gtu($b,$a)", "the right 0xff"),
    ],
)
def test_wrong_patterns(tmp_path, base, rule, message):
    rule = rule.replace("; ", "\\n")
    assert message in verdict(target(tmp_path, f'patterns:\n  r: "{rule}"', base))


def test_a_pattern_gets_registers_that_all_its_instructions_take(tmp_path):
    average = custom("rd: low, rs1: low, rs2: low", "rd = (zext(rs1, 33) + rs2) >> 1")
    rule = r"((a & b) + ((a ^ b) >> 1)) * a => mv $t, $a\n avg $u, $t, $b\n mul $out, $u, $a"
    text = f"registers:\n  low: s0 s1 a0..a5\ninstructions:\n  avg: {average}\n"
    path = target(tmp_path, f'{text}patterns:\n  r: "{rule}"')
    body = "%x = and i32 %a, %b; %y = xor i32 %a, %b; %z = lshr i32 %y, 1; %s = add i32 %x, %z"
    source = function(tmp_path, f"{body}; %r = mul i32 %s, %a", "i32, " * 6 + "i32 %a, i32 %b")
    assert "avg" in succeed("compile", "-t", path, source)
    assert call(path, source, "f", *[0] * 6, 10, 20) == 150


def test_a_pattern_may_test_a_variable_and_write_a_hard_wired_register(tmp_path):
    path = target(
        tmp_path,
        r"""
        registers:
          flags: {bits: 1, names: B}
        forms:
          Own: {form: R, f7: 0100001, selectable: false}
        instructions:
          keep: {form: Own, f3: 101, does: rd = 0 if rs2 == 0 else rs1}
          subs: {form: Own, f3: 000, does: "rd = rs1 - rs2; B = rs1 < rs2"}
          selb: {form: Own, f3: 001, does: "rd = rs1 if B else rs2"}
        patterns:
          keep-if: a if p else 0 => keep $out, $a, $p
          low: "a - b if b <= a else 0 => sub $t, $a, $b\n subs zero, $a, $b\n selb $out, zero, $t"
        """,
    )
    source = function(tmp_path, "%p = icmp slt i32 %a, %b; %r = select i1 %p, i32 %a, i32 0")
    assert "keep" in succeed("compile", "-t", path, source)
    assert [call(path, source, "f", *pair) for pair in ((3, 5), (5, 3))] == [3, 0]
    body = "%d = sub i32 %a, %b; %p = icmp ule i32 %b, %a; %r = select i1 %p, i32 %d, i32 0"
    source = function(tmp_path, body)
    assert "subs zero" in succeed("compile", "-t", path, source)
    assert [call(path, source, "f", *pair) for pair in ((3, 5), (5, 3))] == [0, 2]


def test_selection_meets_requires_or_leaves_the_instruction(tmp_path):
    source = function(tmp_path, "%x = and i32 %a, %b; %r = xor i32 %x, -1")
    for requires, met in (("rd is a3", True), ("rs1 is not rs2", False)):
        nand = custom(GPRS, "rd = ~(rs1 & rs2)", f"requires: {requires}")
        rule = "~(b & a) => nand $out, $a, $b"
        path = target(tmp_path, f"instructions:\n  nand: {nand}\npatterns:\n  r: {rule}")
        assert call(path, source, "f", -1, -8) == 7
        assert ("nand a3" in succeed("compile", "-t", path, source)) == met
    unused = load_target_info(load_target(str(path))).unused_patterns
    assert "requires that rs1 is not rs2" in unused["r"]


def test_an_instruction_stands_for_an_operation_only_if_that_is_proved(tmp_path):
    slip = "zext(((mulh(rs1, rs2) ^ 0x3ffffff6) | ((rs1 * rs2) ^ 0x13)) == 0)"
    odd = custom(GPRS, f"rd = rs1 ^ rs2 ^ {slip}")
    path = target(tmp_path, f"remove: [xor]\ninstructions:\n  odd: {odd}")
    assert call(path, function(tmp_path, "%r = xor i32 %a, %b"), "f", 0x7FFFFFFF, 0x7FFFFFED) == 18


@pytest.mark.parametrize(
    ("requires", "shown"), [("rd is a3", r"\$d = a3"), ("rd == rs1 + 9", r"\$d = \w+")]
)
def test_a_peephole_is_proved_for_the_registers_that_requires_allows(tmp_path, requires, shown):
    mac = custom(GPRS, "rd = rd + rs1 * rs2", f"requires: {requires}")
    rule = 'match: ["mul $t, $a, $b", "add $d, $d, $t"], replace: "mac $d, $a, $b"'
    text = f"instructions:\n  mac: {mac}\npeepholes:\n  r: {{{rule}"
    assert re.search(shown, verdict(target(tmp_path, text + "}")))
    mended = target(tmp_path, text + ", if: dead(t) and t is not d}")
    assert proofs.proved_rules(load_target(str(mended))).claims[0].status == "proved"


def test_a_store_counts_where_the_instruction_does_not_fault(tmp_path):
    text = r"""
        instructions:
          swa:
            form: Store
            f3: 011
            does: "if (rs1 + imm) & 3 == 0: mem32[rs1 + imm] = rs2\nelse: fault()"
        peepholes:
          r:
            match: ["addi $t, $v, $k", "swa $t, $i($p)"]
            replace: swa $v, $i($p)
            if: dead(t) and t is not p"""
    assert "the byte at" in verdict(target(tmp_path, text))
    mended = target(tmp_path, text + " and k == 0")
    assert proofs.proved_rules(load_target(str(mended))).claims[0].status == "proved"


def test_a_branch_with_a_result_stays_when_its_ways_meet(tmp_path):
    path = target(
        tmp_path,
        """
        instructions:
          dbnz:
            operands: {rd: gpr, to: branch13}
            bits: to[12] to[10:5] 00000 rd 000 to[4:1] to[11] 0001011
            does: rd = rd - 1; pc = to if rd != 1 else next
        """,
    )
    for ways in ("", "  addi a0, a0, 0\n  j .Lend\n"):
        other = "  addi a0, a0, 0\n.Lend:\n" if ways else ""
        source = write(tmp_path, "f.mir", f"f:\n  dbnz a0, .L1\n{ways}.L1:\n{other}  ret\n")
        assert call(path, source, "f", 5) == 4


def test_a_part_of_an_address_moves_only_to_an_operand_that_holds_it(tmp_path):
    succeed("new", tmp_path / "base")
    path = target(
        tmp_path,
        """
        instructions:
          inc:
            operands: {rd: gpr, n: {signed: 8}}
            bits: 0110 0000 rd 0000 00000000 n
            does: rd = rd + n
            selectable: false
        peepholes:
          short: {match: "addi $d, $d, $i", replace: "inc $d, $i"}
        """,
        "base/base.yaml",
    )
    body = (
        "%p = getelementptr i8, ptr @t, i32 400; %q = ptrtoint ptr %p to i32; %r = xor i32 %q, %a"
    )
    source = function(tmp_path, body)
    source.write_text("@t = global [999 x i8] zeroinitializer\n" + source.read_text())
    assert call(path, source, "f", 0, 0) ^ call(path, source, "f", 7, 0) == 7


def test_check_warns_of_rules_that_never_fire(tmp_path):
    path = target(
        tmp_path,
        r"""
        combines:
          minus: {rule: a - C1 => a + -C1, widths: 32}
          folded: {rule: a + (C1 ^ C2) => (C2 ^ C1) + a, widths: 32}
          fine: a | (a & b) => a
        expansions:
          nested: (a + b) - b => a
          bytes: {rule: a + b => a - (0 - b), widths: 8}
        patterns:
          unfit: {rule: "a & C1 => andi $out, $a, $C1", if: C1 == 4096}
          dearer: "a + b => mv $t, $a\n add $out, $t, $b"
          mask: "a if p else 0 => neg $t, $p\n and $out, $a, $t"
          good: "(a << 1) + a => add $t, $a, $a\n add $out, $t, $a"
        """,
    )
    outcome = isaforge("check", "-t", path)
    assert outcome.status == 0, outcome.err
    idle = re.findall(r"warning: \w+ '(\w+)' never", outcome.err)
    assert sorted(set(idle)) == sorted("minus folded nested bytes unfit dearer mask".split())


def test_the_manuals_rule_for_powers_of_two_is_proved_at_every_width(tmp_path):
    rule = "{rule: a * C1 => a << ctz(C1), if: C1 != 0 and C1 & C1 - 1 == 0}"
    own = proofs.proved_rules(load_target(str(target(tmp_path, f"combines:\n  r: {rule}"))))
    assert own.claims[-1].usable_widths() == [1, 8, 16, 32, 64, 128]


def test_flags_pass_only_between_neighbours_where_a_move_changes_them(tmp_path):
    path = target(
        tmp_path,
        r"""
        registers:
          flags: {bits: 1, names: B}
        instructions:
          addi: {form: I, f3: 000, does: "rd = rs1 + imm; B = rs1 + imm == 0"}
          subs: {form: R, f7: 0100001, f3: 000, does: "rd = rs1 - rs2; B = rs1 < rs2"}
          selb: {form: R, f7: 0100001, f3: 001, does: "rd = rs1 if B else rs2"}
        patterns:
          near: "max(a, b) => subs $t, $a, $b\n selb $out, $b, $a"
          far: "a if a < b else a ^ b => subs $t, $a, $b\n xor $u, $a, $b\n selb $out, $a, $u"
          both: "a if a < b else a - b => subs $t, $a, $b\n selb $out, $a, $t"
        """,
    )
    assert sorted(load_target_info(load_target(str(path))).unused_patterns) == ["both", "far"]


def test_an_edit_proves_only_the_rules_that_it_touches(tmp_path, monkeypatch):
    monkeypatch.setenv("ISAFORGE_CACHE", str(tmp_path / "cache"))
    asked, decide = [], equality._Question.decide
    monkeypatch.setattr(
        equality._Question, "decide", lambda *args: asked.append(1) or decide(*args)
    )
    rules = """
        combines:
          absorb: a | (a & b) => a
        patterns:
          sum: (a ^ b) + ((a & b) << 1) => add $out, $a, $b
          same: (a | b) - (a & b) => xor $out, $a, $b
        peepholes:
          twice: {match: ["xor $a, $a, $b", "xor $a, $a, $b"], if: a is not b, replace: ""}
        instructions:
          add: {form: R, f7: 0000000, f3: 000, does: rd = DOES}"""
    counts = []
    for does in ("rs1 + rs2", "rs1 + rs2", "rs2 + rs1"):
        asked.clear()
        proofs.proved_rules(load_target(str(target(tmp_path, rules.replace("DOES", does)))))
        counts.append(len(asked))
    assert counts[0] > 6 and counts[1:] == [0, 1]


def test_a_pattern_on_pairs_is_read_as_instructions_on_pairs(tmp_path):
    rule = r'r: {rule: "(a ^ b) + c => $t = xor($a,$b)\n $out = add($t,$c)", widths: 64}'
    own = proofs.proved_rules(load_target(str(target(tmp_path, f"patterns:\n  {rule}", "hexagon"))))
    assert [desc.operands[0].width for desc, _ in own.patterns()[0].lines] == [64, 64]
