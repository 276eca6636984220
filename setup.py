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

# All that is in these folders, at any depth, is compiled ...
HOT = [
    "isa/expr",
    "isa/model",
    "isa/asm",
    "isa/binary",
    "regalloc",
    "backend/ir",
    "backend/frontend/llvm",
    "backend/mir",
    "backend/target",
    "backend/text",
    "backend/opt",
    "backend/select",
    "backend/codegen",
]
# ... but for these, which seldom run and would only lengthen the build.
COLD = [
    "isa/expr/floats.py",
    "isa/expr/floats_text.py",
    "isa/expr/language.py",
    "isa/expr/smt.py",
    "isa/model/binding.py",
    "isa/model/effects.py",
    "isa/model/equivalence.py",
    "isa/model/sampling.py",
    "isa/asm/records.py",
    "isa/binary/elf.py",
    "isa/binary/formats.py",
    "isa/binary/image.py",
    "isa/binary/origin.py",
    "isa/binary/raw.py",
    "regalloc/checker.py",
    "backend/ir/definedness.py",
    "backend/ir/interpret.py",
    "backend/ir/stages.py",
    "backend/ir/verify.py",
    "backend/mir/verify.py",
    "backend/text/inline_asm.py",
    "backend/text/ir_function.py",
    "backend/text/ir_tokens.py",
    "backend/text/ir_writer.py",
    "backend/text/mir_marks.py",
    "backend/text/mir_reader.py",
    "backend/text/mir_writer.py",
    "backend/opt/combine/compiler.py",
    "backend/opt/combine/search.py",
    "backend/frontend/llvm/kernels.py",
    "backend/text/descriptors.py",
    "backend/text/kernel_mark.py",
    "backend/opt/lower/exchange_loops.py",
    "backend/opt/lower/scoped_atomics.py",
    "backend/opt/lower/symbols.py",
    "backend/codegen/frame/kernel.py",
]


def hot_files() -> list[str]:
    missing = [path for path in HOT + COLD if not os.path.exists(path)]
    if missing:
        raise SystemExit(f"setup.py lists what is not there: {', '.join(missing)}")
    found = [path for folder in HOT for path in glob(f"{folder}/**/*.py", recursive=True)]
    files = sorted(path.replace(os.sep, "/") for path in found)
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
