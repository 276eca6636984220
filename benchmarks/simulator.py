#!/usr/bin/env python3
"""Time the simulator beside qemu-riscv32, on a billion RV32IM instructions of each program.

    benchmarks/simulator.py [--instructions N] [PROGRAM.c ...]

Both run the same ELF file, built by clang-19 and ld.lld-19, whose `main` is called in a loop. Times
are those of whole processes with their children, in CPU seconds. *First* is a program's first run,
which compiles its hot blocks; *again* finds them in the cache. The target's core is built once,
before either, in a cache of the benchmark's own.
"""

from __future__ import annotations

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

from isa.binary.formats import read_elf
from isa.description.targets import load_target
from isa.sim.simulator import Simulator

CLANG = "clang-19 --target=riscv32 -march=rv32im -O2 -w -ffreestanding -nostdlib".split()
RUNTIME = ROOT / "backend" / "runtime"
START = """
int program(void);
void _start(void) {
    int failed = 0;
    for (int round = 0; round < ROUNDS; round++)
        failed |= program();
    register int status __asm__("a0") = failed, call __asm__("a7") = 93;
    __asm__ volatile("ecall" : : "r"(status), "r"(call));
}
"""
RUN = [sys.executable, "-m", "backend", "run", "-t", "rv32im"]


def cpu_seconds(*command: str | Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, cwd=ROOT)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def compile_c(source: Path, work: Path, *flags: str) -> Path:
    output = work / f"{source.stem}.o"
    flags += ("-ffunction-sections", f"-I{RUNTIME / 'include'}")
    subprocess.run([*CLANG, *flags, "-c", source, "-o", output], check=True)
    return output


def link(objects: list[Path], rounds: int, work: Path) -> Path:
    (work / "start.c").write_text(START)
    start, elf = compile_c(work / "start.c", work, f"-DROUNDS={rounds}"), work / "program.elf"
    subprocess.run(["ld.lld-19", "--gc-sections", start, *objects, "-o", elf], check=True)
    return elf


def steps_and_seconds(elf: Path, engine: str) -> tuple[int, float]:
    target = load_target("rv32im")
    simulator = Simulator(target, read_elf(target, elf.read_bytes(), elf.name), engine=engine)
    start = time.process_time()
    if simulator.run() != 0:
        sys.exit("the program's own check failed")
    return simulator.steps, time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("programs", nargs="*", type=Path)
    parser.add_argument("--instructions", type=int, default=10**9)
    args = parser.parse_args()
    programs = args.programs or sorted((ROOT / "benchmarks" / "programs").glob("*.c"))
    rows: list[list[float]] = []
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        os.environ["ISAFORGE_CACHE"] = str(work / "cache")
        library = [compile_c(RUNTIME / "lib" / name, work) for name in ("string.c", "integer.c")]
        print(f"{'program':14}{'qemu s':>8}{'first':>8}{'again':>8}{'Python ns':>11}")
        for source in programs:
            objects = [compile_c(source, work, "-Dmain=program"), *library]
            elf = link(objects, 20, work)
            steps, seconds = steps_and_seconds(elf, "python")
            steps_and_seconds(elf, "native")
            elf = link(objects, -(-20 * args.instructions // steps), work)
            qemu = cpu_seconds("qemu-riscv32", elf)
            first, again = (cpu_seconds(*RUN, elf) / qemu for _ in range(2))
            rows.append([qemu, first, again, seconds / steps * 1e9])
            show(source.stem, rows[-1])
    show(
        "geometric mean", [statistics.geometric_mean(column) for column in zip(*rows, strict=True)]
    )


def show(name: str, row: list[float]) -> None:
    print(f"{name:14}{row[0]:8.2f}{row[1]:7.1f}x{row[2]:7.1f}x{row[3]:11.0f}", flush=True)


if __name__ == "__main__":
    main()
