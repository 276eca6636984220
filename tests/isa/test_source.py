"""Files are read as people save them, and written whole or not at all."""

import os
import resource
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from isa.source import InputError, Location, read_text, suggest, write_whole


def test_line_ends_and_a_byte_order_mark_are_dropped(tmp_path):
    (tmp_path / "f").write_bytes(b"\xef\xbb\xbfa\r\nb\rc\n")
    assert read_text(str(tmp_path / "f")) == "a\nb\nc\n"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"BC\xc0\xde..", "bitcode"),
        (b"\x7fELF..", "an ELF file"),
        (b"a\n\xe9", "f:2:1: error: not UTF-8"),
    ],
)
def test_other_kinds_of_file_are_named(data, message, tmp_path):
    (tmp_path / "f").write_bytes(data)
    with pytest.raises(InputError, match=message):
        read_text(str(tmp_path / "f"))


def test_an_endless_file_is_refused():
    with pytest.raises(InputError, match="larger than the limit"):
        read_text("/dev/zero", 1 << 20)


def test_an_interrupt_leaves_the_old_file(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    (tmp_path / "f").write_text("old")
    monkeypatch.setattr(os, "replace", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_whole(str(tmp_path / "f"), b"new")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("f", "old")]


def test_running_out_of_room_leaves_the_old_file(tmp_path):
    source, output = tmp_path / "big.s", tmp_path / "out"
    source.write_text(".fill 100000, 1, 7\n")
    output.write_text("old")
    done = subprocess.run(
        [sys.executable, "-m", "backend", "asm", "-t", "toy", source, "-o", output],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1 and "out: error: cannot write" in done.stderr
    assert output.read_text() == "old" and len(list(tmp_path.iterdir())) == 2


def test_writers_at_once_leave_one_whole_file(tmp_path):
    contents = [bytes([byte]) * 200_000 for byte in range(16)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda data: write_whole(str(tmp_path / "f"), data), contents))
    assert (tmp_path / "f").read_bytes() in contents and len(list(tmp_path.iterdir())) == 1


def test_a_file_is_read_once_for_all_its_diagnostics_and_again_if_it_changes(tmp_path, monkeypatch):
    reads = []
    monkeypatch.setattr("isa.source.read_text", lambda path: reads.append(path) or read_text(path))
    path = tmp_path / "f"
    for text in ("a\nb", "one\ntwo"):
        path.write_text(text)
        assert [Location(str(path), line).source_line() for line in (1, 2)] == text.split()
    assert len(reads) == 2


def test_the_nearest_of_very_many_names_is_suggested():
    names = [
        f"HAL_{unit}{n}_{verb}" for unit in ("SPI", "DMA") for n in range(400) for verb in "AB"
    ]
    assert suggest("hal_dma217b", names) == "; did you mean 'HAL_DMA217_B'?"
    assert suggest("printf", names) == ""
