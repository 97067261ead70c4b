"""Reads libtrace captures into DataFrames, and annotates Python programs."""

import importlib
import sys
from typing import TYPE_CHECKING

from .annotate import counter as counter, mark as mark, range as range, set_values as set_values  # noqa: F401
from .errors import LossWarning as LossWarning, TraceError as TraceError  # noqa: F401

# Loaded on first use: a program that only annotates must not need pandas, nor wait for it.
_LAZY = {"Trace": "reading", "read": "reading", "read_batches": "reading", "read_links": "reading",
         "read_dask": "cluster", "Capture": "_capture", "capture": "_capture"}

if TYPE_CHECKING:
    from ._capture import Capture as Capture, capture as capture  # noqa: F401
    from .cluster import read_dask as read_dask  # noqa: F401
    from .reading import Trace as Trace, read as read, read_batches as read_batches  # noqa: F401
    from .reading import read_links as read_links  # noqa: F401
else:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f".{_LAZY[name]}", __name__), name)

    def __dir__() -> list[str]:
        return sorted([*globals(), *_LAZY])

    # From 3.14, a module's __getattr__ makes reading `libtrace.range` a fifth of a range's cost.
    if sys.version_info >= (3, 14):

        class _Lazy:
            def __init__(self, name: str, load: object = __getattr__) -> None:
                self.name, self.load = name, load

            def __get__(self, module: object, owner: object = None) -> object:
                return self.load(self.name)

        _members = {name: _Lazy(name) for name in _LAZY}
        # cloudpickle knows modules by their exact type.
        _members["__reduce__"] = lambda module: (importlib.import_module, (__name__,))
        sys.modules[__name__].__class__ = type("module", (type(sys),), _members)
        del __getattr__
