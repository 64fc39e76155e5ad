"""QAit's own commands of `tw-envs`."""

import argparse

from ..common.checks import whole_number
from ..common.tables import print_table
from . import statistics
from .leaks import leak_meter
from .maps import MAPS
from .questions import VARIANTS


def show_statistics(options: argparse.Namespace) -> None:
    games = whole_number("--games", options.games, 2, 100_000)
    ours = [statistics.survey(map, options.variant, games, progress_bar=True) for map in ("fixed", "random")]
    rows = []
    for name, theirs in statistics.ORIGINAL.items():
        cells = [(f"{theirs[map]:.3f}", "{:.3f} ± {:.3f}".format(*ours[map][name])) for map in (0, 1)]
        rows.append([name, *cells[0], *cells[1]])
    print_table(["", "fixed: original", "ours", "random: original", "ours"], rows)


def show_leaks(options: argparse.Namespace) -> None:
    variants = [options.variant] if options.variant else VARIANTS
    cases = [(map, variant) for map in ([options.map] if options.map else MAPS) for variant in variants]
    scores = [leak_meter(options.question, *case, options.games, progress_bar=True) for case in cases]
    rows = [[name, *(f"{each[name]:.3f}" if name in each else "" for each in scores)] for name in scores[0]]
    print_table([options.question, *(f"{map}: {variant}" for map, variant in cases)], rows)


def add_commands(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    command = commands.add_parser("qait-statistics", help="show QAit's worlds beside the original's")
    command.add_argument("--variant", default="original", help="original, strict or sealed")
    command.add_argument("--games", type=int, default=2000, help="worlds for each question and map")
    command.set_defaults(run=show_statistics)

    command = commands.add_parser("qait-leaks", help="score an observer of QAit who tests nothing")
    command.add_argument("--question", default="attribute", help="location, existence or attribute")
    command.add_argument("--map", help="fixed or random; default: both")
    command.add_argument("--variant", help="original, strict or sealed; default: all")
    command.add_argument("--games", type=int, default=9000, help="to learn from, and as many to answer")
    command.set_defaults(run=show_leaks)
