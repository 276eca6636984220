"""`run` and `disasm` read the images that `build` and `asm` write."""

import pytest

from tests.commands import isaforge, succeed, write

PROGRAM = """
_start: lui a1, %hi(status)
        lw a0, %lo(status)(a1)
        li a7, 93
        ecall
.data
        .zero 64
status: .word 42
"""
CODE = "addi a0, a1, 5\nxor t0, t1, t2\n"
FORMATS = ["bin", "ihex", "memh", "mif", "logisim"]
OPTIONS = [
    [],
    ["--base", "0x20000"],
    ["--base", "0x80000000"],
    ["--memory-width", "16"],
    ["--memory-width", "64", "--base", "0x20040", "--load-address", "0x20000"],
]


@pytest.mark.parametrize("options", OPTIONS, ids=" ".join)
@pytest.mark.parametrize("format", FORMATS)
def test_what_is_built_runs(tmp_path, format, options):
    image, source = tmp_path / f"rom.{format}", write(tmp_path, "p.s", PROGRAM)
    succeed("build", "-t", "rv32im", source, "--format", format, "-o", image, *options)
    outcome = isaforge("run", "-t", "rv32im", image, "--max-steps", 9, *options)
    assert outcome.status == 42, outcome.err


@pytest.mark.parametrize("endian", ["little", "big"])
@pytest.mark.parametrize("format", FORMATS)
def test_every_format_disassembles_alike_however_it_is_saved(tmp_path, format, endian):
    target = write(tmp_path, "t.yaml", f"format: 1\nextends: rv32im\nendian: {endian}\n")
    image, options = tmp_path / "image", ["--format", format, "--memory-width", "32"]
    succeed("asm", "-t", target, write(tmp_path, "p.s", CODE), "-o", image, *options)
    if format != "bin":
        image.write_bytes(b"\xef\xbb\xbf" + image.read_bytes().lower().replace(b"\n", b"\r\n\r\n"))
    lines = succeed("disasm", "-t", target, image, *options).splitlines()
    assert [" ".join(line.partition("#")[0].split()) for line in lines] == CODE.splitlines()


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.hex", ":0100000013ED\n:00000001FF\n", "a.hex:1:1: error: this record's length"),
        ("a.hex", ":0100000013EC\n", "before its end record"),
        ("a.memh", "00000013\nxyz\n", "a.memh:2:1: error: expected a number in base 16"),
        ("a.memh", "13\n00\n", "give --memory-width 8"),
        ("a.memh", "100000013\n", "has over 32 bits"),
        ("a.memh", "@0 00000013 @0 00000013", "twice"),
        ("a.logisim", "v2.0 raw\n999999999*0\n", "passes the limit"),
        ("a.mif", "WIDTH=32;\nCONTENT BEGIN\n0 : 13;\n1 13;\nEND;", "a.mif:4:1: error: expected"),
        ("a.bin", "", "the file is empty"),
        ("a.out", "\x13\0\0\0", "a raw image is run alone, with --format"),
    ],
)
def test_bad_images_are_refused(tmp_path, name, text, cause):
    outcome = isaforge("run", "-t", "rv32im", write(tmp_path, name, text))
    assert outcome.status == 125 and cause in outcome.err, outcome.err
