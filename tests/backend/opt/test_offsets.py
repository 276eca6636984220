"""Far fields are reached from shared bases, at the same addresses."""

import random

import pytest

from backend.driver.compiler import Compiler
from backend.frontend.llvm import read_module
from backend.frontend.llvm.interpreter import load_module
from backend.ir import is_access
from backend.ir.verify import verify
from backend.ir.walk import live_nodes
from backend.opt.offsets import share_far_bases
from isa.description.targets import load_target
from isa.expr import ops


def program(rng):
    lines = []
    for n in range(30):
        if n == 10:
            lines.append("br i1 %c, label %then, label %after\nthen:")
        if n == 20:
            lines.append("br label %after\nafter:")
        t = rng.choice(["i8", "i16", "i32"])
        offset = rng.choice([-9000, -2048, 2048, 4096, 17000]) + 4 * rng.randrange(-3, 3)
        lines.append(f"%e{n} = getelementptr [{n + 1} x i32], ptr %p, i32 {rng.choice(['%i', 0])}")
        lines.append(f"%a{n} = getelementptr i8, ptr %e{n}, i32 {offset}")
        lines.append(f"%v{n} = load {t}, ptr %a{n}\n%w{n} = add {t} %v{n}, {n + 1}")
        lines.append(f"store {t} %w{n}, ptr %a{n}")
    data = "@m = global [10000 x i32] zeroinitializer\n"
    return data + "define void @f(ptr %p, i32 %i, i1 %c) {\n" + "\n".join(lines) + "\nret void\n}"


@pytest.mark.parametrize("seed", range(10))
def test_addresses_are_kept_and_offsets_fit(seed):
    context = Compiler(load_target("rv32im")).context
    module = read_module(program(random.Random(seed)), "t.ll", 32, False)

    def rebase(function):
        share_far_bases(function, context)
        verify(function)
        nodes = live_nodes(function)
        added = [
            (ops.signed(node.args[1].value, 32), node)
            for node in nodes
            if node.op == ops.ADD and node.width == 32 and node.args[1].op == ops.CONST
        ]
        far = [value for value, _ in added if not context.costs.offset_fits(32, value)]
        assert 0 < len(far) <= 8 and all(value % 4096 == 0 for value in far)
        assert sum(map(is_access, nodes)) == 60

    memories = []
    for transform in (None, rebase):
        machine = load_module(module, transform)
        for taken in (0, 1):
            machine.call("f", [machine.symbols["m"] + 12000, 3, taken])
        memories.append(machine.read(machine.symbols["m"], 40000))
    assert memories[0] == memories[1]
