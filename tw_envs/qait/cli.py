"""QAit's own commands of `tw-envs`."""

import argparse

from ..common.checks import whole_number
from ..common.tables import print_table
from . import statistics


def show_statistics(options: argparse.Namespace) -> None:
    games = whole_number("--games", options.games, 2, 100_000)
    ours = [statistics.survey(map, options.variant, games, progress_bar=True) for map in ("fixed", "random")]
    rows = []
    for name, theirs in statistics.ORIGINAL.items():
        cells = [(f"{theirs[map]:.3f}", "{:.3f} ± {:.3f}".format(*ours[map][name])) for map in (0, 1)]
        rows.append([name, *cells[0], *cells[1]])
    print_table(["", "fixed: original", "ours", "random: original", "ours"], rows)


def add_commands(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    command = commands.add_parser("qait-statistics", help="show QAit's worlds beside the original's")
    command.add_argument("--variant", default="original", help="original or strict")
    command.add_argument("--games", type=int, default=2000, help="worlds for each question and map")
    command.set_defaults(run=show_statistics)
