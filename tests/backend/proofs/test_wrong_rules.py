"""Random wrong rules of every kind, none of which may be used.

Each is a right rule with one token changed. Whether that made it wrong is judged without the
prover: by running both sides, as Python or on the simulator, on corner and random values.
"""

import functools
import itertools
import json
import random
import re

import pytest

from backend.driver.compiler import load_target_info
from backend.proofs import rules as proofs
from isa import InputError, Simulator, assemble, link, load_target
from tests.commands import write

MUTANTS = 20
MASK = 2**32 - 1
VALUES = [0, 1, 2, 5, 31, 32, 255, 2047, 2**31 - 1, 2**31, MASK - 1, MASK]
NUMBERS = [0, 1, 3, 4, 8, 31, -1, -4]
KIN = [
    "+ - & | ^".split(),
    "<< >>".split(),
    "== != < <=".split(),
    "a b".split(),
    "C1 C2".split(),
    "0 1 2 4 31".split(),
    "add sub and or xor sltu slt".split(),
    "addi xori andi ori".split(),
    "slli srli srai".split(),
    "lw lh lbu".split(),
    "sw sh sb".split(),
    "$a $b $t zero".split(),
    "$i $j".split(),
]
EQUATIONS = {
    "combines": [
        "a | (a & b) => a",
        "(a ^ b) + ((a & b) << 1) => a + b",
        "(a & C1) | (a & C2) => a & (C1 | C2)",
        "(a + C1) + C2 => a + (C1 + C2)",
        "(a if a < b else b) + (b if a < b else a) => a + b",
        "(a << 31) >> 31 => a & 1",
    ],
    "expansions": [
        "a ^ b => (a | b) - (a & b)",
        "a - b => (a ^ b) - (((a ^ b) & b) << 1)",
        "a & C1 => (a | C1) - (a ^ C1)",
        "a + b => (a | b) + (a & b)",
    ],
    "patterns": [
        "(a & b) + ((a ^ b) >> 1) => "
        "xor $t, $a, $b; srli $t, $t, 1; and $u, $a, $b; add $out, $t, $u",
        "(a << 2) + b => slli $t, $a, 2; add $out, $t, $b",
        "(1 if a != b else 0) => xor $t, $a, $b; sltu $out, zero, $t",
        "(a + C1) ^ b => addi $t, $a, $C1; xor $out, $t, $b",
        "0 - (a & b) => and $t, $a, $b; sub $out, zero, $t",
    ],
}
PEEPHOLES = [
    ("addi $t, $a, $i; addi $b, $t, $j", "dead(t) and t is not zero", "addi $b, $a, ${i + j}"),
    ("sw $a, $i(sp); lw $b, $i(sp)", "1", "sw $a, $i(sp); addi $b, $a, 0"),
    ("sub $t, zero, $a; add $b, $b, $t", "dead(t) and t is not b", "sub $b, $b, $a"),
    ("xori $t, $a, $i; xori $t, $t, $j", "1", "xori $t, $a, ${i ^ j}"),
    ("sw $a, $i(sp); sw $b, $i(sp)", "1", "sw $b, $i(sp)"),
]


def mutate(rng, text):
    tokens = list(re.finditer(r"[<=!>]{2}|\$?\w+|[-+&|^<]", text))
    token, kin = rng.choice([(one, kin) for one in tokens for kin in KIN if one[0] in kin])
    other = rng.choice([word for word in kin if word != token[0]])
    return text[: token.start()] + other + text[token.end() :]


class Word(int):
    """Python's operators on 32 bits."""

    def __lshift__(self, count):
        return Word((int(self) << min(count, 32)) & MASK)


for _name in ("add", "sub", "and", "or", "xor", "rshift"):
    setattr(Word, f"__{_name}__", lambda a, b, n=_name: Word(getattr(int, f"__{n}__")(a, b) & MASK))


def compute(text, values):
    text = re.sub(r"\b\d+\b", r"Word(\g<0>)", text)
    return eval(text, {"Word": Word}, {name: Word(n & MASK) for name, n in values.items()})


@functools.cache
def machine():
    return load_target("rv32im")


def execute(text, names, registers):
    """The registers and the stack after some assembly, or None if it does not assemble."""
    text = re.sub(r"\$\{(.*?)\}", lambda found: str(eval(found[1], {}, names)), text)
    text = re.sub(r"\$(\w+)", lambda found: str(names[found[1]]), text).replace(";", "\n")
    target = machine()
    try:
        image = link(
            target, [assemble(target, f".globl _start, end\n_start: {text}\nend: nop", "t")]
        )
    except InputError:
        return None
    simulator = Simulator(target, image, engine="python")
    stack = image.symbols["end"] + 0x1000
    simulator.write(stack - 64, bytes(range(128)))
    for name, value in {**registers, "sp": stack}.items():
        simulator.set(name, value)
    simulator.run(stop_at=image.symbols["end"])
    return {name: simulator.get(name) for name in registers} | {"": simulator.read(stack - 64, 128)}


def draw(rng):
    return rng.choice(VALUES) if rng.randrange(2) else rng.getrandbits(32)


def equation_is_wrong(rng, text):
    left, right = text.split("=>")
    for _ in range(40 if "$" in right else 300):
        values = {name: draw(rng) for name in ("a", "b", "C1", "C2")}
        if "$" not in right:
            result = compute(right, values)
        else:
            values |= {"C1": rng.choice(NUMBERS), "C2": rng.choice(NUMBERS)}
            names = values | {"a": "a0", "b": "a1", "t": "a2", "u": "a3", "out": "a4"}
            registers = {"a0": values["a"], "a1": values["b"], "a2": 7, "a3": 9, "a4": 11}
            after = execute(right, names, registers)
            if after is None:
                continue
            result = after["a4"]
        if result != compute(left, values):
            return True
    return False


def peephole_is_wrong(rng, match, condition, replace):
    for _ in range(40):
        names = {name: rng.choice(["zero", "a0", "a1", "a2"]) for name in "abt"}
        names |= {name: rng.choice(NUMBERS) for name in "ij"}
        dead = {name for name in ("a0", "a1", "a2") if rng.randrange(2)}
        scope = {**names, "zero": "zero", "dead": dead.__contains__}
        if eval(condition.replace("is not", "!="), {}, scope):
            registers = {name: draw(rng) for name in ("a0", "a1", "a2")}
            old, new = (execute(side, names, registers) for side in (match, replace))
            if old and new and any(old[key] != new[key] for key in old.keys() - dead):
                return True
    return False


def entry(section, rule, assumed):
    if section == "peepholes":
        return {"match": rule[0].split("; "), "if": rule[1], "replace": rule[2].split("; ")}
    return {"rule": rule.replace("; ", "\n"), "widths": 32, "assumed": assumed}


def target_with(folder, section, entries):
    lines = [f"  rule{number}: {json.dumps(one)}\n" for number, one in enumerate(entries)]
    text = f"format: 1\nextends: rv32im\n{section}:\n{''.join(lines)}"
    return load_target(str(write(folder, f"{section}{len(entries)}.yaml", text)))


def used(target):
    own = proofs.Rules(target)
    claims = [claim for claim in own.claims if claim.rule.name.startswith("rule")]
    return [claim.rule.name for claim in proofs.decide(claims, {}) if claim.usable_widths()]


def wrong_mutants(rng, section):
    while True:
        if section != "peepholes":
            rule = mutate(rng, rng.choice(EQUATIONS[section]))
            if equation_is_wrong(rng, rule):
                yield rule
            continue
        rule, part = list(rng.choice(PEEPHOLES)), rng.randrange(3)
        if part == 1:
            rule[1] = rng.choice(["1", *rule[1].split(" and ")])
        else:
            rule[part] = mutate(rng, rule[part])
        if peephole_is_wrong(rng, *rule):
            yield rule


@pytest.mark.parametrize("section", [*EQUATIONS, "peepholes"])
def test_no_wrong_mutant_is_used(tmp_path, section):
    rng, right = random.Random(section), EQUATIONS.get(section, PEEPHOLES)
    assert len(
        used(target_with(tmp_path, section, [entry(section, r, False) for r in right]))
    ) == len(right)
    mutants = itertools.islice(wrong_mutants(rng, section), MUTANTS)
    target = target_with(
        tmp_path, section, [entry(section, r, rng.random() < 0.5) for r in mutants]
    )
    assert used(target) == []
    with pytest.raises(InputError) as failure:
        load_target_info(target)
    assert len(failure.value.diagnostics) == MUTANTS
    assert sum("is refuted" in one.message for one in failure.value.diagnostics) > MUTANTS // 2


@pytest.mark.parametrize("section", [*EQUATIONS, "peepholes"])
def test_no_rule_that_is_wrong_for_one_value_is_used(tmp_path, section):
    rng, entries = random.Random(section), []
    for _ in range(4):
        rare, small = rng.getrandbits(31), rng.randrange(100, 2000)
        if section == "peepholes":
            rule = ("ori $a, $b, $i", "1", f"ori $a, $b, ${{i ^ zext(i == {small})}}")
        elif section == "patterns":
            left, right = rng.choice(EQUATIONS[section]).split("=>")
            rule = f"({left}) ^ zext(a == {rare}) =>{right}"
        else:
            left, right = rng.choice(EQUATIONS[section]).split("=>")
            rule = f"{left}=> ({right}) ^ zext(a == {rare})"
        entries.append(entry(section, rule, False))
    with pytest.raises(InputError) as failure:
        load_target_info(target_with(tmp_path, section, entries))
    assert ["is refuted" in one.message for one in failure.value.diagnostics] == [True] * 4
