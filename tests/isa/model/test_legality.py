import pytest

from isa.description.targets import load_target
from isa.model import Immediate, Operator, Register
from isa.model.legality import is_legal, refusal, size_of
from tests.isa.descriptions import ARM, GCN, load, named, values


def virtual(target, class_name):
    register = Register("%v")
    register.virtual_class = next(group for group in target.classes if group.name == class_name)
    return register


def verdict(target, name, operands):
    instr = named(target, name)
    reason = refusal(target, instr, operands)
    assert is_legal(target, instr, operands) == (reason == "")
    return reason


@pytest.fixture(scope="module")
def gcn():
    return load(GCN)


@pytest.mark.parametrize(
    ("name", "operands", "reason"),
    [
        ("v_add_f32._e32", ("v0", 1000, "v1"), ""),
        ("v_add_f32._e32", ("v0", "v1", "s0"), "b must be a register of class vgpr, not s0"),
        ("v_add_f32._e64.plain.plain", ("v0", "s1", "s1"), ""),
        ("v_add_f32._e64.plain.plain", ("v0", "s1", -16), ""),
        ("v_add_f32._e64.plain.plain", ("v0", "v1", -17), "not -17"),
        ("v_add_f32._e64.plain.plain", ("v0", "s1", "s2"), "'bus' is 1, and is used by s1 and s2"),
        ("v_cndmask_b32", ("v0", 0x3F000000, "v1"), ""),
        ("v_cndmask_b32", ("v0", 1000, "v1"), "used by vcc and 1000"),
        ("s_mul_i32", ("s0", 1000, 1000), ""),
        ("s_mul_i32", ("s0", 1000, 1001), "only one"),
    ],
)
def test_legality_depends_on_all_operands(gcn, name, operands, reason):
    found = verdict(gcn, name, values(gcn, *operands))
    assert reason in found and bool(reason) == bool(found)


def test_one_line_raises_a_limit(tmp_path):
    (tmp_path / "gpu.yaml").write_text(GCN)
    target = load("extends: gpu.yaml\nlimits: {bus: 2}", tmp_path / "t.yaml")
    assert verdict(target, "v_add_f32._e64.plain.plain", values(target, "v0", "s1", "s2")) == ""


def test_virtual_registers_draw_on_budgets(gcn):
    v, s, t = virtual(gcn, "vgpr"), virtual(gcn, "sgpr"), virtual(gcn, "sgpr")
    assert verdict(gcn, "v_add_f32._e64.plain.plain", [v, s, s]) == ""
    assert "bus" in verdict(gcn, "v_add_f32._e64.plain.plain", [v, s, t])
    assert "class vgpr" in verdict(gcn, "v_add_f32._e32", [s, v, v])


def test_only_a_shared_word_is_counted_once(gcn):
    multiply = named(gcn, "s_mul_i32")
    sizes = [size_of(multiply, values(gcn, "s0", a, b)) for a, b in [(1, 2), (1, 99), (99, 99)]]
    assert sizes == [4, 8, 8]
    target = load(GCN.replace("shared: true", "shared: false"))
    assert size_of(named(target, "s_mul_i32"), values(target, "s0", 99, 99)) == 12


def test_requirements_tell_registers_apart():
    arm = load(ARM)
    a, b = virtual(arm, "gpr"), virtual(arm, "gpr")
    assert verdict(arm, "ldr", [a, b, Immediate(-4095)]) == ""
    assert verdict(arm, "ldr", [a, a, Immediate(4)]) == "it requires that rt is not rn"
    assert verdict(arm, "ldr", values(arm, "r0", "pc", 4)) == "it requires that rn is not pc"
    assert named(arm, "ldr").distinct == [(0, 1)]


def test_symbols_operators_and_frame_slots():
    target = load_target("rv32im")
    high, low = target.operators[:2]
    slot = Immediate(1 << 20)
    slot.slot = 0
    cases = [Immediate(0, "x", low), Immediate(0, "x", Operator()), slot, Immediate(-2048)]
    cases += [Immediate(0, "x", high), Immediate(0, "x"), Immediate(2048)]
    legal = [not verdict(target, "addi", [*values(target, "a0", "a0"), case]) for case in cases]
    assert legal == [True] * 4 + [False] * 3
    assert verdict(target, "jal", [*values(target, "ra"), Immediate(0, "x")]) == ""
