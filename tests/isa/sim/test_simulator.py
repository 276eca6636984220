"""What a run looks like from outside, in every engine."""

import contextlib
import io
import os
import signal
import socket
import subprocess
import sys

import pytest

from isa.asm.assembler import assemble
from isa.binary.image import Image, Segment
from isa.binary.linker import link
from isa.description.targets import load_target
from isa.model import JUMP
from isa.model.binding import bind_group
from isa.model.encoding import Decoder
from isa.sim import simulator as simulator_module
from isa.sim.engine import groups, native, stepper, toolchain, traces
from isa.sim.simulator import Fault, Simulator
from isa.source import InputError
from tests.oracles import ROOT, tool

EXIT = "li a7, 93; ecall"


def build(source, target="rv32im", base=None):
    target = load_target(str(target))
    text = ".globl _start\n_start:\n" + source.replace(";", "\n") + "\n"
    return target, link(target, [assemble(target, text, "test.s")], base=base)


@pytest.fixture(params=["stepper", "traces", "core", "regions"])
def start(request, monkeypatch):
    """Makes simulators that lean on one engine as early as they can."""
    monkeypatch.setattr(traces, "HOT", 1 << 30 if request.param == "stepper" else 2)
    engine = "python" if request.param in ("stepper", "traces") else "native"
    if engine == "native":
        tool("cc")
    if request.param == "regions":
        monkeypatch.setattr(simulator_module, "_NATIVE_SLICE", 100)
        monkeypatch.setattr(native, "REGION_COST", 150)
        monkeypatch.setattr(native, "GROUP_COST", 0)

    def make(source, target="rv32im", base=None, **options):
        return Simulator(*build(source, target, base), engine=engine, **options)

    return make


def fault_of(machine, *args):
    with pytest.raises(Fault) as caught:
        machine.run(*args)
    return caught.value


SQUARES = f"""
    li a0, 0; li s0, 100
again: mv a1, s0; jal square; add a0, a0, a1; addi s0, s0, -1; bnez s0, again
done: {EXIT}
square: mul a1, a1, a1; ret
"""


def test_counts_and_profile(start):
    machine = start(SQUARES)
    assert machine.run() == 338350 & 255
    assert machine.counters() == {"run.instructions": 704, "run.cycles": 904}
    profile = machine.profile()
    assert profile.functions == {"again": 500, "square": 200, "_start": 2, "done": 2}
    assert profile.opcodes["mul"] == 100 and list(profile.opcodes)[0] == "addi"
    assert str(profile).splitlines()[1].split() == ["500", "71.0%", "again"]


def test_the_step_limit_is_exact_and_the_run_resumes(start):
    machine = start(SQUARES)
    for total, limit in ((0, 0), (1, 1), (354, 353), (703, 349)):
        assert f"limit of {limit} steps" in fault_of(machine, limit).cause
        assert machine.steps == sum(machine.profile().opcodes.values()) == total
    assert machine.run(1) == 338350 & 255


def test_stopping_within_code_that_is_already_hot(start):
    machine = start(SQUARES)
    fault_of(machine, 2 + 7 * 60)
    assert machine.run(stop_at=machine.image.symbols["square"] + 4) is None
    assert machine.get("a1") == 40 * 40
    assert machine.run(stop_at=machine.image.symbols["done"]) is None
    assert (machine.get("a0"), machine.steps) == (338350, 702)


@pytest.mark.parametrize("access", ["lw a1, 0(a0)", "lw zero, 0(a0)", "sw a1, 0(a0)"])
def test_running_off_the_end_of_memory(start, access):
    machine = start(f"addi a0, sp, -303; walk: addi s0, s0, 1; {access}; addi a0, a0, 1; j walk")
    top, fault = machine.get("sp"), fault_of(machine)
    kind = "load" if access[0] == "l" else "store"
    assert str(fault) == (
        f"bad address: {kind} of 4 bytes at {top - 3:#x}, at {machine.pc:#x} (walk+0x4): {access}"
    )
    assert (machine.get("s0"), machine.steps) == (301, 1 + 4 * 300 + 1)
    assert sum(machine.profile().opcodes.values()) == machine.steps


@pytest.mark.parametrize(
    ("source", "cause", "text"),
    [
        ("nop; .word 0", "bad opcode", ""),
        ("nop; ebreak", "the instruction called fault()", "ebreak"),
        ("jr zero", "bad address: no memory", ""),
        ("j .+2", "bad address: instructions are aligned", ""),
    ],
)
def test_faults(start, source, cause, text):
    machine = start(source)
    fault = fault_of(machine)
    assert fault.cause.startswith(cause)
    assert (fault.instruction, fault.address, machine.steps) == (text, machine.pc, 1)


def test_an_instruction_with_no_meaning(start, tmp_path):
    path = tmp_path / "half.yaml"
    path.write_text("format: 1\nregisters: {r: r0..r3}\ninstructions: {idle: {bits: 00000001}}\n")
    machine = Simulator(*build("idle", path, base=0))
    assert str(fault_of(machine)).startswith("'idle' has no `does`")


def test_a_faulting_instruction_writes_nothing(start):
    machine = start("sub r0, sp, #408; mov r1, #7; 1: stm r0!, {r1-r4}; b 1b", "arm")
    assert "store of 4 bytes" in fault_of(machine).cause
    assert machine.get("r0") == machine.get("sp") - 8
    assert machine.read(machine.get("r0") - 16, 24) == bytes([7]) + bytes(23)


def test_self_modifying_code(start):
    source = f"""
        li s0, 200; la s1, patch; li s2, 0x100000
    again: andi t0, s0, 63; bnez t0, patch
        lw t0, 0(s1); add t0, t0, s2; sw t0, 0(s1)
    patch: addi a0, a0, 0; addi s0, s0, -1; bnez s0, again; {EXIT}"""
    machine = start(source)
    machine.run()
    assert machine.get("a0") == 64 * (1 + 2 + 3)
    assert sum(machine.profile().opcodes.values()) == machine.steps


def test_rewriting_an_instruction_keeps_the_other_translations(start, monkeypatch):
    source = f"""
        li s0, 300; la s1, patch; li s2, 0x100000
    again: lw t0, 0(s1); xor t0, t0, s2; sw t0, 0(s1); call patch; li t1, 5
    1:  addi t1, t1, -1; bnez t1, 1b
        addi s0, s0, -1; bnez s0, again; {EXIT}
    patch: addi a0, a0, 0; ret"""
    translated = []
    for owner, name in ((traces._Translator, "_group"), (native.Tiler, "tile")):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, real=real: translated.append(1) or real(*a))
    machine = start(source)
    assert machine.run() == 150
    assert sum(machine.profile().opcodes.values()) == machine.steps
    assert len(translated) < 100


def test_rewritten_code_that_has_settled_is_translated_again(start, monkeypatch):
    machine = start("1: addi a0, a0, 1; j 1b")
    fault_of(machine, 1000)
    machine.write(machine.image.entry, (0x00250513).to_bytes(4, "little"))
    fault_of(machine, 1000)
    stepped, step = [], stepper.Stepper.step
    monkeypatch.setattr(stepper.Stepper, "step", lambda *a: stepped.append(1) or step(*a))
    fault_of(machine, 1000)
    assert len(stepped) < 10 or traces.HOT > 1000


def crc(value, rounds=32):
    for _ in range(rounds):
        value = value >> 1 ^ (0xEDB88320 if value & 1 else 0)
    return value


ROUND = "t = (t >> 1) ^ (0xedb88320 if t[0] else 0)"
BOTH_ARMS = "t = (t >> 1) ^ 0xedb88320 if t[0] else t >> 1"
CHOSEN = "t = t + 3 if rs2[i] else t ^ i"


def chosen(value, bits):
    for i in range(32):
        value = value + 3 & 0xFFFFFFFF if bits >> i & 1 else value ^ i
    return value


@pytest.mark.parametrize(
    "does, model",
    [
        (f"t = rs1 ^ rs2|{ROUND}|rd = t", lambda a, b: crc(a ^ b)),
        (f"t = rs1 ^ rs2|{BOTH_ARMS}|rd = t", lambda a, b: crc(a ^ b)),
        (f"t = rs1|{CHOSEN}|rd = t", chosen),
        (f"t = mem32[sp] + rs1|{CHOSEN}|rd = t", chosen),
        (
            f"t = rs1 + mem32[sp - (rs2[0] == 0) * sp]|{CHOSEN}|if rs2[0]: rd = t",
            lambda a, b: chosen(a, b) if b & 1 else a,
        ),
        (
            "t = zext(rs1, 128)|t = t + (t << 3)|rd = t[95:64] + rs2",
            lambda a, b: (a * 9**32 >> 64) + b & 0xFFFFFFFF,
        ),
    ],
)
def test_a_local_that_is_read_twice_is_computed_once(start, tmp_path, does, model):
    first, repeated, last = does.split("|")
    (tmp_path / "t.yaml").write_text(f"""format: 1
extends: rv32im
instructions:
  rounds:
    operands: {{rd: gpr, rs1: gpr, rs2: gpr}}
    bits: 0000000 rs2 rs1 000 rd 0001011
    does: |
      {first}
      for i in range(32): {repeated}
      {last}
""")
    source = f"""addi sp, sp, -4; li a0, 77; li s0, 40; li s1, 0x3779b1
        1: add s2, s2, s1; rounds a0, a0, s2; addi s0, s0, -1; bnez s0, 1b; {EXIT}"""
    machine = start(source, tmp_path / "t.yaml")
    machine.run()
    value = 77
    for count in range(1, 41):
        value = model(value, count * 0x3779B1)
    assert machine.get("a0") == value


def test_output_is_not_held_back_and_input_is_not_waited_for(start):
    source = """addi s0, sp, -64
        li a7, 63; li a0, 0; mv a1, s0; li a2, 64; ecall; mv a2, a0
        li a7, 64; li a0, 1; ecall; 1: j 1b"""
    near, far = socket.socketpair()
    with near, far, far.makefile("rb") as stdin, far.makefile("wb") as stdout:
        far.settimeout(30)
        near.sendall(b"ping")
        near.setblocking(False)
        heard = []

        def listen(steps):
            with contextlib.suppress(BlockingIOError):
                heard.append(near.recv(64))

        fault_of(start(source, stdin=stdin, stdout=stdout, progress=listen), 100)
    assert heard == [b"ping"]


def test_writing_code_from_outside(start):
    machine = start("1: addi a0, a0, 1; j 1b")
    fault_of(machine, 1000)
    machine.write(machine.image.entry, (0x00250513).to_bytes(4, "little"))
    fault_of(machine, 1000)
    assert machine.get("a0") == 1500


def test_data_below_the_code_and_outside_ram(start):
    source = "j 1f; n: .word 0; 1: li s0, 300; 2: lw a0, 4(zero); add a0, a0, s0; sw a0, 4(zero);"
    machine = start(f"{source} addi s0, s0, -1; bnez s0, 2b; {EXIT}", base=0)
    machine.run()
    assert machine.read(4, 4) == (45150).to_bytes(4, "little")


def test_system_calls(start):
    source = """addi s0, sp, -64
        li a7, 63; li a0, 0; mv a1, s0; li a2, 9; ecall; mv a2, a0
        li a7, 64; li a0, 1; ecall; li a0, 2; li a2, 2; ecall; li a0, 5; ecall; mv s1, a0
        li a0, 1; li a2, 65; ecall"""
    out, errors = io.BytesIO(), io.BytesIO()
    machine = start(source, stdin=io.BytesIO(b"a\nbc"), stdout=out, stderr=errors)
    assert "load of 65 bytes" in fault_of(machine).cause
    assert (out.getvalue(), errors.getvalue()) == (b"a\nbc", b"a\n")
    assert machine.get("s1") == -9 & 0xFFFFFFFF


def test_a_console_within_ram(start, tmp_path):
    path = tmp_path / "mapped.yaml"
    memory = "{start: 0x100, size: 8K, stack: 1K, output: 0x700, input: 0x704, exit: 0x708}"
    path.write_text(f"format: 1\nextends: rv32im\nmemory: {memory}\n")
    source = "1: lw a0, 0x704(zero); bltz a0, 2f; sb a0, 0x700(zero); j 1b; 2: sw a0, 0x708(zero)"
    out = io.BytesIO()
    assert start(source, path, stdin=io.BytesIO(bytes(range(256))), stdout=out).run() == 255
    assert out.getvalue() == bytes(range(256))


def test_the_trace():
    log = io.StringIO()
    source = "movs r0, #5; moveq r1, #1; str r0, [sp, #-4]!; mov r7, #1; svc #0"
    target, image = build(source, "arm", base=0x8000)
    machine = Simulator(target, image, trace=log)
    below = f"{machine.get('sp') - 4:08x}"
    assert machine.run() == 5
    assert [line.split("\t") for line in log.getvalue().splitlines()][:3] == [
        ["00008000", "0500b0e3", "movs r0, #5", "N=0 Z=0 r0=00000005"],
        ["00008004", "0110a003", "moveq r1, #1", ""],
        ["00008008", "04002de5", "str r0, [sp, #-4]!", f"mem32[{below}]=00000005 sp={below}"],
    ]


def test_a_group_reads_the_old_state_and_takes_its_first_jump(start, monkeypatch):
    def in_threes(decoder, data, start, address):
        return [decoder.decode(data, start + offset, address) for offset in (0, 4, 8)]

    monkeypatch.setattr(groups, "decode_group", in_threes)
    machine = start(
        """li a0, 1; li a1, 2; li s0, 100
        1: mv a0, a1; mv a1, a0; addi s0, s0, -1
        beqz s0, .+12; j .-12; nop
        2: nop; nop; nop"""
    )
    fault_of(machine, 199)
    assert (machine.get("a0"), machine.get("a1"), machine.get("s0")) == (2, 1, 1)
    assert machine.run(2, stop_at=machine.image.entry + 36) is None


def test_conditional_writes_in_one_group_do_not_undo_each_other():
    target, image = build("moveq r0, #1; movne r0, #2; popeq {r1, pc}", "arm")
    decoded = [Decoder(target).decode(image.segments[0].data, at, 0) for at in (0, 4, 8)]
    statements = bind_group(target, [(it.instr, it.values) for it in decoded], 0, 12)
    assert repr(statements[0].args[0]) == "select32(Z, 1, 2)"
    assert statements[-1].kind == JUMP and statements[-1].args[0].args[2].value == 12


LONG = f"li s0, 30000; 1: add a0, a0, s0; addi s0, s0, -1; bnez s0, 1b; {EXIT}"


@pytest.fixture
def cold(monkeypatch, tmp_path):
    monkeypatch.setenv("ISAFORGE_CACHE", str(tmp_path))
    monkeypatch.setattr(native, "_CORES", {})
    monkeypatch.setattr(simulator_module, "_BUILD_AFTER", 50000)


def test_a_long_run_changes_engine_and_a_damaged_core_is_rebuilt(cold, tmp_path):
    tool("cc")
    path = tmp_path / "small.yaml"
    kept = ("add", "addi", "lui", "bne", "ecall")
    others = [it.name for it in load_target("rv32im").instructions if it.name not in kept]
    path.write_text(f"format: 1\nextends: rv32im\nremove: {' '.join(others)}\n")
    for _ in range(2):
        machine = Simulator(*build(LONG, path))
        assert machine.run() == 450015000 & 255
        assert isinstance(machine._runner, native.NativeEngine)
        assert machine.counters() == {"run.instructions": 90004, "run.cycles": 90004}
        native._CORES.clear()
        [library] = (tmp_path / "native").iterdir()
        library.write_bytes(library.read_bytes()[:5000])


def test_without_a_c_compiler(cold, monkeypatch):
    monkeypatch.setattr(toolchain, "_COMPILERS", ())
    monkeypatch.setitem(sys.modules, "ziglang", None)
    assert Simulator(*build(LONG)).run() == 450015000 & 255
    with pytest.raises(InputError, match="no C compiler"):
        Simulator(*build(LONG), engine="native").run()


def test_ctrl_c_stops_native_code():
    tool("cc")
    script = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "import sys; sys.path.append('.')\n"
        "from tests.isa.sim.test_simulator import *\n"
        "tell = lambda steps: print(flush=True)\n"
        "Simulator(*build('j .'), engine='native', progress=tell).run()"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], cwd=ROOT, **pipes) as child:
        try:
            child.stdout.readline()
            os.kill(child.pid, signal.SIGINT)
            assert b"KeyboardInterrupt" in child.communicate(timeout=60)[1]
        finally:
            child.kill()


def test_too_much_memory_is_refused():
    with pytest.raises(InputError, match="limit of 4 GiB"):
        Simulator(load_target("rv64im"), Image([Segment(1 << 40, b"", 1 << 40)]))
