"""Writes small ONNX models as protobuf bytes. Each takes `x`, floats of the shape [rows, 64], and gives `y`."""

import struct
from pathlib import Path

WIDTH = 64
FLOAT, BOOL = 1, 9


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(*fields: "tuple[int, int | str | bytes]") -> bytes:
    out = b""
    for number, value in fields:
        if isinstance(value, int):
            out += varint(number << 3) + varint(value)
        else:
            data = value.encode() if isinstance(value, str) else value
            out += varint(number << 3 | 2) + varint(len(data)) + data
    return out


def node(name: str, op_type: str, inputs: str, output: str, domain: str = "", **graphs: bytes) -> bytes:
    attributes = [(5, message((1, key), (6, value), (20, 5))) for key, value in graphs.items()]
    sources = [(1, source) for source in inputs.split()]
    return message(*sources, (2, output), (3, name), (4, op_type), *attributes, (7, domain))


def floats(name: str) -> bytes:
    shape = message((1, message((2, "rows"))), (1, message((1, WIDTH))))
    return message((1, name), (2, message((1, message((1, FLOAT), (2, shape))))))


def graph(nodes: "list[bytes]", output: str, *more: "tuple[int, bytes]") -> bytes:
    return message(*((1, each) for each in nodes), (2, output), (12, floats(output)), *more)


def model(nodes: "list[bytes]", *constants: bytes) -> bytes:
    whole = graph(nodes, "y", (11, floats("x")), *((5, constant) for constant in constants))
    return message((1, 8), (7, whole), (8, message((2, 13))), (8, message((1, "custom"), (2, 1))))


def weights() -> bytes:
    values = struct.pack(f"{WIDTH * WIDTH}f", *(i % 7 / 50 for i in range(WIDTH * WIDTH)))
    return message((1, WIDTH), (1, WIDTH), (2, FLOAT), (8, "w"), (9, values))


def layers(last_name: str = "soft") -> bytes:
    nodes = [node("product", "MatMul", "x w", "a"), node("erf", "Erf", "a", "b"), node(last_name, "Softmax", "b", "y")]
    return model(nodes, weights())


def branch() -> bytes:
    then, otherwise = graph([node("then", "Erf", "x", "t")], "t"), graph([node("else", "Neg", "x", "e")], "e")
    to_bool = message((1, "peak"), (2, "flag"), (3, "cast"), (4, "Cast"), (5, message((1, "to"), (3, BOOL), (20, 2))))
    choice = node("choice", "If", "flag", "y", then_branch=then, else_branch=otherwise)
    return model([node("peak", "ReduceMax", "x", "peak"), to_bool, choice])


def write_all(directory: Path) -> None:
    (directory / "layers.onnx").write_bytes(layers())
    (directory / "odd.onnx").write_bytes(layers('a "b"\\,\n<é>'))
    (directory / "branch.onnx").write_bytes(branch())
    (directory / "custom.onnx").write_bytes(model([node("mine", "Twice", "x", "y", "custom")]))
    (directory / "constant.onnx").write_bytes(model([node("folded", "Neg", "w", "y")], weights()))
