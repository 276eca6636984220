"""The C runtime, built by clang and compared with the host's hardware and glibc.

Set RUNTIME_ROUNDS to a factor such as 100 for a longer run.
"""

import functools
import os
import re
from pathlib import Path

import pytest

from tests.oracles import ROOT, call, missing

RUNTIME = ROOT / "backend" / "runtime"
NATIVE = ROOT / "tests/backend/driver/native"
DRIVERS = ROOT / "benchmarks" / "drivers"

FLAGS = [
    *"-ffreestanding -fno-builtin -nostdlibinc -fno-pic -Wall -Wextra -Werror".split(),
    *"-fno-unroll-loops -fno-vectorize -fno-slp-vectorize".split(),
    f"-I{RUNTIME / 'include'}",
]
X86 = ["-m32", "-msse2", "-mfpmath=sse"]
TRAP = ["-fsanitize=undefined", "-fno-sanitize=function", "-fsanitize-trap=undefined"]
ROUNDS = {"integers": 20000, "floats": 30000, "elementary": 3000, "text": 2000, "memory": 4000}


def library(*left_out):
    left_out += ("atomic",)  # it rests on routines that are made from a target's description
    return [path for path in sorted(RUNTIME.glob("lib/*.c")) if path.stem not in left_out]


def clang(folder, flags, sources):
    """Compile each source into an empty folder, and list the results."""
    folder.mkdir(exist_ok=True)
    call("clang-19", *FLAGS, *flags, "-working-directory", folder, *sources)
    return sorted(folder.iterdir())


def objects_with_16_bit_int(folder, sources, *flags):
    """Unoptimised IR for the MSP430 has made every promotion and taken every 16-bit path, but
    has not yet laid out pointers. So it can be compiled for the host."""
    modules = clang(folder, ["--target=msp430", "-S", "-emit-llvm", *flags], sources)
    for module in modules:
        text = re.sub(r"^target .*", "", module.read_text(), flags=re.M)
        # The host passes a 16-bit value in 32 bits.
        text = re.sub(
            r"%(\d+) = va_arg (.*), i16",
            r"%wide\1 = va_arg \2, i32\n%\1 = trunc i32 %wide\1 to i16",
            text,
        )
        module.write_text(text)
    return clang(folder / "objects", [*X86, "-w", "-Qunused-arguments", "-c"], modules)


@pytest.fixture(scope="module")
def host_arguments(tmp_path_factory):
    """For a word size, what gcc needs to link the runtime with `ours_` before its names."""

    @functools.cache
    def build(word):
        folder = tmp_path_factory.mktemp("runtime")
        machine = [] if word == 64 else X86
        if word == 16:
            objects = objects_with_16_bit_int(folder, library("start"))
        else:
            types = ["-mlong-double-128"] if word == 64 else ["-mlong-double-64", "-funsigned-char"]
            objects = clang(folder, [*machine, *types, *TRAP, "-c"], library("start"))
        call("ld.lld-19", "-r", *objects, "-o", folder / "ours.o")
        call("objcopy", "--prefix-symbols=ours_", folder / "ours.o")
        return [*machine, f"-DWORD_{word}", "-no-pie", folder / "ours.o"]

    return build


@pytest.mark.parametrize(
    ("harness", "word"),
    [(harness, word) for harness in ROUNDS for word in (32, 64)]
    + [(harness, 16) for harness in ("integers", "floats", "elementary")],
)
def test_agrees_with_the_host(harness, word, host_arguments, tmp_path):
    program = tmp_path / harness
    source = NATIVE / f"{harness}.c"
    call("gcc", "-fno-builtin", source, *host_arguments(word), "-lm", "-o", program)
    report = call(str(program), ROUNDS[harness] * int(os.environ.get("RUNTIME_ROUNDS", "1")))
    print(report)
    assert re.fullmatch(r"[1-9]\d* checks, 0 failures", report.splitlines()[-1])


@pytest.fixture(scope="module")
def driver_headers(tmp_path_factory):
    """A folder with the headers that the drivers use, and none of the host's C library."""
    folder = tmp_path_factory.mktemp("headers")
    for name in ("xxhash.h", "stb"):
        header = Path("/usr/include") / name
        if not header.exists():
            missing(header)
        (folder / name).symlink_to(header)
    return folder


@pytest.fixture(scope="module")
def native_output(tmp_path_factory):
    @functools.cache
    def run(source):
        program = tmp_path_factory.mktemp("native") / source.stem
        call("gcc", "-fno-builtin", source, "-lm", "-o", program)
        return call(str(program)).splitlines()

    return run


def link(objects, program):
    # Linux clears .bss, and only our linker makes the two tables of constructors adjoin.
    symbols = ["__bss_end=__bss_start", "__preinit_array_start=__init_array_start"]
    symbols += [f"__data_{part}=0" for part in ("start", "end", "load")]  # and there is no ROM
    defined = [f"--defsym={symbol}" for symbol in symbols]
    call("ld.lld-19", "--entry=enter", *defined, *objects, "-o", program)
    return program


@pytest.mark.parametrize(
    ("qemu", "machine"),
    [
        pytest.param("qemu-riscv32", "--target=riscv32 -march=rv32i", id="no-multiplier"),
        pytest.param(
            "qemu-mips64", "--target=mips64 -msoft-float -mno-abicalls -mno-gpopt", id="big-endian"
        ),
    ],
)
def test_programs_print_the_same_elsewhere(qemu, machine, driver_headers, native_output, tmp_path):
    """Both CPUs do all floating point in our routines, and have a 128-bit long double."""
    flags = [*machine.split(), "-isystem", driver_headers, "-c"]
    runtime = clang(tmp_path / "runtime", [*flags, "-O2"], [*library(), NATIVE / "linux.c"])
    for source in [NATIVE / "portable.c", *sorted(DRIVERS.glob("*.c"))]:
        objects = clang(tmp_path / source.stem, flags, [source])
        program = link([*objects, *runtime], tmp_path / f"{source.stem}.elf")
        assert call(qemu, program).splitlines() == native_output(source), source.name


def test_programs_print_the_same_with_a_16_bit_int(driver_headers, native_output, tmp_path):
    runtime = objects_with_16_bit_int(tmp_path / "runtime", library())
    runtime += clang(tmp_path / "linux", [*X86, "-c"], [NATIVE / "linux.c"])
    for source in [NATIVE / "portable.c", DRIVERS / "sprintf.c", DRIVERS / "xxhash.c"]:
        folder = tmp_path / source.stem
        objects = objects_with_16_bit_int(folder, [source], "-isystem", driver_headers)
        program = link([*objects, *runtime], folder / "program")
        expected = [line for line in native_output(source) if not line.startswith("quad")]
        assert call(str(program)).splitlines() == expected, source.name


MODE_BITS = {"hi": 16, "si": 32, "di": 64, "ti": 128}
NEEDS_NO_ROUTINE = r"(abs|[su](min|max)|lifetime|assume)\b"


def costly_operations(body):
    """The widths of the operations that a compiler may turn into a call of an integer routine."""
    for operation, width, operands in re.findall(r"= (\w+)(?: [a-z]+)* i(\d+) (.*)", body):
        by_variable = operation in ("shl", "lshr", "ashr") and ", %" in operands
        if by_variable or operation in ("mul", "udiv", "urem", "sdiv", "srem"):
            yield int(width)
    for name, width, operands in re.findall(r"@llvm\.([\w.]+)\.i(\d+)\((.*)\)", body):
        by_constant = name in ("fshl", "fshr") and re.search(r" \d+$", operands)
        if not by_constant and not re.match(NEEDS_NO_ROUTINE, name):
            yield int(width)


@pytest.mark.parametrize(("triple", "word"), [("msp430", 16), ("riscv32", 32), ("riscv64", 64)])
def test_no_routine_needs_itself(triple, word, tmp_path):
    """An optimiser that recognised a routine's loop would make it call itself for ever."""
    sources = [RUNTIME / "lib" / "integer.c", RUNTIME / "lib" / "softfloat.c"]
    integer, softfloat = clang(tmp_path, [f"--target={triple}", "-O2", "-S", "-emit-llvm"], sources)
    routines = re.findall(
        r"^define [^\n]*@(__[a-z]+([hsdt]i)\d?)\((.*?)^}", integer.read_text(), re.M | re.S
    )
    assert len(routines) >= 36
    for name, mode, body in routines:
        allowed = 0 if MODE_BITS[mode] <= word else MODE_BITS[mode] // 2
        assert max(costly_operations(body), default=0) <= allowed, name
        if MODE_BITS[mode] == word:
            assert set(re.findall(r"= (?:shl|lshr|ashr) [^,]*, (\S+)", body)) <= {"1"}, name
    arithmetic = r"= (f(add|sub|mul|div|neg|cmp|pext|ptrunc|pto[su]i)|[su]itofp) |@llvm\.\S*\.f\d"
    assert not re.search(arithmetic, softfloat.read_text())
