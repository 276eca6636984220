"""What reading and lowering both refuse in a function."""

from typing import Final

MOST_OPERATIONS: Final = 2_000_000
TOO_MANY_OPERATIONS: Final = (
    f"the function is past the limit of {MOST_OPERATIONS} operations, once its vectors, "
    "aggregates and wide integers are taken apart"
)


def endless_call(name: str) -> str:
    return f"this is done by calling '{name}', which would then call itself for ever"
