"""Rotates, compiled for the shipped targets and run."""

import random
import subprocess

import pytest

from backend.cli.main import main
from tests.oracles import tool

VALUE = 0x8000000000000001


def rotated(value, count, width):
    count %= width
    return (value << count | value >> width - count) % 2**width


@pytest.mark.parametrize(
    "name", ["rv32im", "rv32im_zbb", "rv64im", "toy", "toy16", "arm", "hexagon"]
)
def test_every_run_time_count(name, tmp_path):
    """`main` gives 1 + the first count at which an intrinsic or the C idiom is wrong."""
    table = ", ".join(f"i64 {rotated(VALUE, count, 64)}" for count in range(131))
    status = "i16" if name == "toy16" else "i32"
    path = tmp_path / "rotate.ll"
    path.write_text(f"""
        @table = constant [131 x i64] [{table}]
        @value = global i64 {VALUE}
        declare i64 @llvm.fshl.i64(i64, i64, i64)
        declare i64 @llvm.fshr.i64(i64, i64, i64)
        define {status} @main() {{
        entry:
          br label %loop
        loop:
          %n = phi i64 [0, %entry], [%next, %good]
          %x = load volatile i64, ptr @value
          %at = getelementptr i64, ptr @table, i64 %n
          %wanted = load i64, ptr %at
          %intrinsic = call i64 @llvm.fshl.i64(i64 %x, i64 %x, i64 %n)
          %back = call i64 @llvm.fshr.i64(i64 %wanted, i64 %wanted, i64 %n)
          %up = and i64 %n, 63
          %minus = sub i64 0, %n
          %down = and i64 %minus, 63
          %left = shl i64 %x, %up
          %right = lshr i64 %x, %down
          %idiom = or i64 %left, %right
          %a = xor i64 %intrinsic, %wanted
          %b = xor i64 %idiom, %wanted
          %c = xor i64 %back, %x
          %ab = or i64 %a, %b
          %errors = or i64 %ab, %c
          %next = add i64 %n, 1
          %right_so_far = icmp eq i64 %errors, 0
          br i1 %right_so_far, label %good, label %done
        good:
          %more = icmp ult i64 %next, 131
          br i1 %more, label %loop, label %done
        done:
          %status = phi i64 [%next, %loop], [0, %good]
          %result = trunc i64 %status to {status}
          ret {status} %result
        }}
    """)
    assert main(["run", "-t", name, str(path)]) == 0


def random_tree(rng, name, size, width):
    """A function of three values, arguments for it, its result, and how many rotates it holds."""
    kind, values = f"i{width}", [1 << rng.randrange(width) | 1 for _ in range(3)]
    counts = rng.sample(range(1, width), rng.randint(1, size // 2))
    lines, leaves, result = [], [], 0
    for count in counts:
        which = rng.randrange(3)
        lines.append(f"%l{count} = shl {kind} %x{which}, {count}")
        lines.append(f"%r{count} = lshr {kind} %x{which}, {width - count}")
        leaves += [f"%l{count}", f"%r{count}"]
        result |= rotated(values[which], count, width)
    for other in range(size - len(leaves)):
        lines.append(f"%o{other} = add {kind} %x{other % 3}, {1 << other}")
        leaves.append(f"%o{other}")
        result |= (values[other % 3] + (1 << other)) % 2**width
    rng.shuffle(leaves)
    while len(leaves) > 1:
        at = rng.randrange(len(leaves) - 1)
        lines.append(f"%t{len(leaves)} = or {kind} {leaves[at]}, {leaves[at + 1]}")
        leaves[at : at + 2] = [f"%t{len(leaves)}"]
    head = f"define {kind} @{name}({kind} %x0, {kind} %x1, {kind} %x2) {{"
    return "\n".join([head, *lines, f"ret {kind} {leaves[0]}", "}"]), values, result, len(counts)


def test_random_or_trees_on_hexagon_under_qemu(tmp_path):
    rng, functions, checks, rotates = random.Random(3), [], ["%bad0 = add i32 0, 0"], 0
    for number in range(30):
        size, width = 2 + number // 2, (32, 64)[number % 2]
        text, values, result, count = random_tree(rng, f"tree{number}", size, width)
        functions.append(text)
        rotates += count
        arguments = ", ".join(f"i{width} {value}" for value in values)
        checks += [
            f"%v{number} = call i{width} @tree{number}({arguments})",
            f"%w{number} = icmp ne i{width} %v{number}, {result}",
            f"%bad{number + 1} = select i1 %w{number}, i32 {number + 1}, i32 %bad{number}",
        ]
    source, assembly, program = (str(tmp_path / name) for name in ("t.ll", "t.s", "t.elf"))
    with open(source, "w") as file:
        print(
            *functions, "define i32 @main() {", *checks, "ret i32 %bad30", "}", sep="\n", file=file
        )
    assert main(["compile", "-t", "hexagon", source, "-o", assembly]) == 0
    with open(assembly) as file:
        assert file.read().count("rol(") == rotates
    assert main(["build", "-t", "hexagon", source, "-o", program]) == 0
    assert subprocess.run([tool("qemu-hexagon"), program], timeout=60).returncode == 0
