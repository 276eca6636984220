"""The parameters of a macro, and the arguments of a call.

A comma ends an argument, and so does a space that has no operator beside it, except within
parentheses. Quotes only group, and are dropped.
"""

from __future__ import annotations

from typing import Final

from isa.asm.tokens import Sentence, is_string, is_word, token_spans

_OPERATORS: Final = frozenset("+-~/*.=|^&!<>")


class Parameter:
    def __init__(self, name: str) -> None:
        self.name = name
        self.default = ""
        self.required = False
        self.variadic = False  # it takes the rest of the statement, as that was written


class Arguments:
    """Reads a statement from left to right."""

    def __init__(self, sentence: Sentence, position: int) -> None:
        self.sentence = sentence
        self.tokens = sentence.tokens
        self.position = position
        self._text = sentence.text()
        self._spans = token_spans(self._text)

    def done(self) -> bool:
        return self.position >= len(self.tokens)

    def take(self, token: str) -> bool:
        if self.done() or self.tokens[self.position] != token:
            return False
        self.position += 1
        return True

    def name(self, what: str) -> str:
        if self.done() or not _is_name(self.tokens[self.position]):
            raise self.sentence.error(self.position, f"expected {what}")
        self.position += 1
        return self.tokens[self.position - 1]

    def keyword(self) -> str:
        """Pass `name =`, if that comes next, and give the name."""
        ahead = self.tokens[self.position : self.position + 3]
        if ahead[1:2] != ["="] or ahead[2:] == ["="] or not _is_name(ahead[0]):
            return ""
        self.position += 2
        return ahead[0]

    def value(self) -> str | None:
        """One argument and the comma after it; None if it is left out."""
        parts: list[str] = []
        start, depth = self.position, 0
        while not self.done():
            token = self.tokens[self.position]
            space = ""
            if self.position > start:
                space = self._text[
                    self._spans[self.position - 1][1] : self._spans[self.position][0]
                ]
            if depth == 0:
                joined = token in _OPERATORS or self.tokens[self.position - 1] in _OPERATORS
                if token == "," or (space and not joined):
                    break
                space = ""
            depth = depth + 1 if token == "(" else max(depth - 1, 0) if token == ")" else depth
            parts.append(space + (token[1:-1] if is_string(token) else token))
            self.position += 1
        if depth:
            raise self.sentence.error(start, "a parenthesis in this argument is never closed")
        self.take(",")
        return "".join(parts) if parts else None

    def rest(self) -> str | None:
        if self.done():
            return None
        start, self.position = self.position, len(self.tokens)
        return self._text[self._spans[start][0] :]


def _is_name(token: str) -> bool:
    return is_word(token) and not token[0].isdigit()


def read_parameters(sentence: Sentence) -> list[Parameter]:
    """Of `.macro NAME ...`."""
    args = Arguments(sentence, 2)
    args.take(",")
    parameters: list[Parameter] = []
    while not args.done():
        start = args.position
        parameter = Parameter(args.name("the name of a parameter"))
        if any([it.name == parameter.name for it in parameters]):
            raise sentence.error(start, f"there is already a parameter '{parameter.name}'")
        if parameters and parameters[-1].variadic:
            raise sentence.error(start, "no parameter can follow a :vararg one")
        if args.take(":"):
            parameter.required = args.take("req")
            parameter.variadic = not parameter.required and args.take("vararg")
            if not parameter.required and not parameter.variadic:
                raise sentence.error(args.position, "expected 'req' or 'vararg'")
        if args.take("="):
            parameter.default = args.value() or ""
        else:
            args.take(",")
        parameters.append(parameter)
    return parameters


def bind(parameters: list[Parameter], sentence: Sentence) -> dict[str, str]:
    """The text that a call gives each parameter."""
    args = Arguments(sentence, 1)
    names = [parameter.name for parameter in parameters]
    values: dict[str, str] = {}
    count = 0
    while not args.done():
        start = args.position
        keyword = args.keyword()
        if keyword and keyword not in names:
            raise sentence.error(start, f"the macro has no parameter '{keyword}'")
        if not keyword and count >= len(parameters):
            message = f"the macro takes {len(names)} arguments; quote one that has spaces or commas"
            raise sentence.error(start, message)
        parameter = parameters[names.index(keyword) if keyword else count]
        value = args.rest() if parameter.variadic else args.value()
        if value is not None:
            values[parameter.name] = value
        count += 1
    for parameter in parameters:
        if parameter.required and parameter.name not in values:
            raise sentence.error(0, f"the macro needs a value for '{parameter.name}'")
        values.setdefault(parameter.name, parameter.default)
    return values
