"""IEEE 754 numbers from their text, rounded once."""

from __future__ import annotations

import math
import re
import struct
from decimal import Decimal
from typing import Final

_PREFIX: Final = re.compile(r"^([-+]?)0[fd](?=[-+.\d])")  # GNU as writes `0f1.5`
_QUIET_NAN: Final = {4: 0x7FFFFFFF, 8: 0x7FFFFFFFFFFFFFFF}


def float_bits(text: str, size: int) -> int:
    """The single or double nearest to a number. Raises ValueError or OverflowError if none is."""
    text = _PREFIX.sub(r"\1", text.lower())
    hexadecimal = "0x" in text
    value = float.fromhex(text) if hexadecimal else float(text)
    if math.isnan(value):
        return _QUIET_NAN[size] | text.startswith("-") << 8 * size - 1
    if math.isinf(value) and "inf" not in text:
        raise OverflowError
    bits = int.from_bytes(struct.pack(">d", value))
    if size == 8:
        return bits
    if value and math.isfinite(value) and not hexadecimal and not bits & 1:
        # Rounding to odd keeps the double off a midpoint of two singles that the text is not on.
        exact, rounded = Decimal(text).copy_abs(), Decimal(value).copy_abs()
        bits += (exact > rounded) - (exact < rounded)
    return int.from_bytes(struct.pack(">f", *struct.unpack(">d", bits.to_bytes(8))))
