"""Tells torch.compile's tracer, Dynamo, that annotations do nothing. Imported once the program has imported that.

Dynamo has no public way to say so. A context manager of the program's stops it from resuming after a graph break,
and whatever a function reads becomes a guard. So we enter our objects in its tables, as it does nullcontext.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

from . import _blocks, _decorators, _greenlets, _recorder, _tasks, _values, annotate
from .annotate import Inert, ignore

_dynamo = sys.modules["torch._dynamo"]
_variables = _dynamo.variables
_Builder = _variables.builder.VariableBuilder
_Guards = _dynamo.guards.GuardBuilder
_Variable: Any = _variables.base.VariableTracker
_NullContext: Any = _variables.ctx_manager.NullContextVariable


def _is_function(variable: Any) -> bool:
    """Looks without making Dynamo guard on the value, which would compile the caller again for each name."""
    if type(variable).__name__.startswith("Lazy") and not variable.is_realized():
        return callable(variable._cache.value)
    kinds = _variables.functions.BaseUserFunctionVariable, _variables.TorchInGraphFunctionVariable
    return isinstance(variable, kinds)


class _IgnoredCall(_Variable):  # type: ignore[misc]
    def call_function(self, tracer: Any, arguments: Any, keywords: Any) -> Any:
        return _variables.ConstantVariable.create(None)

    def reconstruct(self, code: Any) -> None:
        code(_dynamo.source.AttrSource(code.tx.import_source(__name__), "ignore"))


class _RangeCall(_Variable):  # type: ignore[misc]
    def call_function(self, tracer: Any, arguments: Any, keywords: Any) -> Any:
        return arguments[0] if arguments and _is_function(arguments[0]) else _Range()

    def reconstruct(self, code: Any) -> None:
        _Range().reconstruct_type(code)


class _Range(_NullContext):  # type: ignore[misc]
    def enter(self, tracer: Any) -> Any:
        return self

    def module_name(self) -> str:
        return __name__

    def fn_name(self) -> str:
        return "Inert"

    def python_type(self) -> type:
        return Inert

    def call_function(self, tracer: Any, arguments: Any, keywords: Any) -> Any:
        return arguments[0]

    def var_getattr(self, tracer: Any, name: str) -> Any:
        if name in ("set", "__enter__", "__exit__"):
            return _RangeCall() if name == "__enter__" else _IgnoredCall()
        return super().var_getattr(tracer, name)

    def call_method(self, tracer: Any, name: str, arguments: Any, keywords: Any) -> Any:
        if name in ("set", "__enter__", "__exit__"):
            return self.var_getattr(tracer, name).call_function(tracer, arguments, keywords)
        return super().call_method(tracer, name, arguments, keywords)


def _seen_as(variable: type, guard: object) -> Any:
    def build(builder: Any, value: object) -> Any:
        builder.install_guards(guard)
        return variable(source=builder.source)

    return build


def _enter_in_tables(range: object, types: list[type]) -> None:
    _Builder._id_dispatch()[id(range)] = _seen_as(_RangeCall, _Guards.ID_MATCH)
    # Later releases have a table for each value of the setting trace_numpy.
    table_for = getattr(_Builder, "_type_dispatch_impl", None)
    for table in [table_for(False), table_for(True)] if table_for else [_Builder._type_dispatch()]:
        table.update(dict.fromkeys(types, _seen_as(_Range, _Guards.TYPE_MATCH)))


def _enter_native_half() -> None:
    _enter_in_tables(_recorder.native.range, [_recorder.native.Range, _recorder.native.Pushed, _recorder.native.Held])


def _code_within(owner: object, module: str) -> Iterator[CodeType]:
    if isinstance(owner, CodeType):
        yield owner
        members = list(owner.co_consts)
    elif getattr(owner, "__module__", module) != module:
        return
    else:
        members = [owner.__code__] if isinstance(owner, FunctionType) else list(vars(owner).values())
    for member in members:
        if isinstance(member, (CodeType, FunctionType, type)):
            yield from _code_within(member, module)


def teach() -> None:
    # Where our functions do run, they are not to be compiled. All decorated functions share one wrapper's code, and
    # would use up its allowance of recompilations.
    for module in _blocks, _decorators, _greenlets, _recorder, _tasks, _values, annotate:
        for code in _code_within(module, module.__name__):
            _dynamo.eval_frame.skip_code(code)
    for function in annotate.mark, annotate.counter, annotate.set_values, ignore:
        _Builder._id_dispatch()[id(function)] = _seen_as(_IgnoredCall, _Guards.ID_MATCH)
    _enter_in_tables(Inert, [Inert])
    _enter_in_tables(annotate.range_in_python, [annotate.Range])
    _recorder.when_attached(_enter_native_half)
