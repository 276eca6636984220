"""Machine IR can be printed after any pass, read back, and compiled the rest of the way."""

import random
import re

import pytest

from backend.driver.passes import pass_names
from isa import assemble, load_target
from tests.commands import call, isaforge, succeed, write

SOURCE = """
typedef unsigned short u16;
__attribute__((noinline)) static u16 twice(u16 *p) { return *p * 2; }
u16 f(u16 n) {
    u16 cells[6] = {0}, sum = 0;
    for (u16 i = 0; i < n; i++) {
        switch (i % 7) {
        case 0: sum += 0x1234; break;
        case 1: sum ^= twice(&cells[sum % 6]); break;
        case 2: cells[i % 6] = sum; break;
        case 3: sum = sum > 999 ? sum - 999 : sum * 5; break;
        case 4: *(volatile u16 *)&cells[1] = i; break;
        case 5: __asm__ volatile("" : "+r"(sum)); break;
        }
    }
    return sum;
}
"""
STAGES = pass_names()[pass_names().index("select") :]


def dump(target, source, stage):
    outcome = isaforge("compile", "-t", target, source, "--print-after", stage)
    assert outcome.status == 0, outcome.err
    return outcome.err


@pytest.mark.parametrize("target", ["rv32im", "toy", "toy16", "arm", "hexagon"])
def test_every_stage_reads_back_and_runs(target, tmp_path):
    source = write(tmp_path, "f.c", SOURCE)
    wanted = call(target, source, "f", 40)
    parts = re.split(r"^\S+ '\w+' after (\w+)\n", dump(target, source, "all"), flags=re.MULTILINE)
    printed = list(zip(parts[1::2], parts[2::2], strict=True))
    for stage in STAGES:
        text = "".join(function for after, function in printed if after == stage)
        path = write(tmp_path, f"{stage}.mir", text)
        again = succeed("opt", "-t", target, path)
        assert re.sub(r"\.LBB\d+_", ".L", again).split() == text.split(), stage
        assert call(target, path, "f", 40) & 0xFFFF == wanted, stage


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("f:\n add %x, %y, a0\n", "f.mir:2:2: error: %y is never defined"),
        ("f:\n li %x:gpx, 1\n", "did you mean 'gpr'?"),
        ("f:\n beqz a0, .Lmissing\n", "has no label '.Lmissing'"),
        ("f:\n addi %x, a0, 5000\n", "f.mir:2:2: error:"),
        ("f:\n PHI %x, [a0, .L1]\n.L1:\n ret\n", "one value for each block"),
        (" ret\n", "this is in no function"),
        ("", "the file is empty"),
    ],
)
def test_mistakes_are_located(text, message, tmp_path):
    outcome = isaforge("opt", "-t", "rv32im", write(tmp_path, "f.mir", text))
    assert outcome.status == 1 and message in outcome.err


def test_a_register_may_be_written_twice(tmp_path):
    text = (
        "f:\n li %s, 0\n.L1:\n add %s, %s, a0\n addi a0, a0, -1\n bnez a0, .L1\n mv a0, %s\n ret\n"
    )
    assert call("rv32im", write(tmp_path, "f.mir", text), "f", 10) == 55


def test_mutated_text_compiles_or_gets_a_located_error(tmp_path):
    rng = random.Random(1)
    words = re.findall(r"\s+|[\w.%]+|.", dump("rv32im", write(tmp_path, "f.c", SOURCE), "select"))
    refused = compiled = 0
    for _ in range(150):
        changed = words.copy()
        for _ in range(rng.randint(1, 2)):
            at = rng.randrange(len(changed))
            changed[at : at + rng.choice([0, 1, 1, 8])] = rng.sample(words, rng.randint(0, 1))
        outcome = isaforge("compile", "-t", "rv32im", write(tmp_path, "f.mir", "".join(changed)))
        if outcome.status:
            assert outcome.status == 1 and re.search(r"f\.mir(:\d+:\d+)?: error: ", outcome.err)
            refused += 1
        elif "".join(changed).split() != "".join(words).split():
            assemble(load_target("rv32im"), outcome.out, "f.s")
            compiled += 1
    assert refused > 50 and compiled > 5, (refused, compiled)


FAR_LOADS = """
format: 1
extends: rv32im
instructions:
  far:
    operands: {rd: gpr, rs: gpr, at: {unsigned: 32}}
    asm: far $rd, $at($rs)
    bits: at 000000000000 rs 000 rd 0001011
    does: rd = mem32[rs + at]
"""
NAMED_AS_NOTES = {
    "hexagon": ["r0 = ##{}", "call {}  twice", "{{ r0 = #1; call {} }}"],
    "rv32im": ["jal {}", "jal {}  twice", "CONST a0, {}", 'ASM "", in {}  volatile'],
    "arm": ["bne {}", "bl {}  uses(r0)  twice"],
}


@pytest.mark.parametrize("target", NAMED_AS_NOTES)
@pytest.mark.parametrize("name", ["twice", "volatile", "joined", "table", "uses", "in"])
def test_a_symbol_may_have_the_name_of_a_note(target, name, tmp_path):
    def printed(text):
        return succeed("opt", "-t", target, write(tmp_path, "f.mir", text))

    text = "f:\n" + "".join(f"  {line}\n" for line in NAMED_AS_NOTES[target])
    plain = printed(text.format(*["other"] * 4))
    named = printed(text.format(*[name] * 4))
    assert named.replace(f'"{name}"', name) == plain.replace("other", name)
    assert printed(named) == named


@pytest.mark.parametrize(
    ("line", "printed"),
    [
        ("far a0, table(a1)", "far a0, table(a1)"),
        ("far a0, uses(a1) volatile", "far a0, uses(a1) volatile"),
        ("jal     twice", "jal twice"),
        ("jal twice twice", "jal twice twice"),
        ("ecall volatile", "ecall volatile"),
    ],
)
def test_notes_start_where_the_instruction_is_whole(line, printed, tmp_path):
    target = write(tmp_path, "far.yaml", FAR_LOADS)
    text = succeed("opt", "-t", target, write(tmp_path, "f.mir", f"f:\n {line}\n ret\n"))
    assert " ".join(text.split()) == f"f: {printed} ret"
