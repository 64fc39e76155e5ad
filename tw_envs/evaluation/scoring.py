"""Plays each game of a split once, with any agent that has SB3's `predict`."""

import inspect
import random
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any

import numpy as np
from tqdm import tqdm

from ..common.checks import whole_number
from ..core.base_env import TextGameEnv
from ..registry import default_arguments, env_maker, world_maker
from ..text.vocabulary import Vocabulary
from ..vector.batch import Batch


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
    if deterministic is None:
        deterministic = bool(getattr(agent, "deterministic", False))
    make_env, rows = env_maker(id, split=split, **arguments_for(agent, id, arguments)), []
    with (
        _Tour(agent, make_env, n_envs, seed) as tour,
        tqdm(total=tour.games, leave=False, disable=not progress_bar) as bar,
    ):
        while tour.start_games():
            for env in tour.step(tour.ask(deterministic)):
                rows.append({**env.last_info(), "steps": env.steps, "deterministic": deterministic})
                bar.update()
    return sorted(rows, key=lambda row: row["game"])


def imitation_scores(
    agent: Any, id: str, *, split: str = "test", n_envs: int = 16, seed: int = 0, **arguments: Any
) -> dict[str, float]:
    """Feeds the oracle's own history through `predict`, and compares the agent's likeliest command at each step.

    `accuracy` wants the oracle's exact command; `action_precision` ignores colours, materials and modifiers.
    """
    matches = []
    with _Tour(agent, world_maker(id, split=split, **arguments), n_envs, seed) as tour:
        vocabulary = tour.batch.envs[0].vocabulary
        groups = (vocabulary.groups.get(name, ()) for name in ("colour", "material", "modifier"))
        ignored = {vocabulary.words[token] for group in groups for token in group}
        while tour.start_games():
            actions = np.array(tour.ask(deterministic=True))
            for index in np.flatnonzero(~tour.idle):
                env: Any = tour.batch.envs[index]
                said = env.command_from(actions[index]).split()
                actions[index] = env.oracle_action()
                right = env.command_from(actions[index]).split()
                bare_said, bare_right = ([word for word in words if word not in ignored] for words in (said, right))
                matches.append((said == right, bare_said == bare_right))
            tour.step(actions)
    accuracy, precision = np.mean(matches, 0).tolist()
    return {"accuracy": accuracy, "action_precision": precision}


class _Tour(ExitStack):
    """Takes an agent through each game of a pool once, several at a time, carrying its state."""

    def __init__(self, agent: Any, make_env: Callable[[], TextGameEnv], n_envs: int, seed: int) -> None:
        super().__init__()
        example = make_env()
        _check_vocabulary(agent, example)
        games = example.every_game()
        self.games, self._waiting = len(games), iter(games)
        self._agent, self._seed = agent, whole_number("seed", seed, 0, 2**32 - 1)
        self._takes_masks = "action_masks" in inspect.signature(agent.predict).parameters
        self._state = None
        self.batch = self.enter_context(closing(Batch(make_env, min(whole_number("n_envs", n_envs, 1), self.games))))
        self.idle, self._starts = np.zeros(self.batch.size, np.bool_), np.ones(self.batch.size, np.bool_)
        self.enter_context(_seeded(seed))

    def start_games(self) -> bool:
        """Give each free env the next game. False once all are played."""
        for index in np.flatnonzero(self._starts):
            game = next(self._waiting, None)
            self.idle[index] = game is None
            if game is not None:  # a seed for each game, so that its question does not depend on `n_envs`
                self.batch.envs[index].reset(seed=self._seed << 48 | game, options={"game": game})
        return not self.idle.all()

    def ask(self, deterministic: bool) -> Any:
        observations = self.batch.observe()
        masks = {"action_masks": observations["action_mask"].astype(np.bool_)} if self._takes_masks else {}
        actions, self._state = self._agent.predict(
            observations, state=self._state, episode_start=self._starts, deterministic=deterministic, **masks
        )
        return actions

    def step(self, actions: Any) -> list[TextGameEnv]:
        """Returns the envs whose game has ended."""
        _, terminated, truncated = self.batch.step(actions, self.idle)
        self._starts = terminated | truncated
        return [self.batch.envs[index] for index in np.flatnonzero(self._starts)]


def arguments_for(agent: Any, env_id: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """Users' own games are read in the vocabulary that the agent learned, unless another is given."""
    return (
        {"vocabulary": _vocabulary_of(agent), **arguments} if "vocabulary" in default_arguments(env_id) else arguments
    )


def _vocabulary_of(agent: Any) -> Vocabulary | None:
    spaces = getattr(getattr(agent, "observation_space", None), "spaces", {})
    return getattr(spaces.get("text"), "vocabulary", None)


def _check_vocabulary(agent: Any, env: TextGameEnv) -> None:
    if (learned := _vocabulary_of(agent)) not in (None, env.vocabulary):
        raise ValueError(
            f"The agent reads {learned}, but this game is written in {env.vocabulary}: "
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
