"""Picks the runtime that suits a model and this machine."""

from cat_bert.errors import InputError
from cat_bert.runtimes.base import Runtime
from cat_bert.storage.bundle import Bundle
from cat_bert.storage.exports import Int8Export


def runtime_for(model: Bundle | Int8Export, task: str, precision: str) -> Runtime:
    if isinstance(model, Int8Export):
        if precision != "auto":
            raise InputError(f"{model.path.parent}: an int8 export cannot run in {precision}")
        from cat_bert.runtimes.litert import Int8Runtime

        return Int8Runtime(model.path, task)

    from cat_bert.modeling.adapter import merged
    from cat_bert.modeling.architectures import build_network
    from cat_bert.modeling.precision import has_gpu, resolve_precision
    from cat_bert.runtimes.cpu import CpuRuntime
    from cat_bert.runtimes.reference import ReferenceRuntime

    model, precision = merged(model), resolve_precision(precision)
    if has_gpu() or precision == "fp16":
        return ReferenceRuntime(build_network(model.spec, model.weights, precision), task)
    return CpuRuntime(build_network(model.spec, model.weights), task, precision)
