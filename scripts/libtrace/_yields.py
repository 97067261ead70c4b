"""Reads from an async generator's bytecode whether a `with` statement has a `yield` in it."""

from __future__ import annotations

import dis
import functools
import sys
from types import CodeType
from typing import Any


def _is_yield(instruction: dis.Instruction) -> bool:
    if sys.version_info < (3, 11):
        return instruction.opname == "YIELD_VALUE"
    # From 3.11 an `await` has that operation too.
    return "ASYNC_GEN_WRAP" in instruction.opname or instruction.argrepr == "INTRINSIC_ASYNC_GEN_WRAP"


def _handlers(entries: list[Any], offset: int) -> list[int]:
    """Where an exception at this offset goes, innermost first."""
    found: list[int] = []
    while entry := next((e for e in entries if e.start <= offset < e.end and e.target not in found), None):
        offset = entry.target
        found.append(offset)
    return found


@functools.lru_cache(maxsize=1024)
def may_yield_within(code: CodeType, entering: int) -> bool:
    """`entering` is the offset at which the statement calls __enter__. True if in doubt."""
    bytecode = dis.Bytecode(code)
    yields = [instruction.offset for instruction in bytecode if _is_yield(instruction)]
    call, body = [instruction for instruction in bytecode if instruction.offset >= entering][:2]
    if call.opname == "SETUP_WITH":
        return any(entering < offset < call.argval for offset in yields)
    entries = getattr(bytecode, "exception_entries", [])
    own = _handlers(entries, body.offset)
    return not yields or not own or any(own[0] in _handlers(entries, offset) for offset in yields)
