"""Plays the same actions on both engines, and reports where they part."""

from collections.abc import Sequence
from contextlib import closing

import numpy as np

from ..common.checks import UsageError
from ..core.base_env import Action, TextGameEnv
from ..core.choice_env import ChoiceEnv
from ..core.random_play import random_action
from ..registry import env_maker, game_info


def first_disagreement(
    env_id: str, game: int, oracle_share: float, seed: int = 0, opening: Sequence[str] = (), **arguments: object
) -> str | None:
    """Play one game, following the oracle on that share of the steps and acting at random on the rest.

    The commands of `opening` come first, as far as they are on offer.
    """
    if not game_info(env_id, **arguments).second_engine:
        raise UsageError(f"{env_id} has one engine only: this needs a game with an argument `backend`.")
    generator, script = np.random.default_rng([seed, game]), iter(opening)
    with (
        closing(env_maker(env_id, backend="native", **arguments)()) as native,
        closing(env_maker(env_id, backend="textworld", **arguments)()) as real,
    ):
        ours: tuple[object, ...] = native.reset(seed=seed, options={"game": game})[1:]
        theirs: tuple[object, ...] = real.reset(seed=seed, options={"game": game})[1:]
        while _view(native) == _view(real) and ours == theirs:
            if not native.playing:
                return None
            if command := next((each for each in script if each in native.words_on_offer()["command"]), None):
                action = native.action_from(command)
            elif generator.random() < oracle_share and native.has_oracle:
                action = native.oracle_action()
            else:
                action = _random_action(native, generator)
            ours, theirs = native.step(action)[1:], real.step(action)[1:]
        return f"{env_id} {arguments}, game {game}, {native.sections()[1]!r} at step {native.steps}:\n" + "\n".join(
            f"  native:    {one!r}\n  textworld: {other!r}"
            for one, other in zip((*_view(native), ours), (*_view(real), theirs), strict=True)
            if one != other
        )


def _random_action(env: TextGameEnv, generator: np.random.Generator) -> Action:
    """Among whole commands the verb is drawn first, or the many ways to put a thing down would crowd out the rest."""
    if not (isinstance(env, ChoiceEnv) and env.commands):
        return random_action(env, generator)
    verbs = [command.split()[0] for command in env.commands]
    verb = generator.choice(sorted(set(verbs)))
    return np.int64(generator.choice([index for index, each in enumerate(verbs) if each == verb]))


def _view(env: TextGameEnv) -> tuple[object, ...]:
    return *env.sections(), env.mask, env.words_on_offer(), *env.engine_state()
