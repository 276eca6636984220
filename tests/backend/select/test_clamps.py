"""A saturating instruction is selected for each spelling of its clamp, and for nothing else."""

import pytest

from tests.commands import call, succeed, write

TARGET = """\
format: 1
extends: rv32im_zbb
instructions:
  keep:
    operands: {{rd: gpr, rs1: gpr}}
    asm: keep $rd, $rs1
    bits: 000000000000 rs1 000 rd 0001011
    does: rd = min(max(signed(rs1), {low}), {high})
"""
SPELLINGS = [("smax", "smin"), ("smin", "smax"), ("smax", "umin")]


def clamp(folder, spelling, low, high):
    first, second = [
        f"call i32 @llvm.{name}.i32(i32 {value}, i32 {low if name == 'smax' else high})"
        for name, value in zip(spelling, ["%x", "%y"], strict=True)
    ]
    text = f"define i32 @f(i32 %x) {{\n%y = {first}\n%z = {second}\nret i32 %z\n}}\n"
    return write(folder, "f.ll", text)


def check_values(target, path, spelling, low, high):
    steps = {
        "smax": lambda x: max(x, low),
        "smin": lambda x: min(x, high),
        "umin": lambda x: min(x % 2**32, high),
    }
    for x in (-(2**31), low - 1, low, low + 1, high, high + 1, 2**31 - 1):
        expected = steps[spelling[1]](steps[spelling[0]](x))
        assert (call(target, path, "f", x) - expected) % 2**32 == 0, x


@pytest.mark.parametrize("spelling", SPELLINGS, ids="-".join)
@pytest.mark.parametrize(("target", "mnemonic"), [("arm", "usat"), ("hexagon", "satub")])
def test_shipped_instructions(target, mnemonic, spelling, tmp_path):
    path = clamp(tmp_path, spelling, 0, 255)
    assert mnemonic in succeed("compile", "-t", target, path)
    check_values(target, path, spelling, 0, 255)


@pytest.mark.parametrize(
    ("low", "high", "spelling", "selected"),
    [
        (16, 235, ("smin", "smax"), True),
        (16, 235, ("smax", "umin"), True),
        (-9, 9, ("smin", "smax"), True),
        (-9, 9, ("smax", "umin"), False),
        (9, 5, ("smin", "smax"), False),
    ],
)
def test_only_spellings_that_mean_the_same(low, high, spelling, selected, tmp_path):
    target = write(tmp_path, "mine.yaml", TARGET.format(low=low, high=high))
    path = clamp(tmp_path, spelling, low, high)
    assert ("keep" in succeed("compile", "-t", target, path)) == selected
    check_values(target, path, spelling, low, high)
