"""What the `tw-envs` and `tw-agents` commands share."""

import argparse
import inspect
import json
import os
import sys
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

from .common.checks import UsageError, check_value, describe, one_of
from .common.tables import format_table, print_table
from .registry import GAMES, game_info

__all__ = ["add_env_options", "env_arguments", "format_table", "print_table", "run"]

_PREFIX = "env_"
_LIMIT = inspect.Parameter("max_episode_steps", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=int)


def add_env_options(parser: argparse.ArgumentParser, without: Collection[str] = (), with_id: bool = True) -> None:
    """An option for each argument of the built-in games, as in `--level 20`. `run` adds those of any other game."""
    if with_id:
        parser.add_argument("id", help=f"{', '.join(GAMES)}, or your own game as module:Id")
    group = parser.add_argument_group("the game's arguments (see `tw-envs list`)")
    parameters = {name: each for env_id in reversed(GAMES) for name, each in game_info(env_id).parameters.items()}
    for name in sorted(parameters.keys() - {*without, "render_mode"}):
        is_flag = bool in _types_in(_type_of(parameters[name]))
        flag: dict[str, Any] = {"nargs": "?", "const": "true"} if is_flag else {}
        group.add_argument(f"--{name.replace('_', '-')}", dest=_PREFIX + name, metavar=name.upper(), **flag)
    parser.set_defaults(game_arguments_except=(*without, "render_mode"))


def env_arguments(options: argparse.Namespace, env_id: str | None = None) -> dict[str, Any]:
    """The game's arguments that the user gave, as the types that it declares."""
    parameters = {**game_info(env_id or options.id).parameters, _LIMIT.name: _LIMIT}
    return {
        name: _read(parameters[one_of("argument", name, parameters)], text)
        for name, text in (
            (key.removeprefix(_PREFIX), value) for key, value in vars(options).items() if key.startswith(_PREFIX)
        )
        if text is not None
    }


def describe_arguments(env_id: str) -> list[list[str]]:
    """A row for each argument of a game: its name, its default, and what it takes."""
    return [
        [name, "" if each.default is each.empty else str(each.default), describe(_type_of(each))]
        for name, each in game_info(env_id).parameters.items()
    ]


def run(parser: argparse.ArgumentParser, argv: Sequence[str] | None) -> None:
    """Run the chosen command. A mistake of the user's ends in one line; a bug keeps its traceback."""
    options, rest = parser.parse_known_args(argv)
    if unknown := _take_game_arguments(options, rest):
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    try:
        options.run(options)
    except (UsageError, OSError) as error:
        parser.exit(2, f"{parser.prog}: error: {error}\n")
    except KeyboardInterrupt:
        print(file=sys.stderr)
        sys.exit(130)


def _take_game_arguments(options: argparse.Namespace, words: list[str]) -> list[str]:
    """A user's game is known only once its id is read, so its options are what the parser left over."""
    if not hasattr(options, "game_arguments_except"):
        return words
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for flag in {word.partition("=")[0] for word in words if word.startswith("--")}:
        if (name := flag[2:].replace("-", "_")).isidentifier() and name not in options.game_arguments_except:
            parser.add_argument(flag, dest=_PREFIX + name, nargs="?", const="true")
    return parser.parse_known_args(words, options)[1]


def _read(parameter: inspect.Parameter, text: str) -> object:
    annotation = _type_of(parameter)
    types = _types_in(annotation)
    value: object = text
    if types & {os.PathLike, Path}:
        return os.path.abspath(text)  # a stored run may be opened from another folder
    if str not in types:
        with suppress(ValueError):
            value = json.loads(text)
    return check_value(parameter.name, value, annotation)


def _type_of(parameter: inspect.Parameter) -> object:
    """What is declared, or else what the default suggests."""
    if parameter.annotation is not parameter.empty:
        return parameter.annotation
    suggested: dict[type, object] = {bool: bool, int: int | float, float: float, str: str}
    return suggested.get(type(parameter.default), Any)


def _types_in(annotation: object) -> set[object]:
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return set(map(type, parts))
    if origin is Annotated:
        return _types_in(parts[0])
    return {origin or annotation}.union(*(_types_in(part) for part in parts if not isinstance(part, list)))
