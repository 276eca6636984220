"""The Hexagon description and its packets, against llvm-mc, keystone and QEMU."""

import io
import re
import struct
import subprocess
from functools import cache
from random import Random

import pytest

from isa.asm.assembler import assemble
from isa.asm.printer import Printer
from isa.binary.disassembler import disassemble
from isa.binary.formats import write_image
from isa.binary.linker import link
from isa.description.targets import load_target
from isa.expr import evaluate, leaves, walk
from isa.expr.ops import LOAD
from isa.model import STORE, Immediate, Register, packets
from isa.model.binding import bind
from isa.model.encoding import Decoder
from isa.model.legality import size_of
from isa.model.sampling import random_packet
from isa.sim.simulator import Simulator
from isa.source import InputError
from tests.oracles import call, import_keystone, tool

MC = ["-triple=hexagon", "-mcpu=hexagonv66", "-mno-compound", "-mno-pairing"]
SEPARATOR = 0xFFFFFFFF


@pytest.fixture(scope="module")
def target():
    return load_target("hexagon")


@cache
def decoder():
    return Decoder(load_target("hexagon"))


def labels(instr):
    return [operand.index for operand in instr.operands if operand.kinds[0].relative]


def text_of(printer, members):
    return "{ " + "; ".join(printer.instruction(*member) for member in members) + " }"


def sample(target, instr, rng):
    """A packet that ends with an instruction, with its label at a distance from the packet."""
    members = random_packet(target, instr, rng, 0)
    for position in labels(instr):
        kind = instr.operands[position].kinds[0]
        members[-1][1][position] = Immediate(rng.randrange(kind.low, kind.high, 4), ".")
    return members


def ours(target, text):
    return link(target, [assemble(target, text, "test.s")], entry="").segments[0].data


def theirs(text, folder):
    call("llvm-mc-19", *MC, "-filetype=obj", "-o", folder / "a.o", stdin=text)
    call("llvm-objcopy-19", "-O", "binary", "-j", ".text", folder / "a.o", folder / "a.bin")
    return (folder / "a.bin").read_bytes()


def runs_of_words(data):
    found = [[]]
    for (word,) in struct.iter_unpack("<I", data):
        found.append([]) if word == SEPARATOR else found[-1].append(word)
    return found[:-1]


def unordered(words):
    """What stays the same when members change slots."""
    if len(words) > 2:  # a distance may change too
        data = struct.pack(f"<{len(words)}I", *words)
        members = packets.decode_group(decoder(), data, 0, 0)
        if sum(len(member.instr.new) for member in members) == 2:
            printer = Printer(decoder().target)
            return sorted(printer.instruction(it.instr, it.values, it.kinds) for it in members)
    return sorted(word & ~0xC000 for word in words), [word >> 14 & 3 for word in words]


def test_every_instruction_encodes_as_llvm_mc_does(target, tmp_path):
    rng, printer = Random(1), Printer(target)
    texts = [text_of(printer, sample(target, i, rng)) for i in target.instructions for _ in "1234"]
    source = "".join(f"{text}\n.word {SEPARATOR}\n" for text in texts)
    both = runs_of_words(ours(target, source)), runs_of_words(theirs(source, tmp_path))
    wrong = [
        f"{text} {[hex(word) for word in mine + other]}"
        for text, mine, other in zip(texts, *both, strict=True)
        if unordered(mine) != unordered(other)
    ]
    assert not wrong, "\n".join(wrong[:40])


def test_every_instruction_encodes_as_keystone_does(target):
    """Extenders, labels and traps aside, which keystone gets wrong."""
    keystone = import_keystone()
    assembler = keystone.Ks(keystone.KS_ARCH_HEXAGON, keystone.KS_MODE_BIG_ENDIAN)
    rng, printer, wrong, compared = Random(2), Printer(target), [], 0
    newer = ("sub_mpyi", "brkpt")  # than keystone, as are hints on indirect jumps
    for instr in target.instructions:
        if labels(instr) or instr.family in ("trap0", *newer):
            continue
        samples = (sample(target, instr, rng) for _ in range(40))
        members = next((it for it in samples if all(size_of(*m) == 4 for m in it)), None)
        if members is not None:
            text = text_of(printer, members)
            if instr.family == "jumpr_if" and not instr.new or "sub_mpyi" == members[0][0].name:
                continue
            code = bytes(assembler.asm(text)[0] or [])
            mine = packets.encode_packet(target, members, 0)
            words = [struct.unpack(f"<{len(data) // 4}I", data) for data in (mine, code)]
            compared += 1
            if unordered(words[0]) != unordered(words[1]):
                wrong.append(f"{text} {mine.hex()} {code.hex()}")
    assert not wrong, "\n".join(wrong[:40])
    assert compared > 500


def random_members(target, rng, families):
    members = []
    for _ in range(rng.randint(2, 3)):
        members += sample(target, rng.choice(rng.choice(families)), rng)
    return members


def by_issue(instrs):
    found = {}
    for instr in instrs:
        found.setdefault(instr.issue.name, []).append(instr)
    return list(found.values())


def issues(members):
    return {instr.issue.name for instr, _ in members}


def refusal(target, members):
    return packets.refusal(target, members, sum(size_of(*member) for member in members))


def test_packets_are_legal_where_llvm_mc_takes_them(target):
    rng, printer, families = Random(3), Printer(target), by_issue(target.instructions)
    cases = [random_members(target, rng, families) for _ in range(2500)]
    source = "".join(text_of(printer, members) + "\n" for members in cases)
    done = subprocess.run([tool("llvm-mc-19"), *MC], input=source, capture_output=True, text=True)
    refused = {int(line) - 1 for line in re.findall(r"<stdin>:(\d+):\d+: error", done.stderr)}
    wrong = []
    for number, members in enumerate(cases):
        reason = refusal(target, members)
        # The machine ANDs two writes of a predicate, and a taken jump cancels a call's link.
        stricter = re.match(r"p\d is written twice|.*'call", reason)
        # The manual lists these. No `issue` tells integer `xtype` from float, or a late predicate.
        stricter = stricter or re.search(r"_locked_store' must be alone", reason)
        stricter = stricter or "_locked' cannot share" in reason and "xtype" in issues(members)
        stricter = stricter or re.search(r"\+\+|barrier|allocframe", text_of(printer, members))
        # llvm-mc trusts that two different predicates are never both true.
        guards = set(re.findall(r"if \(!?(p\d)", text_of(printer, members)))
        stricter = stricter or len(guards) > 1 and "is written twice" in reason
        if bool(reason) != (number in refused) and not (reason and stricter):
            wrong.append(f"{text_of(printer, members)} {reason or 'is legal'}")
    assert not wrong, "\n".join(wrong[:40])
    assert 300 < len(refused) < 2200


@pytest.mark.parametrize(
    "text",
    [
        "{ r0 = memw_locked(r1); r2 = add(r3,r4) }",
        "{ p0 = cmp.eq(r2,r3); r1:0 = memd_locked(r4); r5 = #1 }",
        "{ dealloc_return; r0 = memw(r1+#4) }",
        "{ r0 = memw(r1+#4); dealloc_return }",
        "{ r2 = #1; dealloc_return; r0 = memub(r1+#4) }",
    ],
)
def test_packets_with_a_load_in_a_fixed_slot_encode_as_llvm_mc_s(target, text, tmp_path):
    assert ours(target, text) == theirs(text, tmp_path)


def test_packets_decode_and_disassemble_to_what_they_were(target):
    rng, printer, families = Random(4), Printer(target), by_issue(target.instructions)
    cases = [sample(target, instr, rng) for instr in target.instructions]
    cases += [random_members(target, rng, families) for _ in range(1000)]
    source = "".join(text_of(printer, it) + "\n" for it in cases if not refusal(target, it))
    image = link(target, [assemble(target, source, "test.s")], entry="")
    text = disassemble(target, image)
    assert ".byte" not in text, re.findall(r".*\.byte.*", text)[:20]
    assert ours(target, text) == image.segments[0].data


# Each case loads all registers from a record, runs one packet, and stores them in the record.
SPARE = ("r28", "r29")  # the record, and the next case
RECORD = 32 * 4 + 8 + 56  # registers, predicates, and memory to work on
DATA = 0x10000 * 8


def accesses(target, member, state):
    """The addresses and sizes that an instruction loads from or stores to."""
    found = []
    for statement in bind(target, *member, 0, 4):
        if statement.kind == STORE:
            found.append((statement.args[0], statement.args[1].width // 8))
        for arg in statement.args:
            found += [(part.args[0], part.width // 8) for part in walk(arg) if part.op == LOAD]
    return [
        (evaluate(at, {leaf: state[leaf.name] for leaf in leaves(at)}), size) for at, size in found
    ]


def aim(target, member, state, area, rng):
    """Change a base register or an absolute address, so that an access lands in the area."""
    instr, values = member
    for address, size in accesses(target, member, state)[:1]:
        shift = area + rng.randrange(0, 16, size) - address
        named = {operand.name: operand.index for operand in instr.operands}
        base = named.get("rs", named.get("rx"))
        if base is None:
            values[named["off"]] = Immediate(values[named["off"]].value + shift & 0xFFFFFFFF)
        else:
            state[values[base].name] = state[values[base].name] + shift & 0xFFFFFFFF


def random_word(rng):
    small = rng.randrange(-70, 70) & 0xFFFFFFFF
    return rng.choice([rng.getrandbits(32), rng.getrandbits(32), small, small & 3, 1 << small % 32])


def executable(target, members, rng, number):
    """A state in which a packet stays within its record, or None."""
    area = DATA + number * RECORD + 136
    state = {f"r{n}": random_word(rng) for n in range(32)}
    state |= {f"p{n}": rng.getrandbits(8) for n in range(4)}
    for instr, values in members:
        used = [value for value in values if isinstance(value, Register)]
        if any(part.name in SPARE for register in used for part in register.parts or [register]):
            return None
        aim(target, (instr, values), state, area, rng)
        for position in labels(instr):
            values[position] = Immediate(0, f".L{number}_{rng.randrange(2)}")
    for member in members:
        for address, size in accesses(target, member, state):
            if address % size or not 0 <= address - area <= 56 - size:
                return None
    return None if refusal(target, members) else state


def program(printer, cases):
    others = [n for n in range(32) if f"r{n}" not in SPARE]
    code = ["exchange:", *(f"memw(r28+#{4 * n}) = r{n}" for n in others)]
    code += [f"r0 = p{n}; memb(r28+#{128 + n}) = r0" for n in range(4)]
    code += [f"r28 = add(r28,#{RECORD})", "enter:"]
    code += [f"r0 = memub(r28+#{128 + n}); p{n} = r0" for n in range(4)]
    code += [*(f"r{n} = memw(r28+#{4 * n})" for n in others), "jumpr r29"]
    code += [".globl _start", "_start: r28 = ##records; r29 = ##.L0; jump enter"]
    data = []
    for number, (members, state, memory) in enumerate(cases):
        code += [f".L{number}: {text_of(printer, members)}", "memb(r28+#116) = r28"]
        code += [f".L{number}_0: memw(r28+#112) = r28"]
        code += [f".L{number}_1: {{ r29 = ##.L{number + 1}; jump exchange }}"]
        data += [".word " + ", ".join(str(state[f"r{n}"]) for n in range(32))]
        data += [".byte " + ", ".join(map(str, [*(state[f"p{n}"] for n in range(4)), 0, 0, 0, 0]))]
        data += [".byte " + ", ".join(map(str, memory))]
    code += [f".L{len(cases)}: r0 = #1; r1 = ##records; r2 = ##{len(cases) * RECORD}"]
    code += ["r6 = #64; trap0(#1); r0 = #7; r6 = #93; trap0(#1)"]
    return "\n".join([*code, ".data", f".balign {DATA}", "records:", *data, f".zero {RECORD}"])


def run_qemu(target, image, folder):
    path = folder / "a.elf"
    path.write_bytes(write_image(target, image, "elf"))
    path.chmod(0o755)
    done = subprocess.run([tool("qemu-hexagon"), path], capture_output=True, timeout=60)
    return done.returncode, done.stdout


def test_packets_do_what_they_do_under_qemu(target, tmp_path):
    rng, cases = Random(5), []
    elsewhere = ("allocframe", "deallocframe", "dealloc_return", "jumpr", "jumpr_if", "callr")
    usable = [i for i in target.instructions if not i.side_effects and i.family not in elsewhere]
    families = by_issue(usable)
    for instr in usable + [None] * 400:
        state = None
        while state is None:
            members = sample(target, instr, rng) if instr else random_members(target, rng, families)
            state = executable(target, members, rng, len(cases))
        cases.append((members, state, rng.randbytes(56)))
    printer = Printer(target)
    image = link(target, [assemble(target, program(printer, cases), "test.s")])
    assert image.symbols["records"] == DATA
    output = io.BytesIO()
    assert Simulator(target, image, stdout=output, engine="python").run() == 7
    status, expected = run_qemu(target, image, tmp_path)
    assert (status, len(expected)) == (7, len(cases) * RECORD)
    wrong = [
        text_of(printer, case[0])
        for number, case in enumerate(cases)
        for record in [slice(number * RECORD, (number + 1) * RECORD)]
        if output.getvalue()[record] != expected[record]
    ]
    assert not wrong, "\n".join(wrong[:40])


def test_frames_and_indirect_jumps_work_as_under_qemu(target, tmp_path):
    source = """
        .globl _start
        _start: { r16 = sp; r2 = ##twice; r0 = #5 }
            callr r2
            { p0 = cmp.eq(r16,sp); if (!p0.new) r0 = #0; r2 = ##done }
            if (!p0) jumpr r2
            { r0 = add(r0,#1); if (p0) jumpr:t r2 }
            brkpt
        done: r6 = #93
            trap0(#1)
        twice: allocframe(#16)
            { memw(sp+#4) = r0; call step }
            r1 = memw(fp+#-12)
            { r0 = add(r0,r1); dealloc_return }
        step: allocframe(#0)
            { r0 = mpyi(r0,#3); deallocframe }
            jumpr lr
    """
    image = link(target, [assemble(target, source, "test.s")])
    assert Simulator(target, image).run() == run_qemu(target, image, tmp_path)[0] == 21


def test_a_packet_may_span_lines_and_be_written_in_any_order(target):
    one_line = ours(target, "{ r0 = add(r1,r2); r3 = memw(r4+#8); memw(r5+#0) = r0.new }")
    spread = "{\r\n\tmemw(r5) = R0.new // a comment\r\n r3 = memw(r4+#8)\n\n r0 = add(r1,r2) }"
    assert ours(target, spread) == one_line
    assert len(packets.decode_group(decoder(), one_line, 0, 0)) == 3
    assert ours(target, "a: { nop } b: { nop }") == ours(target, "nop; nop")


def test_a_far_branch_takes_an_extender_if_its_packet_has_room(target, tmp_path):
    source = "{ r0 = #1; if (p0) jump far }\n.zero 70000\nfar: nop\n"
    assert ours(target, source)[:12] == theirs(source, tmp_path)[:12]
    with pytest.raises(InputError, match="distance"):
        ours(target, source.replace("r0 = #1", "r0 = #1; r1 = #1; r2 = #1"))


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("{ nop; nop; nop; nop; nop }", "5 words, and the limit is 4"),
        ("{ r0 = ##1; r1 = ##2; nop }", "5 words, 2 of them for constants"),
        ("{ r0 = abs(r0); r1 = abs(r0); r2 = abs(r0) }", "no slot .* 'abs' takes 3 or 2"),
        ("{ r0 = #1; r1:0 = #2 }", "r0 is written twice"),
        ("{ if (p0) r0 = #1; if (!p1) r0 = #2 }", "r0 is written twice"),
        ("r0 = memw(r0++#4)", "r0 is written twice"),
        ("{ trap0(#1); nop }", "'trap0' must be alone"),
        ("{ memw(r0+#0) += #1; memw(r1+#0) = r2 }", "cannot share a packet"),
        ("a: { jump a; if (p0) jump a }", "always jumps"),
        ("if (p0.new) r0 = #1", "nothing else in this packet gives p0 a new value"),
        ("{ r1:0 = #1; memw(r2+#0) = r0.new }", "whole result"),
        ("{ if (p0) r0 = #1; memw(r2+#0) = r0.new }", "under no condition or the same"),
        ("{ nop\nhere: nop }", "only instructions"),
        ("{ nop", "never closed"),
        ("{ nop\n{ nop }", "not closed before"),
        ("nop }", "closes no packet"),
        ("{ }", "needs an instruction"),
    ],
)
def test_an_illegal_packet_is_refused_with_its_reason(target, source, reason):
    with pytest.raises(InputError, match=reason):
        ours(target, source)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ("packets: {slots: 1 1}", "from 1 to 8 different names"),
        ("packets: {slots: 1 0}", "there is no slot '3'"),
        ("packets: {mark: {bits: 14:15}}", "high:low"),
        ("packets: {mark: {more: 1}}", "expected 2 binary digits"),
        ("packets: {mark: {more: 11}}", "must hold the mark of a last word"),
        ("packets: {issue: {alu: {without: stor}}}", "did you mean 'store'"),
        ("packets: {issue: {alu: {slot: 0}}}", "did you mean 'slots'"),
        ("instructions: {hop: {bits: 11110000, issue: alu}}", "one word of 4 bytes"),
        ("forms: {A: {issue: alus}}", "'alus' is not under `issue`"),
    ],
)
def test_a_mistake_in_the_rules_is_reported(change, reason, tmp_path):
    path = tmp_path / "changed.yaml"
    path.write_text(f"format: 1\nextends: hexagon\n{change}\n")
    with pytest.raises(InputError, match=reason):
        load_target(str(path))
