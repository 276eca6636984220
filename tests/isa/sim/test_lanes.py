"""Waves, their checks and launches, on the small SIMT machine of the examples."""

import ctypes
import io
import re
from array import array
from functools import cache

import pytest

import isa
from isa.description.loader import build_target
from tests.commands import isaforge, succeed, write
from tests.oracles import ROOT

SIMT = ROOT / "examples" / "simt8.yaml"
COLLATZ = ROOT / "examples" / "collatz.s"
# Leaves in v0 the address of this lane's word of the first argument.
START = "sload s3, 0(s0)\n smul s1, s1, s2\n vadd v9, v0, s1\n vshl v9, v9, 2\n wait 0\n"
START += "vmov v8, v0\n vadd v0, v9, s3\n"


@cache
def machine(more=""):
    text = f"format: 1\nextends: {SIMT}\n{more}"
    return build_target("mine.yaml", text)[0] if more else isa.load_target(SIMT)


def image_of(text, more=""):
    return isa.link(machine(more), [isa.assemble(machine(more), text, "k.s")], entry="")


def run(body, *args, count=8, more="", **options):
    """What each lane leaves in v1. v8 is its place in its work-group."""
    out = array("I", [0] * count)
    image = image_of(f"k:\n{START}{body}\n store v1, 0(v0)\n end", more)
    isa.launch(machine(more), image, "k", [out, *args], **options)
    return list(out)


def steps_to_one(n):
    return 0 if n <= 1 else 1 + steps_to_one(3 * n + 1 if n % 2 else n // 2)


def test_the_example_is_small_and_runs_a_divergent_kernel():
    assert len(SIMT.read_text().splitlines()) <= 150
    buffers = ["--arg", "u32[40]", "--arg", "u32[]=0..39"]
    shape = ["--groups", "2", "--group-size", "20"]
    printed = succeed("run", "-t", SIMT, COLLATZ, "--kernel", "collatz", *shape, *buffers)
    assert printed.split("\n")[0] == " ".join(str(steps_to_one(n)) for n in range(40))


def test_vector_instructions_read_the_mask_and_scalar_ones_do_not():
    instructions = {instr.name: instr for instr in machine().instructions}
    mask = machine().lanes.mask
    assert mask in instructions["vmov"].reads and mask in instructions["store"].reads
    assert mask not in instructions["smov"].reads + instructions["sload"].reads


def test_a_comparison_clears_the_bits_of_inactive_lanes():
    body = "mmov m1, 255\n vltu exec, v8, 4\n vne m1, v8, 1\n mmov exec, 255\n vsel v1, m1, 1, 0"
    assert run(body) == [1, 0, 1, 1, 0, 0, 0, 0]


@pytest.mark.parametrize(("least", "wanted"), [(2, 13), (7, 10)])
def test_a_uniform_result_is_the_first_active_lanes_or_else_lane_0s(least, wanted):
    body = f"vadd v2, v8, 10\n vltu exec, {least}, v8\n first s5, v2\n mmov exec, 255\n vmov v1, s5"
    assert run(body) == [wanted] * 8


MORE = """
spaces:
  own: {address: 8, scope: lane}
  any: {address: 32, windows: {own: 0x100, shared: 0x200}}
  shared: {address: 8, scope: group}
instructions:
  put:  {operands: {d: vector, a: scalar, n: tiny}, bits: 10000 0000000000 d a n,
         does: only_lane(n); d = a}
  bump: {form: Load, op: "10001", does: "d = any32[a + k]; any32[a + k] = any32[a + k] + 1"}
  set:  {form: Access, op: "10010", does: "any32[a + k] = d"}
address_spaces: {3: mem}
lanes: {aligned: {sload: 4}}
waits:
  hazards: {early: {read_by: set, operand: d, overwritten_by: vmov, states: 2}}
  replayed: {loads: load}
"""


def test_one_lane_is_written_whatever_the_mask():
    body = "vmov v1, 3\n smov s5, 9\n mmov exec, 0\n put v1, s5, 6\n mmov exec, 255"
    assert run(body, more=MORE) == [3, 3, 3, 3, 3, 3, 9, 3]


@pytest.mark.parametrize(("window", "wanted"), [(0x100, [0] * 8), (0x200, list(range(8)))])
def test_a_window_reaches_a_lanes_own_memory_or_its_groups(window, wanted):
    body = f"vmov v2, {window}\n vmov v3, 0\n set v3, 0(v2)\n bump v1, 0(v2)\n wait 0"
    more = MORE + "conventions: {spir_kernel: {entry: {a: {class: scalar, value: arguments},\n"
    more += " group_x: {class: scalar, value: group_x}, size_x: {class: scalar, value: size_x},\n"
    more += " item_x: {class: vector, value: item_x}}}}"
    assert run(body, more=more, groups=2, count=16) == wanted * 2


REVERSE = "vshl v2, v8, 2\n sshared v9, 0(v2)\n {}\n vsub v2, 92, v2\n lshared v1, 0(v2)\n wait 0"


def test_waves_meet_at_a_barrier_and_not_without_one():
    wanted = [4 * (first + 23 - n) for first in (0, 24) for n in range(24)]
    shape = {"count": 48, "groups": 2, "group_size": 24}
    assert run(REVERSE.format("sync"), **shape) == wanted
    assert run(REVERSE.format("nop"), **shape)[24] == 0xA5A5A5A5


def test_a_wave_that_polls_lets_another_run():
    body = """first s5, v8\n seq s5, 0\n bflag poll
        vmov v1, 7\n vmov v2, 0\n sshared v1, 0(v2)\n jump out
        poll: vmov v2, 0\n lshared v1, 0(v2)\n wait 0\n first s5, v1\n sne s5, 7\n bflag poll
        out:"""
    assert run(body, count=16, group_size=16, max_steps=10_000) == [7] * 16


LOADS = "load v1, 0(v0)\n load v2, 0(v0)\n"


@pytest.mark.parametrize(
    ("wrong", "right", "cause"),
    [
        ("sload s5, 2(s0)", "sload s5, 4(s0)\n vmov v1, 0", "is not a multiple of 4"),
        (LOADS + "wait 2", LOADS + "wait 1", r"v1 is used with no wait on loads for its load at"),
        (LOADS + "wait 1\n vmov v2, 0", LOADS + "wait 0\n vmov v2, 0", "v2 is used with no wait"),
        (
            "vmov v1, s0\n first s5, v1\n nop\n sload s6, 0(s5)",
            "vmov v1, s0\n first s5, v1\n nop\n nop\n sload s6, 0(s5)\n vmov v1, 0",
            "'late-scalar': s5 is read after 1 of 2 wait states since it was written at 0x",
        ),
        (
            "vmov v1, 0\n set v1, 0(v0)\n vmov v1, 0",
            "vmov v1, 0\n vmov v2, v0\n set v1, 0(v2)\n vmov v2, 0",
            "'early': v1 is written after 0 of 2 wait states since it was read",
        ),
        (
            "vmov v2, v0\n load v1, 0(v0)\n load v2, 0(v2)\n wait 0",
            "vmov v2, v0\n load v1, 0(v0)\n nop\n load v2, 0(v2)\n wait 0",
            "v2 is both read and written in a run of instructions that may be replayed",
        ),
        (
            "load v1, 4(v0)\n wait 0",
            "load v1, 0(v0)\n wait 0",
            "load of 4 bytes at 0x.*, in lane 7, in wave 0 of work-group 0,0,0, at .*: load v1",
        ),
    ],
)
def test_code_that_would_be_wrong_on_hardware_faults(wrong, right, cause):
    more = MORE.replace("shared: {address: 8, scope: group}", "").replace(", shared: 0x200", "")
    assert run(right, more=more) == [0] * 8
    with pytest.raises(isa.Fault, match=cause):
        run(wrong, more=more)


def test_group_memory_ends_where_the_kernel_says():
    with pytest.raises(isa.Fault, match="at 0xffd in shared, of which the work-group has 4096"):
        run("vmov v2, 4093\n sshared v2, 0(v2)")


def test_a_store_that_faults_in_one_lane_has_no_effect_in_the_others():
    simulator = isa.Simulator(machine(), image_of("store v1, 0(v0)"))
    simulator.set("exec", 255)
    simulator.set("v1", 5)
    simulator.set("v0", 0x20000)
    simulator.set("v0", 0, lane=3)
    with pytest.raises(isa.Fault, match="in lane 3"):
        simulator.step()
    assert simulator.read(0x20000, 4) == bytes(4) and simulator.steps == 0
    assert [simulator.get("v0", lane) for lane in (2, 3)] == [0x20000, 0]


def test_a_trace_shows_the_active_lanes_and_counts_cover_all_waves():
    trace, image = io.StringIO(), image_of("k: vltu exec, v0, 2\n vlane v1\n end")
    counters = isa.launch(machine(), image, "k", groups=3, trace=trace)
    assert trace.getvalue().count("\tvlane v1\tv1=00000000,00000001\n") == 3
    assert counters == {"run.instructions": 9, "run.cycles": 9}


@pytest.mark.parametrize(
    ("args", "offset", "wanted"),
    [
        ([-2], 4, 2**32 - 2),
        ([1.0], 4, 0x3F800000),
        ([ctypes.c_uint8(1), ctypes.c_uint16(2)], 4, 0x20001),
        ([ctypes.c_uint64(5 << 32)], 12, 5),
        ([isa.Local(8), isa.Local(8)], 8, 4096 + 16),
    ],
)
def test_arguments_lie_at_their_natural_alignment(args, offset, wanted):
    assert run(f"sload s5, {offset}(s0)\n wait 0\n vmov v1, s5", *args) == [wanted] * 8


def test_a_fault_leaves_the_buffers_as_they_were():
    out = array("I", [0] * 8)
    image = image_of(f"k:\n{START} store v0, 0(v0)\n again: jump again")
    with pytest.raises(isa.Fault, match="limit of 50 steps"):
        isa.launch(machine(), image, "k", [out], max_steps=50)
    assert not any(out)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"kernel": "kk"}, "no kernel 'kk'"),
        ({"groups": 0}, "`groups` must be one to three numbers"),
        ({"group_size": (64, 64, 2)}, "limit of 4096 lanes"),
        ({"args": [1 << 32]}, r"`args\[0\]` must be of 32 bits"),
        ({"args": ["text"]}, r"`args\[0\]` must be a number, a contiguous buffer or Local"),
    ],
)
def test_a_launch_refuses_wrong_arguments(change, message):
    with pytest.raises(isa.ArgumentError, match=message):
        isa.launch(machine(), image_of("k: end"), **{"kernel": "k"} | change)


def test_the_command_line_spells_every_sort_of_buffer(tmp_path):
    source, data = write(tmp_path, "k.s", "k: end"), write(tmp_path, "data", "AB")
    texts = ["f32[3]=0.1,-2", "i8[]=-2..0,7", f"u8[]=@{data}", "u64=1", "local[4]", "f16[1]", "2.5"]
    printed = succeed("run", "-t", SIMT, source, "--kernel", "k", *(f"--arg={it}" for it in texts))
    assert printed == "0.1 -2.0 0.1\n-2 -1 0 7\n65 66\n0.0\n"
    for text in ["u8[]=256", "u33[1]", "u8[1]=1,2", "u32[]=0..99999999999", "u8[]", "u8=1.5", "?"]:
        outcome = isaforge("run", "-t", SIMT, source, "--kernel", "k", f"--arg={text}")
        assert outcome.status == 125 and f"--arg {text}: " in outcome.err


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("lanes: {mask: v0}", "'v0' must be in a class with `uniform: true`"),
        ("lanes: {count: 16}", "needs one for each of 16 lanes"),
        ("lanes: {barrier: synk}", "no form or instruction 'synk'; did you mean 'sync'"),
        ("waits: {counters: {c: {wait: wait, operand: m}}}", "'wait' has no operand 'm'"),
        ("waits: {hazards: {h: {read_by: load, states: 1}}}", "either `written_by` or"),
        ("waits: {nop: {instruction: nop, most: 2}}", "cannot give 2 wait states"),
        ("spaces: {mem: {scope: lane}}", "a space other than mem and code"),
        ("spaces: {g: {windows: {shared: 1}}}", "within the 32-bit address space"),
        ("conventions: {k: {entry: {i: {class: scalar, value: item_x}}}}", "differs by lane"),
        ("conventions: {k: {sizes: {sharde: 1}}}", "only arguments, shared, not 'sharde'"),
        (
            'instructions: {x: {operands: {m: masks}, bits: 111 m, does: "v0 = m + m[lane]"}}',
            "'m' is read both whole and as m[lane]",
        ),
        ('instructions: {x: {bits: "11100000", does: "v0 = flag[lane]"}}', "needs 8 bits, not 1"),
        ('instructions: {x: {bits: "11100000", does: v0 = 1; only_lane(1)}}', "first statement"),
    ],
)
def test_a_wrong_description_is_refused_with_its_line(more, message):
    with pytest.raises(isa.InputError, match=re.escape(message)) as refusal:
        machine(more)
    assert refusal.value.diagnostics[0].where.line
