import re
import textwrap

import pytest

from backend.proofs import rules as proofs
from backend.proofs.claims import shipped_verdicts
from backend.tools.check.idle_rules import never_firing
from isa.description.targets import load_target, shipped_targets
from isa.source import InputError
from tests.commands import isaforge, write

MERGE = 'match: ["addi $a, $b, $i", "addi $c, $a, $j"], replace: "addi $c, $b, ${i + j}"'


def extension(folder, rules, base="rv32im", more=""):
    text = f"format: 1\nextends: {base}\n{more}\n"
    text += "peepholes:\n" + textwrap.indent(textwrap.dedent(rules), "  ") if rules else ""
    return write(folder, "own.yaml", text)


def decide(path):
    own, shipped = proofs.Rules(load_target(str(path))), shipped_verdicts()
    claims = {claim.rule.name: claim for claim in proofs.decide(own.claims, shipped)}
    return claims, own.findings() + own.lost() + never_firing(own, shipped)


def test_check_refutes_merge_addi_without_its_condition_and_nothing_compiles(tmp_path):
    path = extension(tmp_path, f"merge-addi: {{{MERGE}}}")
    checked = isaforge("check", "-t", path)
    compiled = isaforge("compile", "-t", path, write(tmp_path, "f.mir", "f:\n  ret\n"))
    assert "refuted  peephole merge-addi" in checked.out
    for outcome in (checked, compiled):
        assert outcome.status == 1
        assert "own.yaml:5:3: error: peephole 'merge-addi' is refuted; counterex" in outcome.err


# Each wrong rule has a twin, `NAME-mended`, that must be proved.
WRONG = {
    "rv32im": """
        coincide: &coincide
          match: ["mv $t, $a", "add $d, $t, $b"]
          if: dead(t)
          replace: add $d, $a, $b
        coincide-mended: {<<: *coincide, if: dead(t) and t is not b}
        hard-wired: &hard-wired
          match: ["li $a, $i", "mv $b, $a"]
          replace: ["li $a, $i", "li $b, $i"]
        hard-wired-mended: {<<: *hard-wired, if: a is not zero}
        aliased: &aliased
          match: ["sw $a, $i($p)", "sb $b, $j($p)"]
          replace: ["sb $b, $j($p)", "sw $a, $i($p)"]
        aliased-mended: {<<: *aliased, if: j - i >= 4}
        new-access: {match: "li $a, 0", replace: ["lw $a, 0(sp)", "li $a, 0"]}
        new-access-mended: {match: ["lw $a, 0(sp)", "li $a, 0"], replace: "li $a, 0"}
        branch: {match: "bltu zero, $a, $to", replace: "beqz $a, $to"}
        branch-mended: {match: "bltu zero, $a, $to", replace: "bnez $a, $to"}
        unset: {match: "mv $a, $b", scratch: {t: gpr}, replace: "add $a, $b, $t"}
        unset-mended: {match: "mv $a, $b", scratch: {t: gpr}, replace: ["mv $t, $b", "mv $a, $t"]}
        barrier: {match: [fence], replace: ""}
        barrier-mended: {match: [fence, nop], replace: fence}
        range: {match: "srli $a, $b, $n", if: n > 0, replace: "srli $a, $b, ${n & 15}"}
        range-mended: {match: "srli $a, $b, $n", let: {m: n & 31}, replace: "srli $a, $b, $m"}
    """,
    "toy16": """
        flags: &flags {match: "mov $a, #0", if: "dead(N)", replace: "xor $a, $a"}
        flags-mended: {<<: *flags, if: "dead(N, Z)"}
    """,
    "hexagon": """
        pair: &pair
          match: ["$d = memd($p+#0)", "$q = add($p,#8)"]
          if: not overlap(q, d) and q is not p
          replace: ["$q = add($p,#8)", "$d = memd($p+#0)"]
        pair-mended: {<<: *pair, if: "not overlap(q, d) and q is not p and not overlap(p, d)"}
    """,
}
EVIDENCE = {
    "coincide": r"\$t = (\w+), .*\$b = \1,",
    "hard-wired": r"\$a = zero",
    "aliased": "the byte at 0x",
    "new-access": "is accessed",
    "branch": "the next address",
    "barrier": "side effects",
    "flags": r"\(Z: the pattern gives",
    "pair": r"\$d = r1:0, \$p = r[01],",
}


@pytest.mark.parametrize("base", WRONG)
def test_wrong_rules_are_refuted_and_their_mended_twins_proved(tmp_path, base):
    claims, _ = decide(extension(tmp_path, WRONG[base], base))
    wrong = re.findall(r"([\w-]+)-mended:", WRONG[base])
    assert wrong
    for name in wrong:
        assert (claims[name].status, claims[f"{name}-mended"].status) == ("refuted", "proved"), name
        assert re.search(EVIDENCE.get(name, "counterexample"), claims[name].refutation.message)


def test_a_wider_access_must_be_known_to_be_aligned(tmp_path):
    rules = """
        any: {match: ["sh zero, 0($p)", "sh zero, 2($p)"], replace: "sw zero, 0($p)"}
        stack: {match: ["sh zero, 4(sp)", "sh zero, 6(sp)"], replace: "sw zero, 4(sp)"}
        astride: {match: ["sh zero, 2(sp)", "sh zero, 4(sp)"], replace: "sw zero, 2(sp)"}
        narrower: {match: "sw zero, 0($p)", replace: ["sh zero, 0($p)", "sh zero, 2($p)"]}
    """
    for more, wrong in (("", {"any", "astride"}), ("unaligned: true", set())):
        claims, _ = decide(extension(tmp_path, rules, more=more))
        for name in ("any", "stack", "astride", "narrower"):
            assert claims[name].status == ("refuted" if name in wrong else "proved"), name
        assert all("is aligned" in claims[name].refutation.message for name in wrong)


def test_memory_has_the_targets_byte_order(tmp_path):
    rule = """
        low-byte:
          match: ["sw $a, 0($p)", "lbu $b, 0($p)"]
          replace: ["sw $a, 0($p)", "andi $b, $a, 255"]
    """
    for endian, status in (("little", "proved"), ("big", "refuted")):
        claims, _ = decide(extension(tmp_path, rule, more=f"endian: {endian}"))
        assert claims["low-byte"].status == status


def test_rules_that_never_fire_get_a_warning(tmp_path):
    rules = """
        general: {match: "ori $a, $b, $i", if: i < 16 and dead(a), replace: ""}
        hidden: {match: "ori $a, $a, 3", if: dead(a), replace: nop}
        wider: {match: "ori $a, $b, $i", if: i < 17 and dead(a), replace: ""}
        elsewhere: {match: ["ori $a, $a, 3", "li $a, 0"], if: dead(a), replace: ""}
        short: {match: "xori $a, $b, 0", replace: "mv $a, $b"}
        longer: {match: ["xori $a, $b, 0", "li $a, 0"], replace: "li $a, 0"}
        illegal: {match: "andi $a, $b, $i", if: dead(a), replace: "andi $a, $b, ${i + 8192}"}
    """
    _, findings = decide(extension(tmp_path, rules))
    assert {one.severity for one in findings} == {"warning"}
    assert [one.message.partition(" or its")[0] for one in findings] == [
        "peephole 'illegal' never applies: its condition is never true,",
        "peephole 'hidden' never fires: it is always hidden by 'general'",
        "peephole 'longer' never fires: it is always hidden by 'short'",
    ]


def test_an_extension_loses_the_shipped_rules_that_it_makes_wrong(tmp_path):
    changed = "instructions:\n  lw: {form: Load, f3: 010, does: 'rd = bswap(mem32[rs1 + imm])'}"
    path = extension(tmp_path, "", more=changed)
    _, findings = decide(path)
    assert [one.severity for one in findings] == ["warning"] * 2
    assert "peephole 'reload' does not hold in 'own'" in findings[0].message
    kept = proofs.proved_rules(load_target(str(path))).peepholes().by_opcode.values()
    assert {one.name for group in kept for one in group} == {"merge-addi"}


MISTAKES = {
    '{match: "addii $a, $b, 1", replace: ""}': "did you mean 'addi'",
    '{match: "mv $a, $b", replace: "mv $a, $c"}': "'$c' is not in `match`",
    '{match: "mv $a, $b", if: dead(c), replace: ""}': "'c' is no register",
    '{match: "mv $a, $b", if: a == b, replace: ""}': "'a' is a register, whose value",
    '{match: "li $a, $i", if: dead(i), replace: ""}': "'i' is a number",
    '{match: "li $a, $i", if: "i +", replace: ""}': "syntax",
    '{match: "addi $a, $b, $a", replace: ""}': "a register and a number",
    '{match: "li $a, $i", replace: "add $a, $a, $i"}': "'$i' is a number",
    '{match: "addi $a, $b, 5000", replace: ""}': "from -2048 to 2047",
    '{match: "addi $a, $b, %lo(x)", replace: ""}': "an operand here is",
    '{match: "mv $a, $b", scratch: {t: gp}, replace: ""}': "did you mean 'gpr'",
    '{match: "mv $a, $b", scratch: {a: gpr}, replace: ""}': "already has a meaning",
    '{match: "auipc $a, 0", replace: ""}': "reads the pc",
    '{match: ["j $to", nop], replace: ""}': "only the last instruction may jump",
    "{match: nop, replace: ret}": "may jump only if",
    '{match: "", replace: nop}': "at least one instruction",
    '{for: {a b: [x]}, match: nop, replace: ""}': "a word for each of 'a b'",
    f'{{match: [{"nop, " * 17}], replace: ""}}': "more than 16 instructions",
    f'{{for: {{a: {"x " * 50}, b: {"x " * 50}}}, match: nop, replace: ""}}': "more than 2000",
}


def test_every_mistake_is_reported_on_its_own_line(tmp_path):
    rules = "\n".join(f"rule{number}: {text}" for number, text in enumerate(MISTAKES))
    with pytest.raises(InputError) as failure:
        proofs.proved_rules(load_target(str(extension(tmp_path, rules))))
    found = zip(failure.value.diagnostics, MISTAKES.values(), strict=True)
    for line, (diagnostic, expected) in enumerate(found, 5):
        assert (diagnostic.where.line, expected in diagnostic.message) == (line, True), diagnostic


@pytest.mark.parametrize("name", shipped_targets())
def test_no_shipped_rule_is_idle(name):
    own = proofs.Rules(load_target(name))
    list(proofs.decide(own.claims, shipped_verdicts()))
    assert not own.findings() + never_firing(own, {})
