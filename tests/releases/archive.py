"""The last release's files, as record.py stored them."""

import tarfile
from fnmatch import fnmatch
from pathlib import Path

with tarfile.open(Path(__file__).parent / "475bb8b.tar.xz") as _archive:
    FILES = {entry.name: _archive.extractfile(entry).read() for entry in _archive}


def names(*patterns):
    """The paths that match, of which each pattern must find some. `*` also matches a slash."""
    found = [[name for name in FILES if fnmatch(name, pattern)] for pattern in patterns]
    assert all(found), patterns
    return [name for group in found for name in group]


def text(name):
    return FILES[name].decode()


SHIPPED = [Path(name).stem for name in names("yaml_targets/*.yaml")]
