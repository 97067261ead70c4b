"""An omnitrace client: LIBRARY PREFIX SCENE. It prints what its hooks and tool saw."""

import ctypes as c
import os
import sys

path, prefix, scene = sys.argv[1:]
handle = c.CDLL(path, use_errno=True)
Callback = c.CFUNCTYPE(c.c_int, c.c_char_p, c.c_void_p, c.c_size_t)
PUSH, POP, PUSH_ANNOTATED, POP_ANNOTATED = 4, 5, 7, 8
kept = []


class Annotation(c.Structure):
    _fields_ = [("name", c.c_char_p), ("type", c.c_size_t), ("value", c.c_void_p)]


class Table(c.Structure):
    _fields_ = [("entries", c.c_void_p * 10)]


def call(name, *arguments):
    assert handle[f"{prefix}_{name}"](*arguments) == 0


def annotations(*rows):
    kept.append(rows)
    rows = [(key, kind, c.addressof(value) if hasattr(value, "value") else value) for key, kind, value in rows]
    return (Annotation * len(rows))(*rows), c.c_size_t(len(rows))


def install(hooks):
    table, former = Table(), Table()
    for index, hook in hooks.items():
        kept.append(Callback(hook))
        table.entries[index] = c.cast(kept[-1], c.c_void_p).value
    call("configure", 0, table, c.byref(former))
    return former


def tool(word):
    return lambda name, *_: print(word, name.decode()) or 0


if scene == "values":
    numbers = {2: c.c_size_t(2**40), 3: c.c_int64(-(2**40)), 4: c.c_uint64(2**64 - 1), 5: c.c_double(0.1)}
    numbers |= {7: c.c_int32(-7), 8: c.c_uint32(2**32 - 1), 9: c.c_float(1.5), 10: c.c_int16(-9), 11: c.c_uint16(65535)}
    skipped = [(None, 6, 1), (b"null", 3, None), (b"none", 0, 1), (b"unknown", 12, 1)]
    for text in (b"x", b"x", b"y" * 100):
        rows = [*skipped, (b"text", 1, c.create_string_buffer(text)), (b"pointer", 6, 16)]
        call("push_annotated_region", b"r", *annotations(*rows, *((b"t%d" % k, k, v) for k, v in numbers.items())))
        call("pop_annotated_region", b"r", *annotations((b"late", 7, c.c_int32(1))))
elif scene.startswith("overlap"):
    if "hook" in scene:
        saved = install({POP: lambda name, *_: Callback(saved.entries[POP_ANNOTATED])(name, None, 0)})
    call("push_region", b"first")
    call("push_annotated_region", b"second", None, c.c_size_t(0))
    call("push_region", b"third")
    call("pop_region", c.create_string_buffer(b"first"))
    call("pop_annotated_region", b"second", *annotations((b"late", 7, c.c_int32(1))))
    call("pop_region", None)
elif scene == "marks":
    for switch in ("start_trace", "stop_trace", "start_thread_trace", "stop_thread_trace"):
        call(switch)
    call("progress", b"plain")
    call("annotated_progress", b"null", None, c.c_size_t(3))
    call("annotated_progress", b"many", *annotations(*((b"k%d" % i, 6, 1) for i in range(70))))
elif scene == "many hooks, no stderr":
    os.close(2)
    c.set_errno(7)
    for _ in range(12):
        install({PUSH: tool("push")})
    print(c.get_errno())
else:
    if "tool" in scene:
        install({PUSH: tool("push"), POP: tool("pop"), PUSH_ANNOTATED: tool("annotated")})
    if "hook" in scene:
        added = annotations((b"hooked", 7, c.c_int32(1)))
        saved = install({PUSH: lambda name, *_: Callback(saved.entries[PUSH_ANNOTATED])(name, *added)})
    call("push_region", b"first")
    call("pop_region", b"first")
    if "hook" in scene:
        call("configure", 0, saved, None)
    call("push_region", b"second")
    call("pop_region", b"second")
