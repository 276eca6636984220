"""The Python in the release's manual still runs. A fragment is given the names that it assumes."""

import ast
import importlib
import io
import re

import pytest

import backend
import isa
from tests.commands import write
from tests.releases.archive import names, text

EXAMPLES = {
    name: found
    for name in names("README.md", "docs/*.md")
    if (found := re.findall(r"```python\n(.*?)```", text(name), re.S))
}
FIB = "int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }\nint main(void) {}"
PRODUCT = (
    "define i32 @f(i32 %a, i32 %b) {\n %s = add i32 %a, %b\n %p = mul i32 %s, 7\n ret i32 %p\n}"
)


def run(page, **given):
    [example] = EXAMPLES[f"docs/{page}.md"]
    exec(example, given)
    return given


def test_each_example_has_a_test_here():
    # adding-a-pass.md shows a file of isaforge's own source, and no use of the public names.
    pages = ["adding-a-pass", "commands", "register-allocation", "rules", "simulator"]
    assert list(EXAMPLES) == [f"docs/{page}.md" for page in pages]


def test_compiling_running_and_assembling(release, monkeypatch, capfd):
    monkeypatch.chdir(release)
    run("commands")
    assert capfd.readouterr().out.startswith("Hello")


def test_allocating_registers():
    assert len(run("register-allocation")["allocation"].blocks[0]) == 2


def test_matching(capsys):
    [node] = backend.read_values(isa.load_target("toy"), PRODUCT)["f"]
    run("rules", node=node)
    assert capsys.readouterr().out == "7 0\n"


def test_simulating(tmp_path, capsys):
    target = isa.load_target("rv32im")
    image = backend.build_program(target, str(write(tmp_path, "fib.c", FIB)))
    run("simulator", Simulator=isa.Simulator, io=io, target=target, image=image)
    assert re.match(r"6765 .*run\.instructions.*fib", capsys.readouterr().out)


@pytest.mark.parametrize("package", ["isa", "backend", "regalloc"])
def test_every_public_name_is_still_public(package):
    listed = re.search(r"__all__ = (\[.*?\])", text(f"{package}/__init__.py"), re.S)[1]
    module = importlib.import_module(package)
    for name in ast.literal_eval(listed):
        assert name in module.__all__ and hasattr(module, name), name
