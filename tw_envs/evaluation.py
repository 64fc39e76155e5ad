"""Plays each game of a split once, with any agent that has SB3's `predict`."""

import inspect
import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import islice
from typing import Any

import numpy as np
from tqdm import tqdm

from .base_env import TextGameEnv
from .batch import Batch
from .checks import whole_number
from .registry import env_maker


def evaluate(
    agent: Any,
    id: str,
    *,
    split: str = "test",
    n_envs: int = 16,
    seed: int = 0,
    deterministic: bool | None = None,
    progress_bar: bool = False,
    **arguments: Any,
) -> list[dict[str, Any]]:
    """A row for each game, in order: `game`, `is_success`, `steps`, `deterministic`, and the game's own scores.

    `deterministic=None` plays as `agent.deterministic` says, and samples if the agent has no such attribute.
    `arguments` go to the env, where `games` shrinks the evaluated split.
    """
    make_env = env_maker(id, split=split, **arguments)
    example = make_env()
    _check_vocabulary(agent, example, id)
    if deterministic is None:
        deterministic = bool(getattr(agent, "deterministic", False))
    batch = Batch(make_env, min(whole_number("n_envs", n_envs, 1), example.games))
    with closing(batch), _seeded(whole_number("seed", seed, 0, 2**32 - 1)):
        rows = _play(agent, batch, seed, deterministic)
        shown = tqdm(rows, total=example.games, unit="game", leave=False, disable=not progress_bar)
        return sorted(shown, key=lambda row: row["game"])


def _play(agent: Any, batch: Batch, seed: int, deterministic: bool) -> Iterator[dict[str, Any]]:
    takes_masks = "action_masks" in inspect.signature(agent.predict).parameters
    waiting = iter(batch.envs[0].every_game())
    state, idle = None, np.zeros(batch.size, np.bool_)
    starts = ~idle
    while True:
        for index in np.flatnonzero(starts):
            idle[index] = True
            for game in islice(waiting, 1):
                # A seed for each game, so that its question does not depend on `n_envs`.
                batch.envs[index].reset(seed=seed << 48 | game, options={"game": game})
                idle[index] = False
        if idle.all():
            return
        observations = batch.observe()
        masks = {"action_masks": observations["action_mask"].astype(np.bool_)} if takes_masks else {}
        actions, state = agent.predict(
            observations, state=state, episode_start=starts, deterministic=deterministic, **masks
        )
        _, terminated, truncated = batch.step(actions, idle)
        starts = terminated | truncated
        for index in np.flatnonzero(starts):
            env = batch.envs[index]
            yield {**env.last_info(), "steps": env.steps, "deterministic": deterministic}


def _check_vocabulary(agent: Any, env: TextGameEnv, env_id: str) -> None:
    spaces = getattr(getattr(agent, "observation_space", None), "spaces", {})
    learned = getattr(spaces.get("text"), "vocabulary", env.vocabulary)
    if learned != env.vocabulary:
        raise ValueError(
            f"The agent reads {learned}, but {env_id} is written in {env.vocabulary}: "
            "evaluate it on the id that it was trained on."
        )


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """Seed the generators that agents draw from, and put them back afterwards so that training is unmoved."""
    with ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())
        restore.callback(np.random.set_state, np.random.get_state())
        random.seed(seed)
        np.random.seed(seed)
        if torch := sys.modules.get("torch"):
            restore.enter_context(torch.random.fork_rng(range(torch.cuda.device_count())))
            torch.manual_seed(seed)
        yield
