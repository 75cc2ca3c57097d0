"""CAT-BERT in LiteRT operations, for one window. Tests check it against the Keras `CatBert`.

int8's scores differ a little between processors. Their kernels add in different orders, and a sum's
last bit can round an activation the other way.
"""

import math
from typing import NamedTuple

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from cat_bert.core.runtimes.litert.graph import Graph, Operand
from cat_bert.core.storage.bundle import Bundle
from cat_bert.core.storage.merging import merged

_HEADS_PER_GROUP = 4  # Few enough that their scores stay in the processor's cache.
_HADAMARD_SIZE = 32  # Features per Hadamard block. Larger is slower and barely more accurate.
_OPTIONS = {"ADD": schema.AddOptionsT(), "SUB": schema.SubOptionsT(), "MUL": schema.MulOptionsT()}


class _LayerNormOutput(NamedTuple):
    """A LayerNorm's output, and its value before `gamma` and `beta`.

    BERT has outlier features, which would leave int8 too coarse for the rest. So dense layers take
    `normalized`, in which a Hadamard rotation spreads the outliers, and their kernels undo it.
    """

    output: int
    normalized: int
    gamma: np.ndarray
    beta: np.ndarray


def litert_file(bundle: Bundle, as_int8: bool) -> bytes:
    """Each task's output is [length, 2 + classes], and its classes are read in the first row.

    In int8, each token's activations are quantised dynamically, so no calibration data is needed.
    """
    network = _Network(merged(bundle), as_int8)
    outputs = network.encode()
    return network.graph.serialize(
        {task: network.head(outputs, task) for task in bundle.spec.tasks}
    )


def encoder_file(bundle: Bundle, as_int8: bool) -> bytes:
    """The encoder alone, for the search. Its output, "states", is [length, hidden]."""
    network = _Network(bundle, as_int8)
    return network.graph.serialize({"states": network.encode()[-1]})


class _Network:
    def __init__(self, bundle: Bundle, as_int8: bool) -> None:
        self.graph = Graph()
        self._spec, self._weights, self._as_int8 = bundle.spec, bundle.weights, as_int8
        self._config = bundle.spec.encoder
        self._rotation = _hadamard(math.gcd(self._config.hidden_size, _HADAMARD_SIZE))

    def encode(self) -> list[int]:
        """Each layer's output."""
        layers = [self.embed()]
        for i in range(self._config.num_layers):
            layers.append(self.block(layers[-1], f"layer_{i}"))
        return [layer.output for layer in layers[1:]]

    def embed(self) -> _LayerNormOutput:
        graph, shape = self.graph, (-1, self._config.hidden_size)
        ids = {
            "word": graph.input("input_word_ids"),
            "type": graph.input("input_type_ids"),
            "history": graph.input("history_answer_ids"),
        }
        # A cumulative sum, since RANGE would hide every later shape from XNNPACK.
        ones = graph.apply("MAXIMUM", [ids["type"], _ints(1)], (-1,), dtype="int32")
        exclusive_sum = schema.CumsumOptionsT(exclusive=True)
        ids["position"] = graph.apply("CUMSUM", [ones, _ints(0)], (-1,), exclusive_sum, "int32")
        rows = []
        for name, indices in ids.items():
            table: Operand = self._weights[f"embeddings/{name}"]
            if self._as_int8 and name == "word":
                table = graph.int8_constant(self._weights["embeddings/word"])
            rows.append(graph.apply("EMBEDDING_LOOKUP", [indices, table], shape))
        return self._norm(self._sum(rows), "embeddings/norm")

    def block(self, x: _LayerNormOutput, layer: str) -> _LayerNormOutput:
        context = self._dense(self._attend(x, layer), f"{layer}/attention_output")
        x = self._norm(self._binary("ADD", x.output, context), f"{layer}/attention_norm")
        inner = self._dense(x, f"{layer}/intermediate")
        gelu = schema.GeluOptionsT(self._config.approximate_gelu)
        inner = self.graph.apply("GELU", [inner], self.graph.shape(inner), gelu)
        projected = self._dense(inner, f"{layer}/output")
        return self._norm(self._binary("ADD", x.output, projected), f"{layer}/output_norm")

    def head(self, layers: list[int], task: str) -> int:
        weights, name, states = self._weights, f"heads/{self._spec.head_of(task)}", layers[-1]
        if count := self._spec.attention_layers:
            kernel, bias = (weights[f"{name}/attention/{part}"] for part in ("kernel", "bias"))
            # Each layer's score goes to its own column.
            choices = list(zip(layers[-count:], np.eye(count, dtype=np.float32), strict=True))
            scores = [
                self._linear(x, np.outer(kernel, one_hot), bias * one_hot) for x, one_hot in choices
            ]
            attention, zero = self._softmax(self._sum(scores)), np.zeros(1, np.float32)
            columns = (self._linear(attention, one_hot[:, None], zero) for _, one_hot in choices)
            states = self._sum(
                [self._binary("MUL", x, w) for (x, _), w in zip(choices, columns, strict=True)]
            )
        parts = ["output", "classes"] if self._spec.features.full_labels else ["output"]
        kernel, bias = (
            np.concatenate([weights[f"{name}/{part}/{kind}"] for part in parts], axis=-1)
            for kind in ("kernel", "bias")
        )
        return self._linear(states, kernel, bias)

    def _attend(self, x: _LayerNormOutput, layer: str) -> int:
        graph, heads, hidden = self.graph, self._config.num_heads, self._config.hidden_size
        size, swap = hidden // heads, _ints([1, 0, 2])

        def split_heads(name: str, scale: float = 1.0) -> int:
            split = self._reshape(self._dense(x, f"{layer}/{name}", scale), (-1, heads, size))
            return graph.apply("TRANSPOSE", [split, swap], (heads, -1, size))

        qkv = split_heads("query", size**-0.5), split_heads("key"), split_heads("value")
        plain, transposed = schema.BatchMatMulOptionsT(), schema.BatchMatMulOptionsT(adjY=True)
        groups: list[Operand] = []
        for first in range(0, heads, _HEADS_PER_GROUP):
            shape = (min(_HEADS_PER_GROUP, heads - first), -1, size)
            q, k, v = (
                graph.apply("SLICE", [part, _ints([first, 0, 0]), _ints(shape)], shape)
                for part in qkv
            )
            scores = graph.apply("BATCH_MATMUL", [q, k], (shape[0], -1, -1), transposed)
            groups.append(graph.apply("BATCH_MATMUL", [self._softmax(scores), v], shape, plain))
        concat_options = schema.ConcatenationOptionsT(axis=0)
        context = graph.apply("CONCATENATION", groups, (heads, -1, size), concat_options)
        context = graph.apply("TRANSPOSE", [context, swap], (-1, heads, size))
        return self._reshape(context, (-1, hidden))

    def _dense(self, x: int | _LayerNormOutput, name: str, scale: float = 1.0) -> int:
        bias = self._weights[f"{name}/bias"].ravel() * scale
        kernel = self._weights[f"{name}/kernel"].reshape(-1, len(bias)) * scale
        if isinstance(x, _LayerNormOutput):
            # Summed in float64, so that the order of a sum changes no answer.
            bias = (x.beta.astype(np.float64) @ kernel + bias).astype(np.float32)
            kernel, x = x.gamma[:, None] * kernel, x.normalized
            if self._as_int8:
                groups = kernel.reshape(-1, len(self._rotation), len(bias))
                kernel = (self._rotation @ groups).reshape(kernel.shape).astype(np.float32)
        return self._linear(x, kernel, bias, self._as_int8)

    def _linear(self, x: int, kernel: np.ndarray, bias: np.ndarray, as_int8: bool = False) -> int:
        rows = self.graph.int8_constant(kernel.T) if as_int8 else kernel.T
        options = schema.FullyConnectedOptionsT(asymmetricQuantizeInputs=as_int8)
        return self.graph.apply("FULLY_CONNECTED", [x, rows, bias], (-1, len(bias)), options)

    def _norm(self, x: int, name: str) -> _LayerNormOutput:
        def mean(values: int) -> int:
            keep_dims = schema.ReducerOptionsT(keepDims=True)
            return self.graph.apply("MEAN", [values, _ints([1])], (-1, 1), keep_dims)

        centred = self._binary("SUB", x, mean(x))
        epsilon = np.array([self._config.norm_epsilon], np.float32)
        variance = self._binary("ADD", mean(self._binary("MUL", centred, centred)), epsilon)
        normalized = self._binary("MUL", centred, self.graph.apply("RSQRT", [variance], (-1, 1)))
        gamma, beta = self._weights[f"{name}/gamma"], self._weights[f"{name}/beta"]
        output = self._binary("ADD", self._binary("MUL", normalized, gamma), beta)
        rotated = self._rotate(normalized) if self._as_int8 else normalized
        return _LayerNormOutput(output, rotated, gamma, beta)

    def _rotate(self, x: int) -> int:
        rotation = self._rotation.astype(np.float32)
        groups = self._reshape(x, (-1, len(rotation)))
        rotated = self._linear(groups, rotation, np.zeros_like(rotation[0]))
        return self._reshape(rotated, self.graph.shape(x))

    def _softmax(self, x: int) -> int:
        return self.graph.apply("SOFTMAX", [x], self.graph.shape(x), schema.SoftmaxOptionsT(1.0))

    def _reshape(self, x: int, shape: tuple[int, ...]) -> int:
        return self.graph.apply("RESHAPE", [x, _ints(shape)], shape)

    def _binary(self, operator: str, x: int, other: Operand) -> int:
        return self.graph.apply(operator, [x, other], self.graph.shape(x), _OPTIONS[operator])

    def _sum(self, terms: list[int]) -> int:
        return self._binary("ADD", self._sum(terms[:-1]), terms[-1]) if terms[1:] else terms[0]


def _hadamard(size: int) -> np.ndarray:
    """The normalised Hadamard matrix, which is its own inverse. `size` is a power of two."""
    if size == 1:
        return np.ones((1, 1))
    return np.kron([[1, 1], [1, -1]], _hadamard(size // 2)) / math.sqrt(2)


def _ints(values: int | list[int] | tuple[int, ...]) -> np.ndarray:
    return np.array(values, np.int32)
