"""Runs a function once the program has imported a module, which we must never import ourselves."""

from __future__ import annotations

import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

_waiting: dict[str, Callable[[Any], None]] = {}


class _Loader:
    """Stands in for a module's loader, until that has its place back just before the module runs."""

    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_loader"), name)

    def exec_module(self, module: Any) -> None:
        name = module.__spec__.name
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        if callback := _waiting.pop(name, None):
            callback(module)


class _Finder:
    """Finds nothing itself."""

    def __init__(self) -> None:
        self._asking: set[str] = set()  # another finder of this kind will ask us in turn

    def find_spec(self, name: str, path: Any = None, target: ModuleType | None = None) -> Any:
        if name not in _waiting or name in self._asking:
            return None
        self._asking.add(name)
        try:
            for finder in sys.meta_path:
                if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path, target)):
                    if hasattr(spec.loader, "exec_module"):
                        spec.loader = _Loader(spec.loader)  # type: ignore[assignment]
                    return spec
            return None
        finally:
            self._asking.discard(name)


_finder = _Finder()


def when_imported(name: str, callback: Callable[[Any], None]) -> None:
    if module := sys.modules.get(name):
        callback(module)
        return
    _waiting[name] = callback
    if _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)
