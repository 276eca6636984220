"""Kernels on gcn: their code against this computer's results, and descriptors against llvm-mc."""

import pickle
import random
import re
from array import array
from functools import cache

import pytest
from elftools.elf.elffile import ELFFile

import isa
from backend.driver.compiler import Compiler, Options
from tests.commands import succeed, write
from tests.oracles import call
from tests.targets import gcn_kernels as kernels

LAUNCHES = [*kernels.six(random.Random(0)), *kernels.more(random.Random(0))]
LAUNCHES += [kernels.random_launch(random.Random(seed), f"k{seed}") for seed in range(2)]
BY_NAME = {launch.name: launch for launch in LAUNCHES}


@cache
def gcn():
    return isa.load_target("gcn")


@cache
def compiler():
    return Compiler(gcn(), Options(verify=True))


@cache
def ir(name):
    return kernels.device_ir(BY_NAME[name])


@cache
def llcs(name):
    return kernels.llc(ir(name))


def linked(assembly):
    return isa.link(gcn(), [isa.assemble(gcn(), assembly, "k.s")], entry="")


@pytest.mark.parametrize("name", BY_NAME)
def test_llcs_code_and_ours_give_the_hosts_buffers(name, tmp_path):
    wanted = kernels.on_host(BY_NAME[name], tmp_path)
    ours = compiler().compile_module(compiler().parse(ir(name), f"{name}.ll"))
    call("llvm-mc-19", "-triple=amdgcn-amd-amdhsa", "-mcpu=gfx900", stdin=ours)
    for maker, assembly in (("llc", llcs(name)), ("isaforge", ours)):
        got = kernels.simulated(gcn(), BY_NAME[name], assembly)
        assert kernels.difference(got, wanted) == "", maker


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("mix_bits", r"s_waitcnt vmcnt\(0\)", "", "is used with no wait on vmcnt"),
        ("mix_bits", r"s_waitcnt lgkmcnt\(0\)", "s_waitcnt lgkmcnt(1)", "no wait on lgkmcnt"),
        ("mix_bits", r"v_addc_co_u32_e32 (\w+), vcc,(.*), vcc", r"v_add_u32 \1,\2", "bad address"),
        ("mix_bits", r"next_free_vgpr \d+", "next_free_vgpr 4", "v4 is past the registers"),
        ("reduce", "group_segment_fixed_size 1024", "group_segment_fixed_size 1020", "has 1020"),
        ("sorted_rows", r"s_add_u32 s0, s0, s\d+", "", "in private, of which the lane has"),
    ],
)
def test_llcs_code_faults_once_it_is_spoilt(name, old, new, cause):
    with pytest.raises(isa.Fault, match=cause):
        kernels.simulated(gcn(), BY_NAME[name], re.sub(old, new, llcs(name)))


def test_a_scalar_base_needs_its_wait_states():
    text = "v_readfirstlane_b32 s4, v0\n s_nop {}\n global_load_dword v1, v2, s[4:5]\n s_endpgm"
    enough, too_few = (isa.Simulator(gcn(), linked(text.format(n))) for n in (4, 3))
    for simulator in (enough, too_few):
        simulator.set("v0", 0x10000)
    assert enough.run() == 0
    with pytest.raises(isa.Fault, match="'scalar-base': s4 is read after 4 of 5 wait states"):
        too_few.run()


def test_a_launch_counts_the_arguments():
    with pytest.raises(
        isa.ArgumentError, match="takes 20 bytes of arguments, and these come to 16"
    ):
        isa.launch(gcn(), linked(llcs("mix_bits")), "mix_bits", [bytearray(4), bytearray(4)])


def launched(body, *args, parameters="", options=(), **shape):
    """llc's code for a kernel that has `%out` and `%id`."""
    text = f"""target triple = "amdgcn-amd-amdhsa"
@cell = internal addrspace(3) global i64 undef
define amdgpu_kernel void @k(ptr addrspace(1) %out{parameters}) {{
%id = call i32 @llvm.amdgcn.workitem.id.x()
{body}
ret void
}}"""
    assembly = call("llc-19", "-O2", "-mcpu=gfx900", *options, stdin=text)
    isa.launch(gcn(), linked(assembly), "k", args, **shape)
    return assembly


@pytest.mark.parametrize("bits", [32, 64])
@pytest.mark.parametrize("space", ["global", "flat", "ds"])
def test_atomic_operations_mean_what_llvm_says(space, bits):
    top, kind = 1 << bits, f"i{bits}"

    def signed(x):
        return x - top if 2 * x >= top else x

    meanings = {
        "xchg": lambda old, x: x,
        "add": lambda old, x: old + x,
        "sub": lambda old, x: old - x,
        "and": lambda old, x: old & x,
        "or": lambda old, x: old | x,
        "xor": lambda old, x: old ^ x,
        "max": lambda old, x: max(old, x, key=signed),
        "min": lambda old, x: min(old, x, key=signed),
        "umax": max,
        "umin": min,
        "uinc_wrap": lambda old, x: 0 if old >= x else old + 1,
        "udec_wrap": lambda old, x: x if old == 0 or old > x else old - 1,
        "cmpxchg": lambda old, x: 9 if old == x else old,
    }
    pool = [0, 5, top - 3, top // 2 + 1]
    olds, xs = [a for a in pool for _ in pool], pool * 4
    pointer = {"global": "ptr addrspace(1)", "flat": "ptr", "ds": "ptr addrspace(3)"}[space]
    lines = [f"%p = getelementptr {kind}, {pointer} %cells, i32 %id"]
    lines += [f"%o = getelementptr {kind}, ptr addrspace(1) %out, i32 %id"]
    lines += [f"%old = load {kind}, ptr addrspace(1) %o"]
    lines += [f"%xp = getelementptr {kind}, ptr addrspace(1) %o, i32 16"]
    lines += [f"%x = load {kind}, ptr addrspace(1) %xp"]
    for n, name in enumerate(meanings):
        lines.append(f"store volatile {kind} %old, {pointer} %p")
        if name == "cmpxchg":
            lines.append(f"%c = cmpxchg {pointer} %p, {kind} %x, {kind} 9 monotonic monotonic")
            lines.append(f"%was{n} = extractvalue {{{kind}, i1}} %c, 0")
        else:
            lines.append(f"%was{n} = atomicrmw volatile {name} {pointer} %p, {kind} %x monotonic")
        lines.append(f"%now{n} = load volatile {kind}, {pointer} %p")
        for row, value in enumerate(["was", "now"], 2 * n + 2):
            lines.append(f"%to{row} = getelementptr {kind}, ptr addrspace(1) %o, i32 {16 * row}")
            lines.append(f"store {kind} %{value}{n}, ptr addrspace(1) %to{row}")
    out = array({32: "I", 64: "Q"}[bits], olds + xs + [0] * 32 * len(meanings))
    cells = isa.Local(128) if space == "ds" else bytearray(128)
    assembly = launched(
        "\n".join(lines), out, cells, parameters=f", {pointer} %cells", group_size=16
    )
    assert len(re.findall(rf"^\t{space}_\w*(atomic|rtn)", assembly, re.M)) == len(meanings) or (
        space == "flat" and "global_atomic" in assembly
    )
    for n, (name, meaning) in enumerate(meanings.items()):
        wanted = olds + [meaning(old, x) % top for old, x in zip(olds, xs, strict=True)]
        assert list(out[32 * n + 32 : 32 * n + 64]) == wanted, name


@pytest.mark.parametrize("options", [[], ["-mattr=+enable-flat-scratch"]])
def test_a_generic_pointer_reaches_each_space(options):
    body = """%own = alloca [2 x i32], addrspace(5)
%slot = getelementptr i32, ptr addrspace(1) %out, i32 %id
%private = addrspacecast ptr addrspace(5) %own to ptr
%local = addrspacecast ptr addrspace(3) @cell to ptr
%global = addrspacecast ptr addrspace(1) %slot to ptr
store volatile i32 100, ptr addrspace(5) %own
store volatile i32 200, ptr addrspace(3) @cell
%first = icmp eq i32 %id, 0
%second = icmp eq i32 %id, 1
%either = select i1 %first, ptr %private, ptr %local
%both = or i1 %first, %second
%p = select i1 %both, ptr %either, ptr %global
%x = load volatile i32, ptr %p
%old = atomicrmw add ptr %global, i32 %x monotonic"""
    out = array("I", [1, 2, 3])
    assert "flat_load" in launched(body, out, options=options, group_size=3)
    assert list(out) == [101, 202, 6]


def test_a_kernel_finds_the_grids_size_in_both_of_its_places():
    body = """%packet = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
%sizes = getelementptr i8, ptr addrspace(4) %packet, i32 4
%a = load <5 x i32>, ptr addrspace(4) %sizes, align 4
store <5 x i32> %a, ptr addrspace(1) %out, align 4
%hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
%b = load <4 x i32>, ptr addrspace(4) %hidden, align 4
%rest = getelementptr i32, ptr addrspace(1) %out, i32 5
store <4 x i32> %b, ptr addrspace(1) %rest, align 4"""
    out = array("I", [0] * 9)
    launched(body, out, groups=(2, 3, 1), group_size=(5, 2, 7))
    assert list(out) == [2 << 16 | 5, 7, 10, 6, 7, 2, 3, 1, 2 << 16 | 5]


def test_descriptors_have_llvm_mcs_bytes(tmp_path):
    rng, record, text = random.Random(0), gcn().dialect.records[".amdhsa_kernel"], ""
    fixed = ("reserve_xnack_mask", "user_sgpr_count")  # llvm-mc wants these to agree with others
    for number in range(40):
        free = [it for it in record.fields if not it.computed and it.name not in fixed]
        given = [it for it in free if it.default is None or rng.random() < 0.5]
        lines = [f".amdhsa_{it.name} {rng.randint(0, min(it.most, 60000))}\n" for it in given]
        text += f".text\nk{number}: s_endpgm\n.section .rodata\n.amdhsa_kernel k{number}\n"
        text += f"{''.join(lines)}.end_amdhsa_kernel\n"
    options = ["-triple=amdgcn-amd-amdhsa", "-mcpu=gfx900", "-filetype=obj"]
    call("llvm-mc-19", *options, "-o", tmp_path / "k.o", stdin=text)
    with open(tmp_path / "k.o", "rb") as file:
        wanted = bytearray(ELFFile(file).get_section_by_name(".rodata").data())
    image = linked(text)
    for number in range(40):
        distance = image.symbols[f"k{number}"] - image.symbols[f"k{number}.kd"]
        wanted[64 * number + 16 : 64 * number + 24] = distance.to_bytes(8, "little", signed=True)
    assert image.read(image.symbols["k0.kd"], len(wanted)) == wanted


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (".amdhsa_next_free_vgpr 1", "this needs .amdhsa_next_free_sgpr"),
        (".amdhsa_next_free_vgpr 257", "from 0 to 256, not 257"),
        (".amdhsa_kernarg_size 4\n.amdhsa_kernarg_size 4", "is given twice"),
        (".amdhsa_kernarg_sise 4", "did you mean '.amdhsa_kernarg_size'"),
        (".amdhsa_vgpr_blocks 1", "has no field"),
        (".end", "this has no .end_amdhsa_kernel"),
    ],
)
def test_a_wrong_descriptor_is_refused(lines, message):
    with pytest.raises(isa.InputError, match=message):
        isa.assemble(gcn(), f"k:\n.amdhsa_kernel k\n{lines}\n.end_amdhsa_kernel", "k.s")


def test_a_note_is_not_read_as_assembly():
    note = ".amdgpu_metadata\n- .name: 'a /* b'\n.macro\n"
    assert linked(f"{note}\t.end_amdgpu_metadata\ns_endpgm").segments[0].size == 4
    with pytest.raises(isa.InputError, match="this has no .end_amdgpu_metadata"):
        linked(note)


def test_code_for_another_gpu_is_refused():
    with pytest.raises(isa.InputError, match="only gfx900 is described"):
        linked(llcs("mix_bits").replace("--gfx900", "--gfx90a"))


def test_a_listing_shows_a_descriptors_bytes(tmp_path):
    listing = succeed("asm", "-t", "gcn", write(tmp_path, "k.s", llcs("reduce")))
    assert re.search(r"^\w+ +00 04 00 00 .*\.amdhsa_kernel reduce$", listing, re.M)


def test_the_cached_target_needs_no_yaml_reader():
    assert b"isa.description" not in pickle.dumps(gcn())
