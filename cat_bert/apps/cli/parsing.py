"""absl flags, in a set for each command, with errors as `InputError`."""

import difflib
import re
import textwrap
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from absl import flags

from cat_bert.errors import InputError


class _PathParser(flags.ArgumentParser):
    def parse(self, argument: str) -> Path:
        if not argument:
            raise ValueError("the path is empty")
        try:
            # A shell leaves the ~ of --flag=~/file as it is.
            return Path(argument).expanduser()
        except RuntimeError as error:
            raise ValueError(error) from None


class _ListParser(flags.ListParser):
    def parse(self, argument: str | list[str]) -> list[str]:
        return [item for item in super().parse(argument) if item]


_PARSERS: dict[type, flags.ArgumentParser] = {
    Path: _PathParser(),
    float: flags.FloatParser(),
    int: flags.IntegerParser(),
    str: flags.ArgumentParser(),
}


class Flags:
    def __init__(self) -> None:
        self.values = flags.FlagValues()
        self._required: list[str] = []

    def add(
        self,
        name: str,
        kind: type | tuple[str, ...],
        help: str,
        default: Any = None,
        required: bool = False,
    ) -> None:
        """`kind` is a type or the choices. A `list` may be repeated, and a `tuple` has commas."""
        if isinstance(kind, tuple):
            help = f"{help} One of {', '.join(kind)}."
            flags.DEFINE(flags.EnumParser(kind, False), name, default, help, self.values)
        elif kind is bool:
            flags.DEFINE_boolean(name, default, help, self.values)
        elif kind is tuple:
            flags.DEFINE(_ListParser(), name, default, help, self.values)
        elif kind is list:
            flags.DEFINE_multi_string(name, default, help, self.values)
        else:
            flags.DEFINE(_PARSERS[kind], name, default, help, self.values)
        if required:
            self._required.append(name)

    def parse(self, arguments: Sequence[str]) -> SimpleNamespace:
        try:
            _, *rest = self.values(["", *arguments])
        except flags.UnrecognizedFlagError as error:
            close = difflib.get_close_matches(error.flagname, list(self.values), n=1)
            hint = f"did you mean --{close[0]}?" if close else "see --help"
            raise InputError(f"unknown flag --{error.flagname}; {hint}") from None
        except flags.Error as error:
            raise InputError(str(error)) from None
        if rest:
            raise InputError(f"unexpected argument {rest[0]!r}; flags are written --name=value")
        for name in self._required:
            if self.values[name].value is None:
                raise InputError(f"--{name} is required")
        return SimpleNamespace(**self.values.flag_values_dict())

    def spell(self, message: str) -> str:
        """Code below the command line names a setting as `name`. Here it becomes its flag."""
        return re.sub(r"`(\w+)`", lambda m: f"--{m[1]}" if m[1] in self.values else m[0], message)

    def describe(self) -> str:
        entries = []
        for name in self.values:
            flag = self.values[name]
            text = flag.help.partition(";\n")[0]  # absl appends a note to repeated flags.
            if name in self._required:
                text += " Required."
            elif flag.default is not None and not flag.boolean:
                text += f" Default: {flag.default}."
            entries += [f"  --{name}", textwrap.indent(textwrap.fill(text, 88), " " * 6)]
        return "\n".join(entries)
