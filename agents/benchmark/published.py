"""The papers' figures, and which of our sets they may stand beside."""

import csv
from collections.abc import Iterator
from functools import cache

from ..files import DATA
from ..runs.settings import Table
from .jobs import Record
from .sets import game_arguments, games_of

Row = dict[str, str]

# Sets that differ in these alone hold games of one kind. The split and the step limit are compared as played.
_ANY = ("games", "split", "max_steps", "max_episode_steps")


@cache
def published_rows() -> list[Row]:
    return list(csv.DictReader((DATA / "published.csv").read_text("utf-8").splitlines()))


@cache
def _allowed(arguments: str) -> dict[str, list[str]]:
    return {key: values.split("|") for key, _, values in (pair.partition("=") for pair in arguments.split())}


def was_trained_as(row: Row, env_id: str, game: Table) -> bool:
    """Whether this is the row's training game and pool."""
    allowed = _allowed(row["arguments"])
    return row["env"] == env_id and all(str(game.get(key)) in values for key, values in allowed.items())


def was_tested_as(row: Row, evaluation: Table, scores: Table) -> bool:
    """Whether a set has the row's split, one of the step limits that compare with it, and nothing else of its own."""
    allowed, usual, limit = _allowed(row["arguments"]), games_of(row["env"], {}), scores["max_steps"]
    others = {key: value for key, value in games_of(row["env"], evaluation).items() if key not in _ANY and value != []}
    least, _, most = row["comparable_steps"].partition("-")
    return (
        scores["split"] == row["split"]
        and all(str(value) in allowed.get(key, [str(usual.get(key))]) for key, value in others.items())
        and int(least) <= (limit or 0) <= int(most or limit or 0)
    )


def published_for(run: Record) -> Iterator[tuple[str, Row]]:
    """The rows for this run's game and pool, each under the first set with its games and way of play."""
    game = game_arguments(run["settings"])
    for row in published_rows():
        for name, evaluation in run["evaluations"].items() if was_trained_as(row, run["settings"]["env"], game) else ():
            if evaluation["play"] in ("usual", row["play"]) and was_tested_as(row, evaluation, run["scores"][name]):
                yield name, row
                break


def source_of(row: Row, step_limit: int | None) -> str:
    """Who published it, and with which step limit if that is not ours."""
    return row["source"] + f", with {row['max_steps']} steps" * (row["max_steps"] not in ("", str(step_limit)))
