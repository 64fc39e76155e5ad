"""What a run asks of its game, whichever game that is. Nothing here needs torch."""

from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Any

import gymnasium as gym

import tw_envs
from tw_envs import UsageError

from ..evaluation.scoring import SCORING_OPTIONS, check_set, game_of_set
from .components import factory, require_trust
from .settings import Component, Settings, Table, components

DISCRETE_ACTIONS = "tw_envs.wrappers:DiscreteActions"
_HELD_OUT_FILES = ("valid_files", "test_files")
_SPLIT_WORDS = {"train": "training", "valid": "validation", "test": "test"}

Wrapper = Callable[[gym.Env[Any, Any]], gym.Env[Any, Any]]


def check_trust(settings: Settings, trusted: bool) -> None:
    if ":" in settings.env.removeprefix("tw_envs:"):
        require_trust(settings.env, trusted, "game")


def check_games(settings: Settings) -> None:
    """Make the training game and each validation set once, so that a bad argument is refused at once."""
    tw_envs.env_maker(settings.env, **settings.env_arguments)().close()
    for arguments in settings.validation_sets().values():
        for name in SCORING_OPTIONS & arguments.keys() - {"wrappers"}:
            raise UsageError(f"{name} is no argument of the game, and validation takes only those and wrappers.")
        try:
            check_stored_set(settings.env, {"split": "valid", **arguments})
        except UsageError as error:
            raise UsageError(f"In the setting `validation`, {error}") from error


def check_stored_set(env_id: str, arguments: Table) -> None:
    """One whose wrappers are still names."""
    components("wrappers", arguments.get("wrappers"))
    check_set(env_id, arguments)


def training_arguments(settings: Settings, learned: Table, trusted: bool) -> Table:
    check_trust(settings, trusted)
    taken = tw_envs.game_info(settings.env, **settings.env_arguments).parameters
    return settings.env_arguments | {name: value for name, value in learned.items() if name in taken}


def has_oracle(env_id: str, arguments: Table) -> bool:
    """A game may have one for some of its arguments only."""
    with closing(game_of_set(env_id, arguments)) as env:
        return bool(getattr(env, "has_oracle", False))


def with_changes(arguments: Table, changes: Table) -> Table:
    """Whoever names files means those, and not the ones that the run held out."""
    return {
        key: value for key, value in arguments.items() if key not in _HELD_OUT_FILES or "files" not in changes
    } | changes


def wrapper_factories(wrappers: Sequence[Component], trusted: bool) -> list[Wrapper]:
    return [factory("wrappers", each, trusted, gym.Wrapper, supplied=1) for each in wrappers]


def wrapped(env: gym.Env[Any, Any], wrappers: Sequence[Wrapper]) -> gym.Env[Any, Any]:
    for wrapper in wrappers:
        env = wrapper(env)
    return env


def wrappers_that_change_spaces(settings: Settings) -> list[Component]:
    """A model cannot play without these, so they stay on when it is scored."""
    if not settings.wrappers:
        return []
    env: gym.Env[Any, Any] = tw_envs.env_maker(settings.env, **settings.env_arguments)()
    changing = []
    for component, wrapper in zip(settings.wrappers, wrapper_factories(settings.wrappers, True), strict=True):
        inner, env = env, wrapper(env)
        if (env.observation_space, env.action_space) != (inner.observation_space, inner.action_space):
            changing.append(component)
    env.close()
    return changing


def scoring_arguments(arguments: Table, needed: Sequence[Component], trusted: bool = True) -> Table:
    """A set's arguments as `tw_envs.evaluate` takes them: its own wrappers, then those that the model needs."""
    own = components("wrappers", arguments.get("wrappers"))
    named = {each["class"] for each in own}
    wrappers = wrapper_factories([*own, *(each for each in needed if each["class"] not in named)], trusted)
    others = {key: value for key, value in arguments.items() if key != "wrappers"}
    return others | ({"wrappers": wrappers} if wrappers else {})


def facts_of_set(settings: Settings, arguments: Table) -> Table:
    """Which games a set really plays, as `split`, and its step limit. A game may not hold out what was asked for."""
    with closing(game_of_set(settings.env, arguments)) as env:
        has_splits = tw_envs.game_info(settings.env, **arguments).splits
        played = getattr(env, "split", arguments.get("split", "test")) if has_splits else "train"
        return {"split": split_played(settings, arguments, str(played)), "max_steps": getattr(env, "step_limit", None)}


def split_played(settings: Settings, arguments: Table, played: str) -> str:
    """`train`, `valid`, `test`, or `given` for files of which the run knows nothing."""
    files = arguments.get("files")
    if played != "train" or files == settings.env_arguments.get("files"):
        return "train" if played == settings.env_arguments.get("split") else played
    return "valid" if files == settings.validation.get("files") else "given"


def in_words(count: int | str, split: str) -> str:
    """As in "100 test games"."""
    return f"{count} {_SPLIT_WORDS.get(split, split)} game{'s' * (str(count) != '1')}"
