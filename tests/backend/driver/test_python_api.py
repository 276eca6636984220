"""The public names are as the manual lists them, and a bad argument raises a documented error."""

import functools
import inspect
import io
import re
from pathlib import Path

import pytest

import backend
import isa
import regalloc
from tests.oracles import ROOT

PAGE = (ROOT / "docs" / "python-api.md").read_text(encoding="utf-8")
SOURCE = "_start: li a0, 7\n li a7, 93\n ecall\n"
IR = "define i32 @main(i32 %x) {\n %y = add i32 %x, 1\n ret i32 %y\n}\n"
load = functools.cache(isa.load_target)


def image_for(name, text=SOURCE):
    return isa.link(load(name), [isa.assemble(load(name), text, "a.s")])


def closed():
    stream = io.BytesIO()
    stream.close()
    return stream


@pytest.fixture
def calls(tmp_path):
    """Each public function, with a good value for each of its parameters."""
    target, image = load("rv32im"), image_for("rv32im")
    machine = isa.Simulator(target, image)
    file = tmp_path / "f.ll"
    file.write_text(IR)
    [node] = backend.read_values(target, IR)["main"]
    unit = isa.assemble(target, SOURCE, "a.s")
    options = dict(target=target, path=file, level=2, includes=[tmp_path], defines=["N=1"])
    streams = dict(stdin=io.BytesIO(), stdout=io.BytesIO(), stderr=io.BytesIO())
    loaded, place = dict(target=target, image=image), dict(address=image.entry, size=4)
    simt = isa.load_target(ROOT / "examples" / "simt8.yaml")
    kernel = isa.link(simt, [isa.assemble(simt, "k: end", "k.s")], entry="")
    grid = dict(target=simt, image=kernel, kernel="k", args=[1], groups=2, group_size=(2, 3))

    def build_program(target, path, level, includes, defines):
        return backend.build_program(target, path, level=level, includes=includes, defines=defines)

    return [
        (isa.load_target, dict(name_or_path=ROOT / "yaml_targets" / "toy.yaml")),
        (isa.assemble, dict(target=target, text=SOURCE, file_name=file, listing=True, includes=[])),
        (isa.link, dict(target=target, units=(unit,), base=0x20000, entry="_start", paged=True)),
        (isa.disassemble, loaded),
        (isa.write_image, dict(loaded, format="memh", width=32, load_address=0x10000, space="mem")),
        (isa.Simulator, dict(loaded, **streams, trace=io.StringIO(), engine="auto", progress=id)),
        (isa.launch, dict(grid, max_steps=100, stdout=io.BytesIO(), trace=io.StringIO())),
        (isa.Local, dict(size=4)),
        (machine.run, dict(max_steps=100, stop_at=0)),
        (machine.get, dict(register="A0", lane=0)),
        (machine.set, dict(register=target.registers[10], value=-1, lane=0)),
        (machine.read, dict(place, space="mem")),
        (machine.write, dict(address=0x20000, data=bytearray(b"ab"), space="mem")),
        (lambda pc: setattr(machine, "pc", pc), dict(pc=image.entry)),
        (image.read, dict(place, space="mem")),
        (image.symbol_at, dict(address=image.entry)),
        (backend.compile_file, options),
        (build_program, options),
        (backend.read_values, dict(target=target, text=IR)),
        (backend.match, dict(pattern="a + C1", node=node, survivors=0)),
    ]


@pytest.mark.parametrize("package", [isa, backend, regalloc])
def test_every_public_name_resolves(package):
    assert all(getattr(package, name) is not None for name in package.__all__)
    assert not hasattr(package, "no_such_name")


@pytest.mark.parametrize("example", re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL))
def test_the_manuals_examples_hold(example, monkeypatch):
    monkeypatch.chdir(ROOT)
    assert "assert " in example
    exec(example, {})


def spelt(name, function):
    signature = inspect.signature(function)
    bare = [it.replace(annotation=it.empty) for it in signature.parameters.values()]
    return f"`{name}{inspect.Signature(bare)}`"


@pytest.mark.parametrize("package", [isa, backend])
def test_the_manual_has_every_name_with_its_parameters(package):
    for name in package.__all__:
        found, full = getattr(package, name), f"{package.__name__}.{name}"
        is_type = isinstance(found, type) and found is not isa.Simulator
        assert (f"`{full}`" if is_type else spelt(full, found)) in PAGE


def test_the_members_in_the_manual_exist():
    target, image = load("rv32im"), image_for("rv32im")
    [node] = backend.read_values(target, IR)["main"]
    objects = [target, target.registers[0], target.instructions[0], target.memory, image, node]
    objects += [isa.assemble(target, "", "a.s"), image.segments[0], backend.match("a + b", node)]
    objects += [isa.Simulator(target, image).profile()]
    by_type, listed = {type(it): it for it in objects}, []
    for kind, members in re.findall(
        r"^\| (?:`([\w.]+)` )?\| (`.*?) \|", PAGE.split("## Types")[1], re.M
    ):
        listed += [eval(kind)] if kind else []
        assert all(hasattr(by_type[listed[-1]], name) for name in re.findall(r"`(\w+)", members))
    assert set(listed) == set(by_type)


def test_every_parameter_refuses_a_wrong_type_by_name(calls):
    for function, good in calls:
        assert list(good) == list(inspect.signature(function).parameters)
        function(**good)
        for name in good:
            for bad in (object(), 1.5, [object()]):
                with pytest.raises(isa.ArgumentError, match=f"`{name}"):
                    function(**good | {name: bad})


def test_no_value_of_any_parameter_raises_an_undocumented_error(calls):
    numbers = [None, True, -1, 0, 3, 1 << 31, (1 << 32) - 1, 1 << 32, 1 << 64, 1 << 20000]
    texts = ["", "nope", "a\0b", "\ud800", "x" * 5000, "/", "a => b", "(", b"toy", Path("nope")]
    others = [[], [""], [None], ["\0"], {}, io.StringIO(), closed(), load("toy16"), isa.Simulator]
    escaped = []
    for function, good in calls:
        for name in good:
            for number, value in enumerate(numbers + texts + others):
                try:
                    function(**good | {name: value})
                except (isa.InputError, isa.Fault) as failure:
                    assert str(failure)
                except Exception as failure:
                    escaped.append((function.__name__, name, number, type(failure).__name__))
    assert escaped == []


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("format", "hex", "one of elf, bin, "),
        ("engine", "fast", "one of auto, python, native, not 'fast'"),
        ("level", 4, "one of 0, 1, 2, 3, s, z, not 4"),
        ("register", "zeros", "no register called 'zeros'; did you mean 'zero'"),
        ("width", 12, "a multiple of 8"),
        ("base", -4, "from 0 to 0xffffffff, not -4"),
        ("load_address", 1 << 32, "from 0 to 0xffffffff"),
        ("pc", 1 << 32, "from 0 to 0xffffffff"),
        ("stop_at", -1, "from 0 to 0xffffffff"),
        ("size", -1, "0 or more"),
        ("max_steps", -1, "0 or more"),
        ("survivors", -1, "0 or more"),
        ("data", 4, "must be bytes, not 4"),
        ("data", "ab", "must be bytes"),
        ("text", Path("a.s"), "of type str"),
        ("includes", "folder", "must be a list"),
        ("defines", "N=1", "must be a list"),
        ("target", "toy", "of type Target, not 'toy'"),
        ("stdout", io.StringIO(), "a binary stream that is open for writing"),
        ("stdout", io.BufferedReader(io.BytesIO()), "open for writing"),
        ("stdin", closed(), "open for reading"),
        ("trace", io.BytesIO(), "a text stream"),
    ],
)
def test_the_message_names_the_cause(calls, name, value, message):
    takers = [(function, good) for function, good in calls if name in good]
    assert takers
    for function, good in takers:
        with pytest.raises(isa.ArgumentError, match=message):
            function(**good | {name: value})


def test_an_unknown_name_suggests_the_nearest():
    values = backend.read_values(load("rv32im"), IR)
    symbols, bindings = (
        image_for("rv32im").symbols,
        backend.match("ab + c", *values["main"]).bindings,
    )
    for table, name, near in (
        (values, "man", "main"),
        (symbols, "start", "_start"),
        (bindings, "abc", "ab"),
    ):
        assert name not in table and table.get(name) is None
        with pytest.raises(isa.ArgumentError, match=f"called '{name}'; did you mean '{near}'"):
            table[name]


@pytest.mark.parametrize("other", ["toy", "toy16", "rv64im"])
def test_code_for_an_unrelated_target_is_refused(other):
    image, unit = image_for("rv32im"), isa.assemble(load("rv32im"), SOURCE, "a.s")
    for use, code in (
        (isa.Simulator, image),
        (isa.disassemble, image),
        (isa.write_image, image),
        (isa.link, [unit]),
    ):
        with pytest.raises(isa.ArgumentError, match=f"made for rv32im, not for {other}"):
            use(load(other), code)


def test_code_runs_on_a_target_that_extends_its_own():
    assert isa.Simulator(load("rv32im_zbb"), image_for("rv32im")).run() == 7


def test_a_unit_is_linked_once():
    unit = isa.assemble(load("rv32im"), "here: j here", "a.s")
    with pytest.raises(isa.ArgumentError, match="one unit twice"):
        isa.link(load("rv32im"), [unit, unit], entry="")


def test_text_may_have_a_byte_order_mark_and_any_line_ends():
    for end in ("\r\n", "\r"):
        image = image_for("rv32im", "\ufeff" + SOURCE.replace("\n", end))
        assert isa.Simulator(load("rv32im"), image).run() == 7
        assert list(backend.read_values(load("rv32im"), "\ufeff" + IR.replace("\n", end))) == [
            "main"
        ]


def test_an_address_with_no_memory_is_a_fault():
    with pytest.raises(isa.Fault, match="bad address") as reading:
        isa.Simulator(load("rv32im"), image_for("rv32im")).read(8, 4)
    with pytest.raises(isa.Fault, match="bad address") as writing:
        isa.Simulator(load("rv32im"), image_for("rv32im")).write(8, b"1")
    for fault in (reading.value, writing.value):
        assert (fault.address, fault.symbol, fault.instruction) == (8, "", "")


def test_code_starts_at_the_base_or_the_base_is_refused():
    target = load("rv32im")
    unit = isa.assemble(target, SOURCE, "a.s")
    assert isa.link(target, [unit], base=4).entry == 4
    with pytest.raises(isa.InputError, match="cannot start at the base 0x1: .* multiples of 4"):
        isa.link(target, [unit], base=1)


def test_a_constant_can_be_told_from_another_node():
    [node] = backend.read_values(load("rv32im"), IR)["main"]
    assert [it.is_constant for it in (node, *node.args)] == [False, False, True]
    assert node.args[1].value == 1
