"""What the `tw-envs` and `tw-agents` commands share."""

import argparse
import os
import sys
from collections.abc import Collection, Sequence
from typing import Any

from tabulate import tabulate

from .common.checks import one_of
from .registry import GAMES, bare_id, default_arguments

_PREFIX = "env_"
_PATHS = ("files", "vocabulary")


def add_env_options(parser: argparse.ArgumentParser, without: Collection[str] = (), with_id: bool = True) -> None:
    """An option for each argument of any game, as in `--mode hard --level 20`."""
    if with_id:
        parser.add_argument("id", help=", ".join(GAMES))
    group = parser.add_argument_group("the game's arguments (see `tw-envs list`)")
    defaults = {name: value for env_id in GAMES for name, value in default_arguments(env_id).items()}
    for name, default in defaults.items():
        if name not in (*without, "render_mode"):
            kind: Any = os.path.abspath if name in _PATHS else int if default is None else type(default)
            group.add_argument(f"--{name.replace('_', '-')}", dest=_PREFIX + name, type=kind, metavar=name.upper())


def env_arguments(options: argparse.Namespace, env_id: str | None = None) -> dict[str, Any]:
    """The game's arguments that the user gave."""
    valid = default_arguments(bare_id(env_id or options.id))
    return {
        one_of("argument", name.removeprefix(_PREFIX), valid): value
        for name, value in vars(options).items()
        if name.startswith(_PREFIX) and value is not None
    }


def format_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Aligned for a terminal, and valid Markdown."""
    return str(tabulate(rows, header, "github", disable_numparse=True))


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    print(format_table(header, rows))


def run(parser: argparse.ArgumentParser, argv: Sequence[str] | None) -> None:
    """Run the chosen command. A mistake of the user's ends in one line, not in a traceback."""
    options = parser.parse_args(argv)
    try:
        options.run(options)
    except (ValueError, OSError, ModuleNotFoundError) as error:
        parser.exit(2, f"{parser.prog}: error: {error}\n")
    except KeyboardInterrupt:
        print(file=sys.stderr)
        sys.exit(130)
