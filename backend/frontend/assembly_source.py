"""Read a file of assembly as a C compiler's driver does."""

from __future__ import annotations

from isa.model import Target
from isa.source import InputError, Location, check_outputs, error, read_text


def read_assembly(target: Target, path: str, flags: list[str]) -> str:
    """One named `.S` goes through C's preprocessor, with these flags."""
    text = read_text(path)
    if not text.strip():
        raise error(Location(path), "the file is empty")
    if not path.endswith(".S"):
        return text
    from backend.frontend.clang import preprocess_assembly

    return preprocess_assembly(target, path, flags)


def includes_files(text: str) -> bool:
    """Whether assembly, or IR with assembly in it, may name a file."""
    lower = text.lower()
    return ".incbin" in lower or ".include" in lower


def note_included_files(target: Target, text: str, path: str, folders: list[str]) -> None:
    """What assembly includes is an input, even to a command that does not assemble it."""
    if includes_files(text):
        from isa.asm.assembler import assemble

        try:
            assemble(target, text, path, False, folders)
        except InputError:  # any other mistake is for the assembler to report
            check_outputs()
