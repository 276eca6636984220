"""A file that extends a shipped target knows only the names that the release gave it.

It may replace or remove any of those, and may have taken any other name for itself.
"""

import re
from functools import cache

import pytest
import yaml

from isa import assemble, link, load_target, write_image
from isa.description.inheritance import Description
from isa.description.loader import build_target
from isa.description.targets import find_target
from isa.model.encoding import Decoder
from isa.source import read_text
from tests.commands import call, write
from tests.releases.archive import SHIPPED, text

RULES = ["combines", "expansions", "patterns", "peepholes"]
PARTS = ["registers", "operators", "operands", "limits", "functions", "variants", "forms"]
SECTIONS = [*PARTS, "instructions", "aliases", *RULES]
GROUPS = 3  # in which the names are removed, since loading a target for each would take minutes


@cache
def released(name):
    """The entries of each section, with those that are inherited."""
    file = yaml.load(text(f"yaml_targets/{name}.yaml"), yaml.CBaseLoader)
    assert "remove" not in file
    inherited = released(file["extends"]) if "extends" in file else {}
    return {key: inherited.get(key, {}) | file.get(key, {}) for key in SECTIONS}


@cache
def today(name):
    path = find_target(name)
    return Description(path, read_text(path)).spec


def gained(name, section):
    return sorted(set(map(str, getattr(today(name), section))) - set(released(name)[section]))


def file_of(name, **sections):
    return yaml.dump({"format": 1, "extends": name, **sections}, sort_keys=False, width=10**6)


def extended(name, **sections):
    return build_target("mine.yaml", file_of(name, **sections))[0]


def code(target, source):
    return write_image(target, link(target, [assemble(target, source, "a.s")], 0, ""), "bin")


def families(target):
    return {instr.family for instr in target.instructions}


@pytest.mark.parametrize("name", SHIPPED)
def test_every_name_is_still_in_its_section(name):
    for section, entries in released(name).items():
        assert set(entries) <= set(getattr(today(name), section)), section


@pytest.mark.parametrize("name", SHIPPED)
def test_every_entry_can_be_replaced(name):
    target = extended(name, **released(name))
    own = [it for it in target.instructions if it.family in released(name)["instructions"]]
    own += [*target.aliases, *(rule for key in RULES for rule in getattr(target, key))]
    assert {it.where.file for it in own} >= {"mine.yaml"}
    inherited = [it for it in own if it.where.file != "mine.yaml"]
    new = {key for section in ["aliases", *RULES] for key in gained(name, section)}
    assert {getattr(it, "template", None) or it.name for it in inherited} <= new


def test_a_file_that_replaces_every_entry_runs_c(release, f_of_40, tmp_path):
    target = write(tmp_path, "mine.yaml", file_of("rv32im", **released("rv32im")))
    assert call(target, release / "printed/program.c", "f", 40) == f_of_40


@pytest.mark.parametrize("name", SHIPPED)
def test_every_instruction_can_be_removed(name):
    # The release, too, needed gcn's `s_waitcnt` for its `wait` key.
    instructions = [it for it in released(name)["instructions"] if it != "s_waitcnt"]
    for group in range(GROUPS):
        gone = instructions[group::GROUPS]
        left = families(extended(name, remove=gone))
        assert left & set(instructions) == set(instructions) - set(gone)


@pytest.mark.parametrize("name", SHIPPED)
def test_every_alias_and_rule_can_be_removed(name):
    old = released(name)
    words = {template.split()[0] for template in old["aliases"]} - set(old["instructions"])
    rules = {rule for section in RULES for rule in old[section]}
    assert words | rules
    target = extended(name, remove=sorted(words | rules))
    assert words.isdisjoint(alias.template.split()[0] for alias in target.aliases)
    assert rules.isdisjoint(rule.name for key in RULES for rule in getattr(target, key))


@pytest.mark.parametrize("name", SHIPPED)
def test_a_file_may_define_the_parts_that_were_gained_as_something_else(name):
    own = {
        "registers": lambda key: {"names": f"{key}_0"},
        "operators": lambda key: {"asm": f"%my_{key}($x)", "value": "x[3:0]"},
        "operands": lambda key: {"unsigned": 1},
        "limits": lambda key: 0,
        "functions": lambda key: "0",
        "variants": lambda key: {"mine": {"unheard_of": "0"}},
        "forms": lambda key: {"operands": {"mine": {"unsigned": 1}}, "bits": "unheard_of mine"},
    }
    sections = {part: {key: own[part](key) for key in gained(name, part)} for part in PARTS}
    assert families(extended(name, **sections)) >= set(released(name)["instructions"])


@pytest.mark.parametrize("name", ["arm", "hexagon"])
@pytest.mark.parametrize("same", ["bits", "asm"])
def test_a_file_may_have_described_a_gained_instruction_under_another_name(name, same):
    operands, asm, bits, elsewhere, source = {
        "arm": (
            {"rt": "gpr", "rn": "gpr"},
            "ldrex $rt, [$rn]",
            "1110 00011001 rn rt 111110011111",
            "1110 01111111 rn rt 111111110000",
            "ldrex r1, [r2]",
        ),
        "hexagon": (
            {"rt": "gpr", "rn": "gpr"},
            "$rt = memw_locked($rn)",
            "1001 001 0000 rn 11 00 0000 000 rt",
            "1001 001 0000 rn 11 11 1111 111 rt",
            "r1 = memw_locked(r2)",
        ),
    }[name]
    entry = {"operands": operands, "asm": asm, "bits": elsewhere, "does": "rt = mem32[rn]"}
    if same == "bits":
        entry, source = entry | {"asm": "mine $rt, $rn", "bits": bits}, "mine r1, r2"
    entry |= {"issue": "solo"} if name == "hexagon" else {}
    target = extended(name, instructions={"mine": entry})
    assert Decoder(target).decode(code(target, source), 0, 0).instr.name == "mine"
    assert len(set(today(name).instructions) - families(target)) == 1
    assert [instr.index for instr in target.instructions] == list(range(len(target.instructions)))


@pytest.mark.parametrize("name", SHIPPED)
def test_gained_instructions_are_weak_and_are_inherited_where_nothing_clashes(name):
    assert sorted(today(name).weak) == gained(name, "instructions")
    assert families(extended(name)) == set(today(name).instructions)


@pytest.mark.parametrize("name", ["rv32im", "rv64im"])
def test_a_file_s_own_operators_do_not_change_the_inherited_spellings(name):
    own = {key: {"asm": f"%{key}($x)", "value": "x[3:0]"} for key in gained(name, "operators")}
    source = "call f\ntail f\nla a0, f\nlw a0, f\n.zero 0x900\nf: ret"
    assert own and code(extended(name, operators=own), source) == code(extended(name), source)


def test_code_is_padded_with_zeros_once_the_padding_instruction_is_removed():
    padded = code(extended("gcn", remove="s_nop"), "s_endpgm\n.p2align 4\ns_endpgm")
    assert padded[4:16] == bytes(12)


def new_mnemonics(name):
    """The words that now start an instruction or a pseudo-instruction, and once did not."""
    target, old = extended(name), released(name)
    words = {pseudo.template.split()[0] for pseudo in target.dialect.pseudos}
    words = {word for word in words if re.fullmatch(r"[a-z][\w.]*", word)}
    words -= {template.split()[0] for template in old["aliases"]}
    words -= {instr.name for instr in target.instructions}
    return sorted(words.union(gained(name, "instructions")) - set(old["instructions"]))


# Bits that no shipped instruction has, with room for a number and two registers.
UNUSED = {
    "rv32im": "{:07b} 00000 rs 000 rd 0001011",
    "rv64im": "{:07b} 00000 rs 000 rd 0001011",
    "arm": "1110 01111111 0{:07b} rd 1111 rs",
}


@pytest.mark.parametrize("name", UNUSED)
def test_a_file_s_own_instruction_wins_over_a_gained_mnemonic(name):
    words = new_mnemonics(name)
    assert len(words) >= 9
    shape = {"operands": {"rd": "gpr", "rs": "gpr"}, "does": "rd = rs"}
    bits = {word: UNUSED[name].format(number) for number, word in enumerate(words)}
    target = extended(name, instructions={word: shape | {"bits": bits[word]} for word in words})
    registers = next(group for group in target.classes if group.name == "gpr").registers
    width = (len(registers) - 1).bit_length()
    for word in words:
        wanted = bits[word].replace("rd", f"{1:0{width}b}").replace("rs", f"{2:0{width}b}")
        found = code(target, f"{word} {registers[1].name}, {registers[2].name}")
        assert int.from_bytes(found, "little") == int(wanted.replace(" ", ""), 2), word


@pytest.mark.parametrize("name", UNUSED)
def test_a_file_s_own_alias_wins_over_a_gained_pseudo_instruction(name):
    words = sorted(set(new_mnemonics(name)) - set(gained(name, "instructions")))
    target = extended(name, aliases={f"{word} $a, $b": "sub $a, $b, $a" for word in words})
    a, b = ("r1", "r2") if name == "arm" else ("a0", "a1")
    assert {code(target, f"{word} {a}, {b}") for word in words} == {
        code(target, f"sub {a}, {b}, {a}")
    }


def test_a_private_part_keeps_its_meaning_in_its_own_file():
    own = {
        "functions": {"clamp_applied(x, on)": "0"},
        "operands": {"clamp_modifier": {"unsigned": 8}},
        "forms": {"Saturated": {"operands": {"k": "clamp_modifier"}}},
        "variants": {"saturating": {"mine": {"bits": "00000000"}}},
        "instructions": {
            "mine": {
                "form": "Saturated",
                "variants": "saturating",
                "bits": "11111111 00000000 saturating k",
                "does": "s0 = clamp_applied(k, 1)",
            }
        },
    }
    target, shipped = extended("gcn", **own), load_target("gcn")
    assert code(target, "mine 200") == bytes([200, 0, 0, 255])
    meanings = {instr.name: [it.args for it in instr.statements] for instr in target.instructions}
    for instr in shipped.instructions:
        if instr.family in released("gcn")["instructions"]:
            assert meanings[instr.name] == [it.args for it in instr.statements], instr.name
