"""Run OpenCL kernels three ways: on this computer, and in the simulator as llc's code and ours."""

import ctypes
import itertools
import math
import re
import threading
from array import array
from copy import copy
from pathlib import Path
from typing import NamedTuple

import isa
from tests.oracles import call
from tests.targets import random_kernels

FOLDER = Path(__file__).parent / "kernels"
MAX_STEPS = 2_000_000
IDS = """
#define LANE __builtin_amdgcn_workitem_id_x()
#define GROUP __builtin_amdgcn_workgroup_id_x()
#define ID (GROUP * 64 + LANE)
"""
# What makes OpenCL plain C. Work-groups run one after another, and so can share static memory.
HOST = """
#include <pthread.h>
#include <stdbool.h>
typedef unsigned char uchar; typedef unsigned uint; typedef unsigned long ulong;
static __thread uint ids[4];
static pthread_barrier_t meeting;
void begin_group(uint lanes) { pthread_barrier_init(&meeting, 0, lanes); }
void begin_item(uint x, uint y, uint i, uint j) { ids[0] = x, ids[1] = y, ids[2] = i, ids[3] = j; }
#define __builtin_amdgcn_workitem_id_x() ids[0]
#define __builtin_amdgcn_workitem_id_y() ids[1]
#define __builtin_amdgcn_workgroup_id_x() ids[2]
#define __builtin_amdgcn_workgroup_id_y() ids[3]
#define __builtin_amdgcn_s_barrier() pthread_barrier_wait(&meeting)
#define __builtin_amdgcn_fence(order, scope)
#define kernel
#define global
#define constant const
#define SHARED static
"""


class Launch(NamedTuple):
    name: str
    source: str
    args: list
    groups: tuple = (2, 1)
    size: tuple = (64, 1)


def _words(rng, count, bits=32):
    return array("I", [rng.getrandbits(bits) for _ in range(count)])


def _reals(rng, count):
    return array("f", [rng.uniform(-50, 50) for _ in range(count)])


def _own_source(text, name):
    """A file without its other kernels, so that each is compiled, or refused, alone."""
    return re.sub(rf"^kernel void (?!{name}\().*?^}}\n", "", text, flags=re.M | re.S)


def six(rng):
    text = (FOLDER / "six.cl").read_text()
    signed = array(
        "i", [rng.randint(-(2**31), 2**31 - 2) >> rng.choice([0, 20]) for _ in range(64)]
    )
    table = {
        "scale_and_add": [_reals(rng, 100), _reals(rng, 100), 1.7, 100],
        "literal_operands": [_reals(rng, 64), _reals(rng, 64), -0.3],
        "mix_bits": [_words(rng, 128), _words(rng, 128), 0xC0FFEE11],
        "collatz_steps": [_words(rng, 128), _words(rng, 128, 9)],
        "row_times_vector": [_reals(rng, 128), _reals(rng, 128 * 9), _reals(rng, 9), 9],
        "quotients": [_words(rng, 64), _reals(rng, 64), signed, -37],
    }
    return [Launch(name, _own_source(text, name), args) for name, args in table.items()]


def more(rng):
    text = (FOLDER / "more.cl").read_text()
    narrow = [ctypes.c_uint8(13), ctypes.c_uint64(0xFFFF_0000_FFFF_1234)]
    table = {
        "reduce": ([_words(rng, 3), _words(rng, 768)], (3, 1), (256, 1)),
        "prefix_sums": ([_reals(rng, 256), _reals(rng, 256)], (2, 1), (128, 1)),
        "histogram": ([_words(rng, 16, 4), _words(rng, 64)], (2, 1), (128, 1)),
        "totals": ([array("I", [0] * 12), _words(rng, 128)], (2, 1), (50, 1)),
        "transposed": ([_words(rng, 512), _words(rng, 512)], (2, 2), (16, 8)),
        "sorted_rows": ([_words(rng, 128), _words(rng, 128)],),
        "calls": ([_words(rng, 128), _words(rng, 128)],),
        "spills": ([_words(rng, 128), _words(rng, 128), 0x1234567], (1, 1)),
        "wide_and_narrow": ([_words(rng, 256), _words(rng, 128), *narrow],),
    }
    return [Launch(name, _own_source(text, name), *rest) for name, rest in table.items()]


def random_launch(rng, name, features=random_kernels.FEATURES):
    """Some work-groups fill only a part of their wave."""
    source = IDS + random_kernels.kernel(rng, name, features)
    buffers = [_words(rng, 128 * random_kernels.OUTPUTS), _words(rng, random_kernels.INPUTS)]
    return Launch(name, source, [*buffers, rng.getrandbits(32)], size=(rng.choice([64, 64, 41]), 1))


def device_ir(launch):
    options = ["-x", "cl", "-cl-std=CL1.2", "--target=amdgcn-amd-amdhsa", "-mcpu=gfx900"]
    options += ["-nogpulib", "-O2", "-w", "-S", "-emit-llvm", "-DSHARED=local", "-o", "-", "-"]
    return call("clang-19", *options, stdin=launch.source)


def llc(text):
    return call("llc-19", "-O2", "-mcpu=gfx900", stdin=text)


def on_host(launch, folder):
    """The buffers afterwards. A product and a sum are fused wherever the language allows."""
    options = ["-x", "c", "-O0", "-w", "-fPIC", "-fsigned-char", "-ffp-contract=on"]
    text = call(
        "clang-19", *options, "-S", "-emit-llvm", "-o", "-", "-", stdin=HOST + launch.source
    )
    path = folder / f"{launch.name}.so"
    options = ["-x", "ir", "-", "-w", "-shared", "-fPIC", "-pthread", "-lm", "-o", path]
    call("clang-19", *options, stdin=text.replace("llvm.fmuladd", "llvm.fma"))
    library, args = ctypes.CDLL(str(path)), [copy(arg) for arg in launch.args]
    passed = [_for_ctypes(arg) for arg in args]

    def item(*ids):
        library.begin_item(*ids)
        library[launch.name](*passed)

    meets = "pthread_barrier_wait(" in text
    for group in itertools.product(*map(range, launch.groups)):
        library.begin_group(math.prod(launch.size))
        items = [(*place, *group) for place in itertools.product(*map(range, launch.size))]
        threads = [threading.Thread(target=item, args=ids) for ids in items]
        for thread in threads:
            thread.start() if meets else thread.run()
        for thread in threads if meets else []:
            thread.join()
    return _buffers(args)


def _for_ctypes(arg):
    if isinstance(arg, array):
        return ctypes.c_void_p(arg.buffer_info()[0])
    return {float: ctypes.c_float, int: ctypes.c_uint32}.get(type(arg), copy)(arg)


def _buffers(args):
    return [array("I", arg.tobytes()) for arg in args if isinstance(arg, array)]


def simulated(target, launch, assembly):
    """The buffers afterwards."""
    image = isa.link(target, [isa.assemble(target, assembly, f"{launch.name}.s")], entry="")
    args = [copy(arg) for arg in launch.args]
    shape = {"groups": launch.groups, "group_size": launch.size}
    isa.launch(target, image, launch.name, args, max_steps=MAX_STEPS, **shape)
    return _buffers(args)


def difference(got, wanted):
    """The first element that differs, in words, or nothing."""
    for number, (ours, theirs) in enumerate(zip(got, wanted, strict=True)):
        for index, (a, b) in enumerate(zip(ours, theirs, strict=True)):
            if a != b:
                return f"buffer {number}, word {index} is {a:#x}, not {b:#x}"
    return ""


def length(assembly):
    """Its instructions, but for waits and no-ops."""
    names = re.findall(r"^\s+((?:s|v|ds|flat|global|buffer|scratch)_\w+)", assembly, re.M)
    return sum(name not in ("s_waitcnt", "s_nop") for name in names)
