"""Which games a task trains and tests on, so that like is compared with like; and how to say so."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache

import tw_envs

from ..runs.games import in_words
from ..runs.settings import Component, Table
from .jobs import Record, Terms

# Like the arguments for its reward, these change how a game is played, and not what it takes to win it.
_SAME_GAMES = ("play", "imitation", "checkpoint", "backend", "vocabulary", "render_mode")


@cache
def defaults_of(env_id: str) -> Table:
    """Those of built-in games alone: a report must not import the module that a stranger's results name."""
    return tw_envs.default_arguments(env_id) if env_id in tw_envs.GAMES else {}


@cache
def reward_arguments_of(env_id: str) -> tuple[str, ...]:
    return tuple(tw_envs.game_info(env_id).reward_arguments) if env_id in tw_envs.GAMES else ()


def game_arguments(settings: Record) -> Table:
    """Those of the training game, from a run's settings or a task's terms."""
    return dict(defaults_of(settings["env"]) | settings["env_arguments"])


def games_of(env_id: str, evaluation: Table) -> Table:
    """All that decides which games a set holds."""
    arguments = {"env": env_id, **defaults_of(env_id), "split": "test", **evaluation}
    return {key: value for key, value in arguments.items() if key not in _SAME_GAMES + reward_arguments_of(env_id)}


def games_and_play_of(env_id: str, evaluation: Table) -> Table:
    """A set's games, and how they are played."""
    return games_of(env_id, evaluation) | {key: evaluation.get(key) for key in ("play", "imitation", "checkpoint")}


def differing_terms(one: Terms, other: Terms) -> list[str]:
    """A default counts the same whether or not it is spelt out."""

    def spelt_out(terms: Terms) -> Table:
        training = {key: value for key, value in game_arguments(terms).items() if key not in _SAME_GAMES}
        tests = {name: games_and_play_of(terms["env"], each) for name, each in terms["evaluations"].items()}
        return terms | {"env_arguments": training, "evaluations": tests}

    one, other = spelt_out(one), spelt_out(other)
    return [name for name in one if one[name] != other[name]]


def components_in_words(listed: list[Component]) -> str:
    def one_in_words(component: Component) -> str:
        arguments = ", ".join(f"{name}={value}" for name, value in component.items() if name != "class")
        return str(component.get("class")) + f"({arguments})" * bool(arguments)

    return " ".join(map(one_in_words, listed))


def arguments_in_words(arguments: Table) -> str:
    return " ".join(
        f"{key}={components_in_words(value or []) or 'none' if key == 'wrappers' else value}"
        for key, value in arguments.items()
    )


def sizes_in_words(scores: Iterable[Record]) -> str:
    """As in "10 or 100 test games of at most 50 steps"."""
    counts: defaultdict[tuple[str, int | None], set[int]] = defaultdict(set)
    for each in scores:
        counts[each["split"], each["max_steps"]] |= {each["games"]} if "games" in each else set()
    return ", or ".join(
        in_words(" or ".join(", ".join(f"{count:,}" for count in sorted(sizes)).rsplit(", ", 1)) or "the", split)
        + (f" of at most {limit} steps" if limit else "")
        for (split, limit), sizes in counts.items()
    )
