"""Any object as what a record can hold. The native half asks only about those that it cannot read itself."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

_NUMPY_KINDS: dict[str, Callable[[Any], object]] = {"b": bool, "i": int, "u": int, "f": float}


def plain_text(value: object) -> str:
    try:
        text = value if isinstance(value, str) else str(value)
    except Exception:
        text = f"<{type(value).__name__}>"
    return str.encode(text, "utf-8", "backslashreplace").replace(b"\0", b"\\x00").decode()


def _from_tensor(tensor: Any, torch: Any) -> object:
    # While PyTorch builds a graph, reading a tensor would add to the graph, or draw a warning.
    if torch.jit.is_tracing() or type(tensor).__name__ in ("FakeTensor", "FunctionalTensor"):
        return "<Tensor>"
    return tensor.item() if tensor.numel() == 1 else tensor


def _unwrapped(value: Any) -> object:
    """The number in a NumPy scalar, an array without dimensions or a tensor of one element; else the value."""
    numpy, torch = sys.modules.get("numpy"), sys.modules.get("torch")
    if isinstance(value, (getattr(numpy, "generic", ()), getattr(numpy, "ndarray", ()))):
        is_number = not value.shape and value.dtype.kind in _NUMPY_KINDS and not getattr(value, "mask", False)
        return _NUMPY_KINDS[value.dtype.kind](value) if is_number else value
    return _from_tensor(value, torch) if isinstance(value, getattr(torch, "Tensor", ())) else value


def plain_value(value: object) -> object:
    """An exact bool, int of 64 bits, float or str."""
    try:
        value = _unwrapped(value)
        if isinstance(value, float):
            return float.__float__(value)
        if isinstance(value, int) and -(2**63) <= value < 2**64:
            return value if isinstance(value, bool) else int.__int__(value)
    except Exception:
        pass
    return plain_text(value)
