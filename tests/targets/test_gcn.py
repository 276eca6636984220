"""GCN against llvm-mc, llc and native execution."""

import random
from functools import cache
from itertools import product

import pytest

from backend import rules
from backend.driver.compiler import Compiler, Options
from isa.asm.assembler import assemble
from isa.asm.printer import Printer
from isa.description.targets import load_target
from isa.expr import evaluate, leaves, ops, walk
from isa.model import Immediate
from isa.model.encoding import encode
from isa.model.legality import kind_of
from isa.model.sampling import random_values
from isa.source import InputError
from tests.oracles import call, tool
from tests.targets import gcn_functions as functions
from tests.targets import gcn_statements as statements


@cache
def compiler(*disabled):
    return Compiler(load_target("gcn"), Options(disabled=list(disabled), verify=True))


def compiled(text, *disabled):
    assembly = compiler(*disabled).compile_module(compiler(*disabled).parse(text, "random.ll"))
    call("llvm-mc-19", "-triple=amdgcn", "-mcpu=gfx900", stdin=assembly)
    return assembly


def assert_right(text, assembly, folder, trials=3):
    library = functions.native(text, folder)
    rng = random.Random(0)
    assert not functions.wrong_values(compiler(), text, assembly, library, rng, trials)


def test_the_assembler_accepts_what_llvm_mc_does_with_the_same_bytes():
    target, llvm_mc, rng = load_target("gcn"), tool("llvm-mc-19"), random.Random(0)
    groups = statements.statements(target).values()
    lines = [line for group in groups for line in rng.sample(group, min(len(group), 60))]
    verdicts = list(zip(lines, statements.theirs(llvm_mc, lines), strict=True))
    legal = [line for line, data in verdicts if data is not None]
    illegal = rng.sample([line for line, data in verdicts if data is None], 1500)
    assert len(legal) > 1500
    assert statements.disagreements(target, llvm_mc, legal + illegal) == (len(legal), [])


def test_every_encoding_prints_as_llvm_mc_reads_and_prints_it():
    target, rng = load_target("gcn"), random.Random(0)
    printer, lines, wanted = Printer(target), [], []
    for instr in target.instructions:
        if not any(kind.relative for operand in instr.operands for kind in operand.kinds):
            values = random_values(target, instr, rng, 0)
            lines.append(printer.instruction(instr, values))
            wanted.append(encode(target, instr, values, 0))
    assert statements.theirs(tool("llvm-mc-19"), lines) == wanted
    echoed = call("llvm-mc-19", "-triple=amdgcn", "-mcpu=gfx900", stdin="\n".join(lines))
    mnemonics = [line.split()[0] for line in echoed.split("\n") if line.strip()]
    assert mnemonics[1:] == [line.split()[0] for line in lines]


def test_branches_have_llvm_mcs_bytes(tmp_path):
    from elftools.elf.elffile import ELFFile

    from isa.binary.linker import link

    target = load_target("gcn")
    names = [instr.name for instr in target.instructions if "branch" in instr.name]
    names.append("s_call_b64 s[30:31],")
    text = "".join(f"{name} {label}\n" for name in names for label in ("top", "end"))
    text = f"top:\n{text}v_mov_b32 v0, 1000\nend:\ns_endpgm\n"
    options = ["-triple=amdgcn", "-mcpu=gfx900", "-filetype=obj", "-o", tmp_path / "b.o"]
    call("llvm-mc-19", *options, stdin=text)
    with open(tmp_path / "b.o", "rb") as file:
        wanted = ELFFile(file).get_section_by_name(".text").data()
    assert link(target, [assemble(target, text, "b.s")], None, "").segments[0].data == wanted


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("v_add_u32_e64 v0, s1, s2", "the limit 'bus' is 1, and is used by s1 and s2"),
        ("v_cndmask_b32_e32 v0, 1000, v1, vcc", "is used by vcc and 1000"),
        ("v_add_u32_e32 v0, v1, s2", "must be a register of class vgpr, not s2"),
        ("s_add_u32 s0, 1000, 2000", "need a literal word each"),
    ],
)
def test_a_refusal_gives_its_reason(line, reason):
    with pytest.raises(InputError, match=reason):
        assemble(load_target("gcn"), line, "a.s")


def test_random_functions_are_right_and_no_longer_than_llcs(tmp_path):
    text = functions.module(random.Random(0), 200, longest=10)
    assembly = compiled(text)
    assert_right(text, assembly, tmp_path)
    ours, theirs = map(functions.instructions, (assembly, functions.llc(text)))
    assert len(ours) == len(theirs) == 200
    assert sum(map(len, ours.values())) <= sum(map(len, theirs.values()))


def test_a_wide_operand_takes_no_negative_literal():
    """It would decode zero-extended. Only the assembler reads one, as its low half."""
    move = next(one for one in load_target("gcn").instructions if one.name == "s_mov_b64")
    values = [-(2**31), -1000, -17, -16, 2**32 - 1, 2**32, 2**64 - 1000]
    taken = [value for value in values if kind_of(move.operands[1], Immediate(value))]
    assert taken == [-16, 2**32 - 1]


def test_the_float_rules_hold_at_zeros_infinities_and_nans():
    sizes = [0, 1, 0x3F800000, 0x7F7FFFFF, 0x7F800000, 0x7F800001, 0x7FC00000]
    pool = sizes + [size | 1 << 31 for size in sizes]
    rewrites = [
        rewrite
        for rule in load_target("gcn").combines
        for rewrite in rules.instances(rule)
        if any(ops.is_float(part.op) for part in walk(rewrite.lhs))
        and len(leaves(rewrite.lhs)) <= 3
    ]
    assert len(rewrites) >= 16
    for rewrite in rewrites:
        names = leaves(rewrite.lhs)
        for chosen in product(*(pool if name.width == 32 else [0, 1] for name in names)):
            values = dict(zip(names, chosen, strict=True))
            if rewrite.condition is None or evaluate(rewrite.condition, values):
                assert evaluate(rewrite.lhs, values) == evaluate(rewrite.rhs, values), rewrite.name


@pytest.mark.parametrize(
    ("kind", "body", "wanted"),
    [
        ("i32", "%x = ashr i32 %a, 8; %r = mul i32 %x, -1000", "v_ashrrev v_mul_i32_i24"),
        ("i32", "%x = ashr i32 %a, 7; %r = mul i32 %x, -1000", "v_ashrrev v_mov v_mul_lo"),
        ("i32", "%x = ashr i32 %a, 8; %r = mul i32 %x, 8400001", "v_ashrrev v_mov v_mul_lo"),
        ("i32", "%x = mul i32 %b, 476802; %y = sub i32 5, %a; %r = add i32 %x, %y", "v_ v_ v_mad"),
        ("i32", "%p = icmp ule i32 %a, 999; %r = select i1 %p, i32 %a, i32 999", "v_min_u32"),
        ("float", "%x = fmul float -1.0, %a; %r = fmul float %x, 100.0", "v_mul_f32"),
        ("float", "%x = fmul float %a, 1.0; %r = fsub float %x, %b", "v_sub_f32"),
        ("float", "%x = fsub float -0.0, %a; %r = fadd float %x, 100.0", "v_sub_f32"),
        ("float", "%x = fadd float %a, 0.0; %r = fadd float %x, -0.0", "v_add_f32"),
    ],
)
def test_what_is_known_of_operands_saves_instructions(kind, body, wanted, tmp_path):
    lines = body.replace("; ", "\n")
    text = f"define {kind} @f0({kind} %a, {kind} %b) {{\n{lines}\nret {kind} %r\n}}\n"
    assembly = compiled(text)
    found = functions.instructions(assembly)["f0"][:-1]
    assert len(found) == len(wanted.split()), found
    assert all(map(str.startswith, found, wanted.split())), found
    assert_right(text, assembly, tmp_path, 20)


def test_selection_is_legal_without_folding(tmp_path):
    text = functions.module(random.Random(1), 25, rare=0.4, longest=10)
    assert_right(text, compiled(text, "fold"), tmp_path)


def test_the_meanings_give_the_right_values_for_llcs_code(tmp_path):
    """Its functions that use only our instructions check `does` against somebody else's reading."""
    text = functions.module(random.Random(2), 120, rare=0.4, longest=8)
    target, kept = load_target("gcn"), []
    for name, lines in functions.instructions(functions.llc(text)).items():
        if None not in statements.ours(target, lines) and "_b64" not in "".join(lines[:-1]):
            kept.append("\n".join([f"{name}:", *lines, ""]))
    assert len(kept) > 50
    assert_right(text, "".join(kept), tmp_path, 6)


def test_scalars_that_do_not_fit_wait_in_vector_registers(tmp_path):
    lines = [f"%p{n} = mul i32 %p{n - 1}, %a" for n in range(1, 41)]
    lines += [f"%q{n - 1} = xor i32 %q{n}, %p{n}" for n in range(40, 0, -1)]
    lines[40:40] = ["%q40 = add i32 %p40, %p0"]
    body = "\n".join(lines)
    text = f"define i32 @f0(i32 inreg %a, i32 inreg %p0) {{\n{body}\nret i32 %q0\n}}\n"
    assembly = compiled(text)
    assert "v_readfirstlane_b32" in assembly
    assert_right(text, assembly, tmp_path, 8)


def with_control_flow(rng, name):
    """A uniform loop around a uniform choice, with values of both units carried through."""
    writer = functions.Writer(rng, "i32", 0.1)

    def block(label, values, last):
        start, writer.values, writer.unused = len(writer.lines), values, []
        for _ in range(rng.randint(1, 4)):
            writer.values = [*writer.values, writer.integer()]
        return writer.values[-1], "\n".join([*label, *writer.lines[start:], last])

    phis = [
        "%i = phi i32 [0, %entry], [%j, %join]",
        f"%a = phi i32 [{rng.choice(['%u', 7])}, %entry], [%c, %join]",
    ]
    test, head = block(["loop:", *phis], ["%u", "%w", "%i"], "%odd = trunc i32 TEST to i1")
    yes, first = block(["yes:"], rng.choice([["%a", "%x"], ["%a", "%w", "%i"]]), "br label %join")
    no, second = block(["no:"], rng.choice([["%a", "%x"], ["%u", test]]), "br label %join")
    return f"""define i32 @{name}(i32 inreg %u, i32 inreg %w, i32 %x) {{
entry:
%n = and i32 %w, 7
br label %loop
{head.replace("TEST", test)}
br i1 %odd, label %yes, label %no
{first}
{second}
join:
%c = phi i32 [{yes}, %yes], [{no}, %no]
%j = add i32 %i, 1
%more = icmp ule i32 %j, %n
br i1 %more, label %loop, label %done
done:
ret i32 %c
}}
"""


def test_uniform_branches_and_loops(tmp_path):
    rng = random.Random(0)
    text = "".join(with_control_flow(rng, f"f{n}") for n in range(30)) + functions.DECLARATIONS
    assert_right(text, compiled(text), tmp_path, 6)
