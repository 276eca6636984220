#!/usr/bin/env python3
"""Time the installed isaforge beside llc-19, as whole processes.

    benchmarks/compile_time.py [--runs N] [--no-scaling]

L is the wall time of `llc-19 -O2` on Debian's stb_image.h, compiled for RV32IM. Each figure is the
median of its runs, which alternate with llc's so that both meet the same load.
"""

from __future__ import annotations

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ISAFORGE = os.environ.get("ISAFORGE", "isaforge")
CLANG = (
    "clang-19 --target=riscv32 -march=rv32im -mno-relax -O2 -w -ffreestanding -fno-pic "
    "-fno-vectorize -fno-slp-vectorize -fomit-frame-pointer -fno-unwind-tables "
    "-fno-asynchronous-unwind-tables -S -emit-llvm"
).split()
STB_OPTIONS = ["NO_STDIO", "NO_LINEAR", "NO_HDR", "NO_SIMD", "NO_THREAD_LOCALS"]
EDITED = """\
format: 1
extends: rv32im
instructions:
  mine:
    operands: {{rd: gpr, rs1: gpr, rs2: gpr}}
    asm: mine $rd, $rs1, $rs2
    bits: 0000000 rs2 rs1 000 rd 0001011
    does: rd = (rs1 << {shift}) + rs2 + {edit}
"""


def measure(*command: str | Path) -> tuple[float, int]:
    """Wall seconds, and the peak bytes of the largest process."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"failed: {' '.join(map(str, command))}")
    return time.perf_counter() - start, usage.ru_maxrss * 1024


def stb_module(work: Path) -> Path:
    defines = ["-DSTB_IMAGE_IMPLEMENTATION", *(f"-DSTBI_{name}" for name in STB_OPTIONS)]
    headers = ["-isystem", str(ROOT / "backend" / "runtime" / "include")]
    source = ["-x", "c", "/usr/include/stb/stb_image.h"]
    subprocess.run([*CLANG, *defines, *headers, *source, "-o", work / "stb.ll"], check=True)
    return work / "stb.ll"


def mixing(prefix: str, values: list[str], steps: int) -> list[str]:
    """Arithmetic that keeps all of `values` live, and replaces them by its results."""
    lines = []
    for step in range(steps):
        at, name = step * 7 % len(values), f"%{prefix}{step}"
        other = values[(at + 1 + step % 5) % len(values)] if step % 3 else str(step % 31 + 1)
        operation = ["add", "xor", "mul", "sub"][step % 4]
        lines.append(f"  {name} = {operation} i32 {values[at]}, {other}")
        if step % 8 == 7:
            lines.append(f"  store volatile i32 {name}, ptr %p")
        values[at] = name
    return lines


def function(name: str, live: int, body: Callable[[list[str]], list[str]]) -> str:
    values = [f"%v{number}" for number in range(live)]
    lines = [f"define void @{name}(ptr %p) {{", "entry:"]
    lines += [f"  {value} = load volatile i32, ptr %p" for value in values]
    lines += body(values)
    lines += [f"  store volatile i32 {value}, ptr %p" for value in values]
    return "\n".join([*lines, "  ret void", "}", ""])


def many_functions(scale: int) -> str:
    return "".join(function(f"f{n}", 8, lambda v: mixing("t", v, 100)) for n in range(50 * scale))


def one_block(scale: int) -> str:
    return function("f", 40, lambda values: mixing("t", values, 5000 * scale))


def many_blocks(scale: int) -> str:
    def body(values: list[str]) -> list[str]:
        lines = ["  br label %b0"]
        for n in range(400 * scale):
            at, other = n * 7 % len(values), values[(n * 13 + 1) % len(values)]
            lines += [f"b{n}:", f"  %c{n} = icmp slt i32 {values[at]}, {other}"]
            lines += [f"  br i1 %c{n}, label %t{n}, label %j{n}", f"t{n}:"]
            lines += [f"  %x{n} = add i32 {values[at]}, {other}"]
            lines += [f"  store volatile i32 %x{n}, ptr %p", f"  br label %j{n}", f"j{n}:"]
            lines += [f"  %y{n} = phi i32 [{values[at]}, %b{n}], [%x{n}, %t{n}]"]
            lines += [f"  br label %b{n + 1}"]
            values[at] = f"%y{n}"
        return [*lines, f"b{400 * scale}:"]

    return function("f", 40 * scale, body)


def medians(samples: list[tuple[float, int]]) -> tuple[float, float]:
    return statistics.median(s for s, _ in samples), statistics.median(m for _, m in samples)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--no-scaling", action="store_true")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        os.environ["ISAFORGE_CACHE"] = str(work / "cache")
        stb, out = stb_module(work), work / "out.s"
        (work / "one.ll").write_text("define i32 @f(i32 %a) {\n%b = add i32 %a, 1\nret i32 %b\n}\n")
        (work / "one.c").write_text("int f(int a) { return a + 1; }\n")
        compile_ = [ISAFORGE, "compile", "-t", "rv32im", "-o", out]
        edited = [ISAFORGE, "run", "-t", work / "mine.yaml", ROOT / "examples" / "hello.c"]
        commands: dict[str, list[str | Path]] = {
            "llc-19 -O2 (L)": ["llc-19", "-O2", stb, "-o", out],
            "stb_image.h, default workers": [*compile_, stb],
            "stb_image.h, -j 1": [*compile_, stb, "-j", "1"],
            "one line of IR": [*compile_, work / "one.ll"],
            "one line of C": [*compile_, work / "one.c"],
            "edit an instruction, run printf": edited,
        }
        samples: dict[str, list[tuple[float, int]]] = {name: [] for name in commands}
        for run in range(args.runs + 1):
            (work / "mine.yaml").write_text(EDITED.format(shift=run % 3 + 1, edit=run))
            for name, command in commands.items():
                samples[name] += [measure(*command)][: min(run, 1)]  # the first warms the cache
        unit, memory = medians(samples["llc-19 -O2 (L)"])
        print(subprocess.run([ISAFORGE, "--version"], capture_output=True, text=True).stdout)
        for name, (seconds, peak) in zip(samples, map(medians, samples.values()), strict=True):
            print(f"{name:32} {seconds:6.3f} s = {seconds / unit:4.2f} L", end="")
            print(f"   {peak / 2**20:4.0f} MiB = {peak / memory:4.2f}x")
        for shape in [] if args.no_scaling else [many_functions, one_block, many_blocks]:
            results = []
            for scale in (1, 10):
                (work / "big.ll").write_text(shape(scale))
                results.append(medians([measure(*compile_, work / "big.ll") for _ in range(3)]))
            (small, small_peak), (large, large_peak) = results
            print(f"{shape.__name__ + ', ten times':32} {small:6.3f} s to {large:6.3f} s", end="")
            print(f" = {large / small:4.1f}x, memory {large_peak / small_peak:3.1f}x")


if __name__ == "__main__":
    main()
