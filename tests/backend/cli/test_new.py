import pytest

from tests.commands import isaforge, succeed
from tests.oracles import tool


def test_the_commands_that_it_suggests_work(tmp_path, monkeypatch):
    tool("clang-19")
    monkeypatch.chdir(tmp_path)
    lines = [line.split()[1:] for line in succeed("new", "mine").split("\n") if line[:2] == "  "]
    checked, ran, tested = (isaforge(*words) for words in lines)
    assert (checked.status, checked.err) == (0, "") and "C          ready" in checked.out
    assert (ran.status, ran.out) == (0, "Hello from mine: 10! is 3628800\n")
    assert tested.status == 0 and "1 passed" in tested.out
    assert succeed("test", "mine", "--update", "-j", 1) == "2 passed, 0 failed\n"


def test_it_never_overwrites(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "hello.c").write_text("my own")
    outcome = isaforge("new", tmp_path / "mine")
    assert outcome.status == 1 and "exists already" in outcome.err
    assert [path.read_text() for path in (tmp_path / "mine").iterdir()] == ["my own"]


@pytest.mark.parametrize("name", ["", "a b", "x\ny: z", "$(x)", "n" * 65])
def test_a_name_must_be_plain(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = isaforge("new", name)
    assert outcome.status == 1 and "cannot name a target" in outcome.err
    assert not list(tmp_path.iterdir())
