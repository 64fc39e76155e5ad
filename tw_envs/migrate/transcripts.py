"""Transcripts of format 1: a first line says what was played, and the rows know their games by number alone."""

import json
from collections.abc import Callable, Sequence
from typing import Any

Record = dict[str, Any]


def upgraded(records: list[Record], run: Record, asked_split: str) -> list[Record]:
    """The records of a file as rows of format 2, whose games are yet to be found.

    :param records: Each line of the file. Those of a later format come back as they are.
    :param run: What is being played now. It supplies what format 1 did not store.
    :param asked_split: Format 1 stored this, also where the games were not of that split.
    """
    if not records or records[0].get("format") != 1 or not isinstance(records[0].get("arguments"), dict):
        return records
    about, *rows = records
    stored = {
        "player": about.get("player"),
        "player_digest": None,  # so only `name=` says that it is the same player
        "id": about.get("id"),
        "split": run["split"] if about.get("split") == asked_split else about.get("split"),
        "seed": about.get("seed"),
        "offer": about.get("offer"),
        "arguments": json.dumps(about["arguments"]),
        "wrappers": ", ".join(about.get("wrappers", ())),
        "wrappers_digest": run["wrappers_digest"],  # `find_games` replays each row through them
    }
    return [{"format": 2, "run": stored, "game_digest": None, **row} for row in rows]


def find_games(
    rows: list[Record], games: Sequence[int], replay: Callable[[int, Record], Record | None]
) -> list[Record]:
    """Gives each row without a digest the game in which its replies end as it says. Returns those that have none.

    Files may have been added since, which shifts the numbers. A reply may also be read differently now, as when
    a question is left unanswered. Such a row's score is not today's.

    :param replay: Plays a row's replies in a game, and gives its row, or None if it does not open or end there.
    """
    strays, taken = [], {row["game_digest"] for row in rows}
    for row in rows:
        if row["game_digest"] is None:
            is_in_pool = row["game"] in games
            for game in sorted(games, key=lambda game: abs(game - row["game"])):
                again = replay(game, row)
                if again and again["game_digest"] not in taken and all(again[key] == row[key] for key in _SCORES):
                    row |= {key: again[key] for key in again.keys() - row.keys() | {"game", "game_digest"}}
                    taken.add(row["game_digest"])
                    break
            else:
                strays += [row] * is_in_pool
    return strays


_SCORES = ("is_success", "steps", "return")
