"""Read a file of assembly as a C compiler's driver does."""

from __future__ import annotations

from isa.model import Target
from isa.source import Location, error, read_text


def read_assembly(target: Target, path: str, flags: list[str]) -> str:
    """One named `.S` goes through C's preprocessor, with these flags."""
    text = read_text(path)
    if not text.strip():
        raise error(Location(path), "the file is empty")
    if not path.endswith(".S"):
        return text
    from backend.frontend.clang import preprocess_assembly

    return preprocess_assembly(target, path, flags)
