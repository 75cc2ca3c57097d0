"""CAT-BERT again, as LiteRT's operations on one window. Tests hold it to `modeling.CatBert`."""

import math
from typing import NamedTuple

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from cat_bert.core.runtimes.litert.graph import Graph, Operand
from cat_bert.core.storage.bundle import Bundle
from cat_bert.core.storage.merging import merged

_HEADS_AT_ONCE = 4  # Few enough that their scores stay in the processor's cache.
_MIXED_TOGETHER = 32  # Features. More would cost more time, and save little more error.
_OPTIONS = {"ADD": schema.AddOptionsT(), "SUB": schema.SubOptionsT(), "MUL": schema.MulOptionsT()}


class _Normed(NamedTuple):
    """A LayerNorm's output, and the same before its `gamma` and `beta`.

    A few of a BERT's features are so large that int8 would be too coarse for the rest. So dense
    layers read `plain`, in which each is spread over its neighbours, and their kernels undo that.
    """

    output: int
    plain: int
    gamma: np.ndarray
    beta: np.ndarray


def litert_file(bundle: Bundle, as_int8: bool) -> bytes:
    """Each task's output is [length, 2 + classes], and its classes are read in the first row.

    In int8, each token's activations are quantised as they come, so no sample data is needed.
    """
    network = _Network(merged(bundle), as_int8)
    outputs = network.encode()
    return network.graph.file({task: network.head(outputs, task) for task in bundle.spec.tasks})


def states_file(bundle: Bundle, as_int8: bool) -> bytes:
    """The encoder alone, for the search. Its output, "states", is [length, hidden]."""
    network = _Network(bundle, as_int8)
    return network.graph.file({"states": network.encode()[-1]})


class _Network:
    def __init__(self, bundle: Bundle, as_int8: bool) -> None:
        self.graph = Graph()
        self._spec, self._weights, self._as_int8 = bundle.spec, bundle.weights, as_int8
        self._config = bundle.spec.encoder
        self._mixing = _hadamard(math.gcd(self._config.hidden_size, _MIXED_TOGETHER))

    def encode(self) -> list[int]:
        """Each layer's output."""
        layers = [self.embed()]
        for i in range(self._config.num_layers):
            layers.append(self.block(layers[-1], f"layer_{i}"))
        return [layer.output for layer in layers[1:]]

    def embed(self) -> _Normed:
        graph, shape = self.graph, (-1, self._config.hidden_size)
        ids = {
            "word": graph.input("input_word_ids"),
            "type": graph.input("input_type_ids"),
            "history": graph.input("history_answer_ids"),
        }
        # Counted, since RANGE would hide every later shape from XNNPACK.
        ones = graph.apply("MAXIMUM", [ids["type"], _ints(1)], (-1,), dtype="int32")
        counting = schema.CumsumOptionsT(exclusive=True)
        ids["position"] = graph.apply("CUMSUM", [ones, _ints(0)], (-1,), counting, "int32")
        rows = []
        for name, chosen in ids.items():
            table: Operand = self._weights[f"embeddings/{name}"]
            if self._as_int8 and name == "word":
                table = graph.int8_constant(self._weights["embeddings/word"])
            rows.append(graph.apply("EMBEDDING_LOOKUP", [chosen, table], shape))
        return self._norm(self._sum(rows), "embeddings/norm")

    def block(self, x: _Normed, layer: str) -> _Normed:
        mixed = self._dense(self._attend(x, layer), f"{layer}/attention_output")
        x = self._norm(self._each("ADD", x.output, mixed), f"{layer}/attention_norm")
        inner = self._dense(x, f"{layer}/intermediate")
        gelu = schema.GeluOptionsT(self._config.approximate_gelu)
        inner = self.graph.apply("GELU", [inner], self.graph.shape(inner), gelu)
        narrowed = self._dense(inner, f"{layer}/output")
        return self._norm(self._each("ADD", x.output, narrowed), f"{layer}/output_norm")

    def head(self, layers: list[int], task: str) -> int:
        weights, name, states = self._weights, f"heads/{self._spec.head_of(task)}", layers[-1]
        if count := self._spec.attention_layers:
            kernel, bias = (weights[f"{name}/attention/{part}"] for part in ("kernel", "bias"))
            # Each layer's score goes to its own column.
            choices = list(zip(layers[-count:], np.eye(count, dtype=np.float32), strict=True))
            scores = [self._product(x, np.outer(kernel, one), bias * one) for x, one in choices]
            shares, zero = self._softmax(self._sum(scores)), np.zeros(1, np.float32)
            states = self._sum(
                [
                    self._each("MUL", x, self._product(shares, one[:, None], zero))
                    for x, one in choices
                ]
            )
        parts = ["output", "classes"] if self._spec.features.full_labels else ["output"]
        kernel, bias = (
            np.concatenate([weights[f"{name}/{part}/{kind}"] for part in parts], axis=-1)
            for kind in ("kernel", "bias")
        )
        return self._product(states, kernel, bias)

    def _attend(self, x: _Normed, layer: str) -> int:
        graph, heads, hidden = self.graph, self._config.num_heads, self._config.hidden_size
        size, swap = hidden // heads, _ints([1, 0, 2])

        def by_head(name: str, scale: float = 1.0) -> int:
            split = self._reshape(self._dense(x, f"{layer}/{name}", scale), (-1, heads, size))
            return graph.apply("TRANSPOSE", [split, swap], (heads, -1, size))

        whole = by_head("query", size**-0.5), by_head("key"), by_head("value")
        plain, transposed = schema.BatchMatMulOptionsT(), schema.BatchMatMulOptionsT(adjY=True)
        groups: list[Operand] = []
        for first in range(0, heads, _HEADS_AT_ONCE):
            shape = (min(_HEADS_AT_ONCE, heads - first), -1, size)
            q, k, v = (
                graph.apply("SLICE", [part, _ints([first, 0, 0]), _ints(shape)], shape)
                for part in whole
            )
            scores = graph.apply("BATCH_MATMUL", [q, k], (shape[0], -1, -1), transposed)
            groups.append(graph.apply("BATCH_MATMUL", [self._softmax(scores), v], shape, plain))
        joining = schema.ConcatenationOptionsT(axis=0)
        mixed = graph.apply("CONCATENATION", groups, (heads, -1, size), joining)
        mixed = graph.apply("TRANSPOSE", [mixed, swap], (-1, heads, size))
        return self._reshape(mixed, (-1, hidden))

    def _dense(self, x: int | _Normed, name: str, scale: float = 1.0) -> int:
        bias = self._weights[f"{name}/bias"].ravel() * scale
        kernel = self._weights[f"{name}/kernel"].reshape(-1, len(bias)) * scale
        if isinstance(x, _Normed):
            # Summed in float64, so that the order of a sum changes no answer.
            bias = (x.beta.astype(np.float64) @ kernel + bias).astype(np.float32)
            kernel, x = x.gamma[:, None] * kernel, x.plain
            if self._as_int8:
                groups = kernel.reshape(-1, len(self._mixing), len(bias))
                kernel = (self._mixing @ groups).reshape(kernel.shape).astype(np.float32)
        return self._product(x, kernel, bias, self._as_int8)

    def _product(self, x: int, kernel: np.ndarray, bias: np.ndarray, as_int8: bool = False) -> int:
        rows = self.graph.int8_constant(kernel.T) if as_int8 else kernel.T
        options = schema.FullyConnectedOptionsT(asymmetricQuantizeInputs=as_int8)
        return self.graph.apply("FULLY_CONNECTED", [x, rows, bias], (-1, len(bias)), options)

    def _norm(self, x: int, name: str) -> _Normed:
        def mean(values: int) -> int:
            keeping = schema.ReducerOptionsT(keepDims=True)
            return self.graph.apply("MEAN", [values, _ints([1])], (-1, 1), keeping)

        centred = self._each("SUB", x, mean(x))
        epsilon = np.array([self._config.norm_epsilon], np.float32)
        variance = self._each("ADD", mean(self._each("MUL", centred, centred)), epsilon)
        plain = self._each("MUL", centred, self.graph.apply("RSQRT", [variance], (-1, 1)))
        gamma, beta = self._weights[f"{name}/gamma"], self._weights[f"{name}/beta"]
        output = self._each("ADD", self._each("MUL", plain, gamma), beta)
        return _Normed(output, self._mixed(plain) if self._as_int8 else plain, gamma, beta)

    def _mixed(self, x: int) -> int:
        mixing = self._mixing.astype(np.float32)
        groups = self._reshape(x, (-1, len(mixing)))
        mixed = self._product(groups, mixing, np.zeros_like(mixing[0]))
        return self._reshape(mixed, self.graph.shape(x))

    def _softmax(self, x: int) -> int:
        return self.graph.apply("SOFTMAX", [x], self.graph.shape(x), schema.SoftmaxOptionsT(1.0))

    def _reshape(self, x: int, shape: tuple[int, ...]) -> int:
        return self.graph.apply("RESHAPE", [x, _ints(shape)], shape)

    def _each(self, operator: str, x: int, other: Operand) -> int:
        return self.graph.apply(operator, [x, other], self.graph.shape(x), _OPTIONS[operator])

    def _sum(self, terms: list[int]) -> int:
        return self._each("ADD", self._sum(terms[:-1]), terms[-1]) if terms[1:] else terms[0]


def _hadamard(size: int) -> np.ndarray:
    """Its own inverse, with every entry equally large. `size` is a power of two."""
    if size == 1:
        return np.ones((1, 1))
    return np.kron([[1, 1], [1, -1]], _hadamard(size // 2)) / math.sqrt(2)


def _ints(values: int | list[int] | tuple[int, ...]) -> np.ndarray:
    return np.array(values, np.int32)
