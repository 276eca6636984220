"""Calling one function in the simulator."""

from tests.commands import succeed


def test_ram_may_end_where_the_addresses_do(tmp_path):
    target, source = tmp_path / "top.yaml", tmp_path / "f.s"
    target.write_text("format: 1\nextends: rv32im\nmemory: {start: 0xffff0000, size: 64K}\n")
    source.write_text("f: addi a0, a0, 1\n ret\n")
    assert succeed("run", "-t", target, source, "--call", "f", "--arg", "2") == "3\n"
