"""Build HTML in which any string that is not `Markup` stays text."""

from __future__ import annotations

import base64
import hashlib
import json
import os
from collections.abc import Iterable
from html import escape
from string import Template
from typing import Final

from isa.source import read_text

_ASSETS: Final = os.path.join(os.path.dirname(os.path.abspath(__file__)), "assets")


class Markup(str):
    """HTML that is already escaped."""


Content = str | int | None | Iterable["Content"]


def join(*children: Content) -> Markup:
    parts: list[str] = []
    for child in children:
        if isinstance(child, Markup):
            parts.append(child)
        elif isinstance(child, str | int):
            parts.append(escape(str(child), quote=False))
        elif child is not None:
            parts.append(join(*child))
    return Markup("".join(parts))


def tag(name: str, *children: Content, **attributes: str | None) -> Markup:
    """An element. `name` may end in `.class`, and `data_x` is the attribute `data-x`."""
    name, *classes = name.split(".")
    given = {"class": " ".join(classes) or None, **attributes}
    written = [f' {k.replace("_", "-")}="{escape(v)}"' for k, v in given.items() if v is not None]
    return Markup(f"<{name}{''.join(written)}>{join(*children)}</{name}>")


def between(separator: str, items: Iterable[Content]) -> Markup:
    return Markup(join(separator).join([join(item) for item in items]))


def json_data(value: object) -> Markup:
    """JSON for a script element, which nothing in it can close."""
    return Markup(json.dumps(value, separators=(",", ":")).replace("<", "\\u003c"))


def page(name: str, title: str, /, **slots: Content) -> str:
    """A template filled in, with its style and script. It can load and run nothing else."""

    def asset(file: str) -> str:
        return read_text(os.path.join(_ASSETS, file))

    script = asset(f"{name}.js")
    body = Template(asset(f"{name}.html")).substitute({k: join(v) for k, v in slots.items()})
    return Template(asset("page.html")).substitute(
        title=join(title),
        style=asset("page.css") + asset(f"{name}.css"),
        body=body,
        script=script,
        digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
