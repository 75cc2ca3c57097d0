"""Writes a LiteRT file one operation at a time.

TensorFlow's converter would write the same, but it needs TensorFlow, and a minute for BERT-base.
"""

from collections.abc import Mapping
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

# A tensor of the graph by its index, or a constant.
Operand = int | np.ndarray

_TYPES = {"float32": "FLOAT32", "int32": "INT32", "int8": "INT8"}
_ALIGNMENT = 64


class Graph:
    """A LiteRT graph under construction. In a shape, -1 stands for the sequence length."""

    def __init__(self) -> None:
        self._graph = schema.SubGraphT(tensors=[], inputs=[], operators=[])
        self._operators: list[str] = []
        self._constants: list[np.ndarray] = []

    def input(self, name: str) -> int:
        """Adds an int32 input of shape [length]."""
        self._graph.inputs.append(index := self._tensor((-1,), "int32"))
        self._graph.tensors[index].name = name
        return index

    def shape(self, tensor: int) -> tuple[int, ...]:
        return tuple(self._graph.tensors[tensor].shapeSignature)

    def constant(self, value: np.ndarray) -> int:
        self._constants.append(np.ascontiguousarray(value))
        index = self._tensor(value.shape, value.dtype.name)
        self._graph.tensors[index].buffer = len(self._constants)  # Buffer 0 is always empty.
        return index

    def int8_constant(self, matrix: np.ndarray) -> int:
        """Adds a matrix as a constant, with symmetric per-row int8 quantisation."""
        scales = np.maximum(np.abs(matrix).max(axis=1), 1e-12) / 127
        index = self.constant(np.rint(matrix / scales[:, None]).astype(np.int8))
        self._graph.tensors[index].quantization = schema.QuantizationParametersT(
            scale=scales, zeroPoint=np.zeros(len(scales), np.int64)
        )
        return index

    def apply(
        self,
        operator: str,
        operands: list[Operand],
        shape: tuple[int, ...],
        options: Any = None,
        dtype: str = "float32",
    ) -> int:
        """Adds an operation, and returns its output tensor, of the given `shape` and `dtype`."""
        if operator not in self._operators:
            self._operators.append(operator)
        inputs = [x if isinstance(x, int) else self.constant(x) for x in operands]
        result = self._tensor(shape, dtype)
        kind = type(options).__name__.removesuffix("T") if options else "NONE"
        self._graph.operators.append(
            schema.OperatorT(
                opcodeIndex=self._operators.index(operator),
                inputs=inputs,
                outputs=[result],
                builtinOptionsType=getattr(schema.BuiltinOptions, kind),
                builtinOptions=options,
            )
        )
        return result

    def serialize(self, outputs: Mapping[str, int]) -> bytes:
        """Serializes the graph. The constants follow the flatbuffer, so are copied only once."""
        self._graph.outputs = list(outputs.values())
        inputs = {self._graph.tensors[index].name: index for index in self._graph.inputs}
        tensor_maps = (
            [schema.TensorMapT(*pair) for pair in named.items()] for named in (inputs, outputs)
        )
        codes = [getattr(schema.BuiltinOperator, name) for name in self._operators]
        buffers = [schema.BufferT(offset=1, size=value.nbytes) for value in self._constants]
        model = schema.ModelT(
            version=3,
            operatorCodes=[
                schema.OperatorCodeT(min(code, 127), builtinCode=code) for code in codes
            ],
            subgraphs=[self._graph],
            buffers=[schema.BufferT(), *buffers],
            signatureDefs=[schema.SignatureDefT(*tensor_maps, signatureKey="serving_default")],
        )
        parts: list[Any] = []
        offset = len(_flatbuffer(model))  # The offsets' values do not change its length.
        for buffer, value in zip(buffers, self._constants, strict=True):
            padding = -offset % _ALIGNMENT
            buffer.offset, offset = offset + padding, offset + padding + buffer.size
            parts += [bytes(padding), value.data]
        # The kernels may read a little past a tensor's end.
        return b"".join([_flatbuffer(model), *parts, bytes(_ALIGNMENT)])

    def _tensor(self, shape: tuple[int, ...], dtype: str) -> int:
        kind = getattr(schema.TensorType, _TYPES[dtype])
        sizes = [abs(size) for size in shape]
        self._graph.tensors.append(schema.TensorT(sizes, kind, shapeSignature=list(shape)))
        return len(self._graph.tensors) - 1


def _flatbuffer(model: schema.ModelT) -> bytearray:
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return builder.Output()
