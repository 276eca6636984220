"""Compile the hot modules with mypyc, unless there is no C compiler or ISAFORGE_PURE is set."""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from glob import glob
from typing import Any

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

HOT = {
    "isa": "ops expr model legality encoding printer tokens templates operands formula syntax "
    "sizing literals unit macro_arguments macros directives assembler linker placement "
    "disassembler packets packet_text",
    "regalloc": "*",
    "backend": "ir graph cfg costs context known_bits pattern machine constants toolkit mir "
    "machine_cfg machine_ssa machine_cse motion liveness allocate frame expand layout tails relax "
    "assembly clobbers far_offsets merge fold moves equivalents predicate traits waits",
    "backend/peephole": "rules window matcher scan reorder",
    "backend/packets": "*",
    "backend/llvm": "*",
    "backend/combine": "*",
    "backend/loops": "*",
    "backend/lower": "*",
    "backend/select": "*",
}
COLD = ["regalloc/checker.py", "backend/combine/compiler.py", "backend/combine/search.py"]


def hot_files() -> list[str]:
    patterns = [f"{folder}/{name}.py" for folder, names in HOT.items() for name in names.split()]
    files = sorted(path.replace(os.sep, "/") for pattern in patterns for path in glob(pattern))
    return [path for path in files if path not in COLD and not path.endswith("__init__.py")]


def has_c_compiler() -> bool:
    compiler = shlex.split(os.environ.get("CC") or sysconfig.get_config_var("CC") or "cc")
    command = [*compiler, "-I", sysconfig.get_path("include"), "-fsyntax-only", "-x", "c", "-"]
    try:
        return not subprocess.run(
            command, input=b"#include <Python.h>", capture_output=True
        ).returncode
    except OSError:
        return False


def extensions() -> list[Extension]:
    only_metadata = not {"egg_info", "dist_info", "sdist"}.isdisjoint(sys.argv)
    if only_metadata or os.environ.get("ISAFORGE_PURE") or not has_c_compiler():
        return []
    from mypyc.build import mypycify

    flags = ["--ignore-missing-imports", "--follow-imports=silent"]
    level = os.environ.get("ISAFORGE_OPT", "1")
    return mypycify(
        [*flags, *hot_files()],
        opt_level=level,
        debug_level="0",
        multi_file=True,
        group_name="isaforge",
    )


class ParallelBuild(build_ext):
    """Nearly all the work is the sources of one shared library, so those are shared out."""

    def build_extensions(self) -> None:
        serial = self.compiler.compile

        def compile_each(sources: list[str], **options: Any) -> list[str]:
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                return list(pool.map(lambda source: str(serial([source], **options)[0]), sources))

        self.compiler.compile = compile_each
        self.parallel = True
        super().build_extensions()


setup(ext_modules=extensions(), cmdclass={"build_ext": ParallelBuild})
