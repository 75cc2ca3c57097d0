"""Compiles a TensorFlow function to StableHLO, for an accelerator that has only JAX."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import tensorflow as tf


class Program(NamedTuple):
    """It takes the function's arguments and then `variables`, and gives its results and then the
    new values of those variables that it changed, in the same order."""

    stablehlo: str
    variables: list[str]


def compiled(
    function: Callable[..., Any], arguments: list[tf.Tensor], variables: Mapping[str, tf.Variable]
) -> Program:
    traced = tf.function(function, jit_compile=True, autograph=False)
    names = {id(variable.handle): name for name, variable in variables.items()}
    captured = traced.get_concrete_function(*arguments).captured_inputs
    text = traced.experimental_get_compiler_ir(*arguments)(stage="stablehlo")
    return Program(text, [names[id(handle)] for handle in captured])
