"""Checked access to parsed JSON, shared by the readers."""

from typing import Any, TypeVar

from cat_bert.errors import InputError

T = TypeVar("T")

_TYPE_NAMES = {str: "a string", int: "a whole number", list: "a list", dict: "an object"}


def required(record: Any, key: str, kind: type[T]) -> T:
    value = optional(record, key, kind)
    if value is None:
        raise InputError(f'"{key}" is missing')
    return value


def optional(record: Any, key: str, kind: type[T]) -> T | None:
    if not isinstance(record, dict):
        raise InputError(f'expected an object with "{key}"')
    value = record.get(key)
    if kind is int and isinstance(value, float) and value.is_integer():
        value = int(value)  # pandas writes 12 as 12.0 in a column that has gaps.
    if value is not None and type(value) is not kind:
        raise InputError(f'"{key}" must be {_TYPE_NAMES[kind]}')
    return value


def identifier(record: Any, key: str, default: str | None = None) -> str:
    """An id, which people also write as a number."""
    if isinstance(record, dict) and type(record.get(key)) is int:
        return str(record[key])
    if default is None:
        return required(record, key, str)
    return optional(record, key, str) or default


def rows_of(columns: Any, **keys: str) -> list[dict[str, Any]]:
    """Hugging Face's parallel lists as a list of objects; `keys` maps new keys to columns."""
    lists = [required(columns, key, list) for key in keys.values()]
    if len({len(values) for values in lists}) > 1:
        raise InputError(f"{' and '.join(keys.values())} differ in length")
    return [dict(zip(keys, values, strict=True)) for values in zip(*lists, strict=True)]
