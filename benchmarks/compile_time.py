#!/usr/bin/env python3
"""Time the installed isaforge beside llc-19, as whole processes.

    benchmarks/compile_time.py [--runs N] [--no-scaling] [--scaling-target TARGET]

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
from pathlib import Path

from shapes import SHAPES

ROOT = Path(__file__).resolve().parent.parent
ISAFORGE = os.environ.get("ISAFORGE", "isaforge")
CLANG = (
    "clang-19 --target=riscv32 -march=rv32im -mno-relax -O2 -w -ffreestanding -fno-pic "
    "-fno-vectorize -fno-slp-vectorize -fomit-frame-pointer -fno-unwind-tables "
    "-fno-asynchronous-unwind-tables -S -emit-llvm"
).split()
SMALL = 400  # the count of each shape, which is compared with ten times as many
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


def medians(samples: list[tuple[float, int]]) -> tuple[float, float]:
    return statistics.median(s for s, _ in samples), statistics.median(m for _, m in samples)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--no-scaling", action="store_true")
    parser.add_argument("--scaling-target", default="rv32im", metavar="TARGET")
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
        scaled = [ISAFORGE, "compile", "-t", args.scaling_target, "-o", out, work / "big.ll"]
        for shape in [] if args.no_scaling else SHAPES:
            results = []
            for scale in (1, 10):
                (work / "big.ll").write_text(shape(SMALL * scale))
                results.append(medians([measure(*scaled) for _ in range(3)]))
            (small, small_peak), (large, large_peak) = results
            print(f"{shape.__name__ + ', ten times':32} {small:6.3f} s to {large:6.3f} s", end="")
            print(f" = {large / small:4.1f}x, memory {large_peak / small_peak:3.1f}x")


if __name__ == "__main__":
    main()
