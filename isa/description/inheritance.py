"""Read a target file and all that it extends, and merge them into one description.

Each file is applied once, after those that it extends. An entry replaces the inherited one of its
name, where that stood; rules alone move, so that a file's own come first.
"""

from __future__ import annotations

import os
from typing import Any, Final

from isa import cache
from isa.description.schema import FileSpec, Spec, validate
from isa.description.targets import MAX_TARGET_BYTES, find_target
from isa.description.yaml_tree import Entries, Findings, Node, Text, private_name, read_tree
from isa.source import Location, error, read_text, suggest

MAX_FILES: Final = 64
RULE_SECTIONS: Final = ("combines", "expansions", "patterns", "peepholes")


class Description:
    def __init__(self, path: str, text: str) -> None:
        self.spec = FileSpec()
        self.places: dict[str, Location] = {}  # of top-level keys, and of those one level down
        self.removed: dict[Text, Entries] = {}  # instructions
        self.digests: dict[str, str] = {}  # of each file's text, by path
        self._done: set[str] = set()
        self._order: dict[str, int] = {}  # in which the files are applied, by path
        self._weak: set[tuple[str, str]] = set()  # instructions, each with its file
        self._private: set[tuple[str, str]] = set()  # parts, likewise
        self.private_functions: dict[Text, Text] = {}  # those whose names a later file has taken
        self._add(path, text, [])

    def is_later(self, place: Location, other: Location) -> bool:
        return self._order[place.file] > self._order[other.file]

    def inherited_weak(self) -> list[Text]:
        """The weak instructions that no file has replaced or removed, but for the last file's."""
        inherited = list(self._order)[:-1]
        return [
            name
            for name in self.spec.instructions
            if (name, name.where.file) in self._weak and name.where.file in inherited
        ]

    def drop(self, instruction: Text) -> None:
        self.removed[instruction] = self.spec.instructions.pop(instruction)

    def _add(self, path: str, text: str, chain: list[str]) -> None:
        tree = read_tree(text, path)
        if not isinstance(tree, Entries):
            raise error(tree.where, "this is not a target file, which starts with 'format: 1'")
        _check_format(tree.get(Text("format")))
        spec = validate(FileSpec, tree)
        self.digests[path] = cache.digest(text)
        chain = [*chain, path]
        for name in spec.extends:
            parent = find_target(name, os.path.dirname(path), name.where)
            real = os.path.realpath(parent)
            if real in map(os.path.realpath, chain):
                names = " extends ".join(os.path.basename(file) for file in [*chain, parent])
                raise error(name.where, f"`extends` goes in a cycle: {names}")
            if len(self.digests) >= MAX_FILES:
                raise error(name.where, f"`extends` passes the limit of {MAX_FILES} files")
            if not os.path.isfile(parent):
                raise error(name.where, f"'{name}' is not a file")
            if real not in self._done:
                self._add(parent, read_text(parent, MAX_TARGET_BYTES), chain)
            self.digests.setdefault(parent, cache.digest(read_text(parent, MAX_TARGET_BYTES)))
        self._done.add(os.path.realpath(path))
        self._order[path] = len(self._order)
        for name in spec.weak:
            if name not in spec.instructions:
                hint = suggest(name, spec.instructions)
                raise error(name.where, f"this file has no instruction '{name}'{hint}")
            self._weak.add((name, path))
        self._keep_private(spec, path)
        self._remove(spec.remove)
        for template in spec.aliases:  # or an inherited pseudo-instruction would hide it
            self.spec.assembly.pseudos.pop(template, None)
        old, self.spec = self.spec, _merged(self.spec, spec)
        if spec.abi is not None and spec.abi.auto:
            self.spec.abi = spec.abi  # no inherited role stays
        if (old.word, old.endian) != (self.spec.word, self.spec.endian):
            self.spec.c = spec.c  # an inherited triple was for another machine
            self.spec.oracles = spec.oracles
        if (old.word, old.elf.machine) != (self.spec.word, self.spec.elf.machine):
            self.spec.elf.attributes = spec.elf.attributes
        for key, value in tree.items():
            self.places[key] = key.where
            if isinstance(value, Entries):
                self.places.update({f"{key}.{inner}": inner.where for inner in value})

    def _keep_private(self, spec: FileSpec, path: str) -> None:
        """Set aside the inherited private parts that a file is about to replace."""
        own: list[str] = [_function_name(head) for head in spec.functions]
        for head, body in self.spec.functions.items():
            name = _function_name(head)
            if name in own and (name, head.where.file) in self._private:
                self.private_functions[head] = body
        for section in ("forms", "variants", "operands"):
            old, new = getattr(self.spec, section), getattr(spec, section)
            taken = [key for key in old if key in new and (key, key.where.file) in self._private]
            setattr(self.spec, section, old | {private_name(key): old[key] for key in taken})
            own += new
        for word in spec.private:
            if word not in own:
                message = f"this file has no form, table, type or function '{word}'"
                raise error(word.where, message + suggest(word, own))
            self._private.add((word, path))

    def _remove(self, names: list[Text]) -> None:
        spec = self.spec
        rules: list[dict[Text, Any]] = [getattr(spec, section) for section in RULE_SECTIONS]
        findings = Findings()
        for name in names:
            spellings: list[dict[Text, Any]] = [spec.aliases, spec.assembly.pseudos]
            aliases = [key for keys in spellings for key in keys if key.split()[:1] == [name]]
            if name in spec.instructions:
                self.drop(name)
            elif aliases or any(name in section for section in rules):
                for key in aliases:
                    for section in spellings:
                        section.pop(key, None)
                for section in rules:
                    section.pop(name, None)
            elif name not in self.removed:
                hint = suggest(name, [key for keys in (spec.instructions, *rules) for key in keys])
                findings.add(
                    name.where, f"no instruction, alias or rule '{name}' is inherited{hint}"
                )
        findings.raise_any()


def _function_name(head: Text) -> str:
    return head.partition("(")[0].strip()


def _check_format(version: Node | None) -> None:
    """A later format's keys would be so many errors; its number is the one that matters."""
    if isinstance(version, Text) and version != "1":
        raise error(version.where, f"this isaforge reads format 1, not '{version[:40]}'")


def _merged(old: Any, new: Spec) -> Any:
    changes = {}
    for key in new.model_fields_set:
        before, after = getattr(old, key), getattr(new, key)
        if isinstance(after, Spec) and before is not None:
            after = _merged(before, after)
        elif key in RULE_SECTIONS:
            after = after | {name: rule for name, rule in before.items() if name not in after}
        elif isinstance(after, dict):
            latest = {name: name for name in after}  # a key has a place too
            after = {latest.get(name, name): value for name, value in (before | after).items()}
        changes[key] = after
    return old.model_copy(update=changes)
