"""Plays ALFWorld side by side with its reference engine, which the user installs."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from ..common.extras import MissingModuleError
from .env import ALFWorldEnv

_ORACLE_SHARE, _NONSENSE_SHARE = 0.15, 0.1
_NONSENSE = ("", "help", "take apple 1 from moon 1", "go north", "LOOK", "go to  desk 1")


class Episode(NamedTuple):
    """The times are the reference's, in CPU seconds."""

    game: int
    commands: list[str]
    disagreement: str | None
    load_seconds: float
    reset_seconds: float
    step_seconds: float


def open_reference(path: Path) -> Any:
    """The game as ALFWorld's own code starts it."""
    try:
        import fast_downward  # type: ignore[import-not-found]  # noqa: F401
        from alfworld.agents.environment.alfred_tw_env import AlfredDemangler  # type: ignore[import-not-found]
    except ModuleNotFoundError as error:
        raise MissingModuleError(f"This needs ALFWorld's own engine ({error}): run `pip install alfworld`.") from error
    import textworld

    infos = textworld.EnvInfos(won=True, admissible_commands=True)
    return textworld.start(str(path), infos, wrappers=[AlfredDemangler()])


def compared_episodes(
    env: ALFWorldEnv, steps: int, seed: int, open_game: Callable[[Path], Any] = open_reference
) -> Iterator[Episode]:
    """Episodes of `steps` steps in all, on the env's games in turn: a mix of random play, the oracle and nonsense."""
    dice, game = Random(seed), 0
    while steps:
        episode = _compare(env, game % env.games, steps, dice, open_game)
        yield episode
        if episode.disagreement:
            return
        steps, game = steps - len(episode.commands), game + 1


def _compare(env: ALFWorldEnv, game: int, steps: int, dice: Random, open_game: Callable[[Path], Any]) -> Episode:
    env.reset(options={"game": game})
    began = time.process_time()
    reference = open_game(env.files[game])
    loaded = time.process_time()
    theirs = reference.reset()
    reset_seconds, step_seconds = time.process_time() - loaded, 0.0
    commands: list[str] = []
    while not (difference := _difference(env, theirs)) and env.playing and len(commands) < steps:
        commands.append(command := _mixed_command(env, dice))
        env.step(env.commands.index(command) if command in env.commands else env.idle_action())
        before = time.process_time()
        theirs = reference.step(command)[0]
        step_seconds += time.process_time() - before
    reference.close()
    disagreement = difference and f"{env.files[game]} after {commands}: {difference}"
    return Episode(game, commands, disagreement, loaded - began, reset_seconds, step_seconds)


def _difference(env: ALFWorldEnv, theirs: Any) -> str | None:
    ours = {"feedback": env.state.feedback, "admissible_commands": env.commands, "won": env.state.won}
    differing = (key for key in ours if ours[key] != theirs[key])
    return next((f"our {key} is {ours[key]!r}, and the reference's {theirs[key]!r}" for key in differing), None)


def _mixed_command(env: ALFWorldEnv, dice: Random) -> str:
    """A random command's verb is drawn first, or most would be `go to`."""
    draw = dice.random()
    if draw < _ORACLE_SHARE:
        return env.command_from(env.ceiling_action())
    if draw < _ORACLE_SHARE + _NONSENSE_SHARE:
        return dice.choice(_NONSENSE)
    verb = dice.choice(sorted({command.split()[0] for command in env.commands}))
    return dice.choice([command for command in env.commands if command.split()[0] == verb])
