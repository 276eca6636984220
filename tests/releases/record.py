"""Store what users of a release may still have: `python tests/releases/record.py COMMIT`.

It writes COMMIT.tar.xz beside this file. That holds the release's own files, unchanged and at
their own paths, and under printed/ the machine IR that the release makes of program.c.
Only this script needs git.
"""

import argparse
import io
import os
import re
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
KEPT = [
    "README.md",
    "docs/**/*.md",
    "examples/*",
    "yaml_targets/*.yaml",
    "backend/**/templates/**/*",
    "tests/golden/**/*",
    "tests/targets/machines/*",
    "isa/__init__.py",  # these three list the public names
    "backend/__init__.py",
    "regalloc/__init__.py",
]
TARGETS = ["rv32im", "rv64im", "toy", "toy16", "arm", "hexagon", "gcn"]
# A machine with lanes has no stack and no calls.
LEAF = """
define i32 @f(ptr addrspace(1) %p, i32 %a, i32 inreg %b) {
  %x = load i32, ptr addrspace(1) %p
  %y = mul i32 %x, %a
  %z = add i32 %y, 100000
  %c = icmp ult i32 %z, %b
  %r = select i1 %c, i32 %z, i32 %a
  ret i32 %r
}
"""


def machine_ir(tree, target):
    """The whole program after each machine pass, in the order of the passes."""
    source = HERE / "program.c"
    if target == "gcn":
        source = tree / "leaf.ll"
        source.write_text(LEAF)
    command = [
        sys.executable,
        "-m",
        "backend",
        "compile",
        "-t",
        target,
        "--print-after=all",
        source,
    ]
    environment = os.environ | {"PYTHONPATH": str(tree), "ISAFORGE_CACHE": str(tree / "cache")}
    done = subprocess.run(command, cwd=tree, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    parts = re.split(r"^(\S+ '\w+' after (\w+)\n)", done.stderr, flags=re.MULTILINE)
    headings, names, bodies = parts[1::3], parts[2::3], parts[3::3]
    on_ir, texts = names[: names.index("select")], {}
    for heading, name, body in zip(headings, names, bodies, strict=True):
        if name not in on_ir:
            texts[name] = texts.get(name, "") + heading + body
    return texts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit")
    commit = parser.parse_args().commit
    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(scratch)
        whole = subprocess.check_output(["git", "archive", commit], cwd=HERE.parent.parent)
        subprocess.run(["tar", "-x"], input=whole, cwd=tree, check=True)
        paths = [path for pattern in KEPT for path in tree.glob(pattern) if path.is_file()]
        files = {path.relative_to(tree).as_posix(): path.read_bytes() for path in paths}
        files["printed/program.c"] = (HERE / "program.c").read_bytes()
        for target in TARGETS:
            for number, (name, text) in enumerate(machine_ir(tree, target).items()):
                files[f"printed/{target}/{number:02}-{name}.mir"] = text.encode()
    with tarfile.open(HERE / f"{commit}.tar.xz", "w:xz") as archive:
        for name, data in sorted(files.items()):
            entry = tarfile.TarInfo(name)  # with no date or owner, so the bytes are always the same
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))


if __name__ == "__main__":
    main()
