"""What is known of greenlet and gevent, once the program has imported them."""

from __future__ import annotations

import sys
import weakref
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from ._imports import when_imported

current: Callable[[], Any] | None = None
# A new greenlet's Context is empty, so we note in which range gevent started it.
_creators: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()


def is_switchable() -> bool:
    """Whether code that is no part of the caller's work may run before the caller returns.

    Bare greenlets run only when the main one calls for them, and many libraries import them for other ends.
    """
    if "gevent" in sys.modules or "eventlet" in sys.modules:
        return True
    try:
        return current is not None and current().parent is not None
    except RuntimeError:  # greenlet is being finalised
        return False


def creator(innermost: ContextVar[Any]) -> Any:
    """The range in which gevent started the running greenlet; for a bare one, that in which its parent waits."""
    try:
        greenlet = current and current()
    except RuntimeError:
        return None
    while greenlet is not None and greenlet not in _creators and greenlet.parent is not None:
        greenlet = greenlet.parent
        if found := (getattr(greenlet, "gr_context", None) or {}).get(innermost):
            return found
    return None if greenlet is None else _creators.get(greenlet)


def watch(innermost: ContextVar[Any], native: Any) -> None:
    def on_greenlet(module: Any) -> None:
        global current
        if hasattr(module, "getcurrent"):
            current = module.getcurrent
            native.watch_greenlets(is_switchable)

    def on_spawn(greenlet: Any) -> None:
        _creators[greenlet] = innermost.get(None) or creator(innermost)

    def on_gevent(module: Any) -> None:
        if add_spawn_callback := getattr(getattr(module, "Greenlet", None), "add_spawn_callback", None):
            add_spawn_callback(on_spawn)

    when_imported("greenlet", on_greenlet)
    when_imported("gevent", on_gevent)
