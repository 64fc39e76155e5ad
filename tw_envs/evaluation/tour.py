"""Takes an agent through each game of a pool once."""

import inspect
import random
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from copy import deepcopy
from functools import cached_property
from typing import Any, Protocol

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from ..common.checks import UsageError, refusal, whole_number
from ..core.base_env import AnyEnv, Info, TextGameEnv
from ..core.pool_sizes import MOST_GAMES
from ..core.spaces import vocabulary_of
from ..registry import Wrappers, game_info, wrapped_env_maker
from ..vector.choosing import batch_of

EPISODES_WITHOUT_POOL = 100


class Agent(Protocol):
    """Anything with SB3's `predict(observation, state, episode_start, deterministic)`."""

    @property
    def predict(self) -> Callable[..., tuple[Any, Any]]: ...


class Pool:
    """The games to play, and how to make their env. A game with no argument `games` plays its first ones.

    `split` tells which games these really are: "train" where the game holds none out for the split that was asked for.
    """

    def __init__(self, env_id: str, split: str, wrappers: Wrappers | None, arguments: Info) -> None:
        arguments, self._first, info = dict(arguments), None, game_info(env_id, **arguments)
        if "games" not in info.parameters:
            self._first = arguments.pop("games", None)
        self.make_env = wrapped_env_maker(env_id, wrappers, split=split, **arguments)
        self.example = self.make_env()
        self.split: str = getattr(self.example.unwrapped, "split", split) if info.splits else "train"

    @cached_property
    def games(self) -> Sequence[int]:
        game, first = self.example.unwrapped, self._first
        if isinstance(game, TextGameEnv) and first is None:
            return game.every_game()
        most = min(game.games, MOST_GAMES) if isinstance(game, TextGameEnv) else MOST_GAMES
        return range(whole_number("games", EPISODES_WITHOUT_POOL if first is None else first, 1, most))

    def options(self, game: int) -> Info | None:
        """An env that only borrows our spaces has no pool, and its seed alone picks the game."""
        return {"game": game} if isinstance(self.example.unwrapped, TextGameEnv) else None


class Tour(ExitStack):
    """Plays several games at a time, carrying the agent's state."""

    def __init__(self, agent: Agent, pool: Pool, n_envs: int, seed: int) -> None:
        super().__init__()
        with closing(pool.example):
            _check_fit(agent, pool.example)
        self._agent, self._pool, self._waiting = agent, pool, iter(pool.games)
        self._seed = whole_number("seed", seed, 0, 2**32 - 1)
        self._takes_masks = "action_masks" in inspect.signature(agent.predict).parameters
        self._state = None
        size = min(whole_number("n_envs", n_envs, 1), len(pool.games))
        self.batch = self.enter_context(closing(batch_of(pool.make_env, size, games_recur=False)))
        self.idle, self._starts = np.zeros(size, np.bool_), np.ones(size, np.bool_)
        self.games, self._steps, self._returns = [0] * size, np.zeros(size, np.int64), np.zeros(size)
        self.enter_context(seeded(agent, self._seed))

    def start_games(self) -> bool:
        """Give each free env the next game. False once all are played."""
        for index in np.flatnonzero(self._starts).tolist():
            game = next(self._waiting, None)
            self.idle[index] = game is None
            if game is not None:
                self.batch.start([index], self._pool.options(game), [seed_of_game(self._seed, game)])
                self.games[index], self._steps[index], self._returns[index] = game, 0, 0
        return not self.idle.all()

    def ask(self, deterministic: bool) -> NDArray[Any]:
        observations, masks = self.batch.observe(), {}
        if self._takes_masks and self.batch.informs_each_step:
            masks["action_masks"] = np.array([env.get_wrapper_attr("action_masks")() for env in self.batch.envs])
        elif self._takes_masks:
            masks["action_masks"] = observations["action_mask"].astype(np.bool_)
        actions, self._state = self._agent.predict(
            observations, state=self._state, episode_start=self._starts, deterministic=deterministic, **masks
        )
        return np.array(actions)

    def step(self, actions: NDArray[Any]) -> list[Info]:
        """Returns a row for each game that has ended."""
        rewards, terminated, truncated = self.batch.step(actions, self.idle)
        self._starts = terminated | truncated
        self._steps += 1
        self._returns += rewards
        ended = np.flatnonzero(self._starts).tolist()
        return [
            {"is_success": False, **info}
            | {"game": self.games[index], "steps": int(self._steps[index]), "return": float(self._returns[index])}
            for index, info in zip(ended, self.batch.last_infos(ended), strict=True)
        ]


def seed_of_game(seed: int, game: int) -> int:
    """Each game has its own, so that what it draws does not depend on `n_envs`."""
    return seed << 48 | game


def _check_fit(agent: Agent, env: AnyEnv) -> None:
    if not callable(getattr(agent, "predict", None)):
        raise refusal("agent", agent, "give a model with SB3's predict, such as tw_agents.load returns")
    reads, written_in = getattr(agent, "observation_space", None), vocabulary_of(env.unwrapped.observation_space)
    if (learned := vocabulary_of(reads)) not in (None, written_in):
        raise UsageError(
            f"The agent reads {learned}, but this game is written in {written_in}: "
            "evaluate it on the id that it was trained on."
        )
    advice = "give the id and the wrappers that it was trained with"
    acts = getattr(agent, "action_space", None)
    if isinstance(acts, gym.Space) and acts != env.action_space:
        raise UsageError(f"The agent acts in {acts}, but this game takes {env.action_space}: {advice}.")
    if isinstance(reads, gym.Space) and not (wanted := _axes(reads)).items() <= _axes(env.observation_space).items():
        raise UsageError(
            f"The agent reads parts with these numbers of axes: {wanted}. "
            f"This game shows {_axes(env.observation_space)}: {advice}."
        )


def _axes(space: gym.Space[Any]) -> dict[str, int]:
    parts = space.spaces if isinstance(space, gym.spaces.Dict) else {"observation": space}
    return {name: len(part.shape or ()) for name, part in parts.items()}


@contextmanager
def seeded(agent: object, seed: int) -> Iterator[None]:
    """Seed the generators that agents draw from, and put them back afterwards so that training is unmoved."""
    with ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())
        restore.callback(np.random.set_state, np.random.get_state())
        random.seed(seed)
        np.random.seed(seed)
        if isinstance(space := getattr(agent, "action_space", None), gym.Space):  # stock DQN explores with it
            restore.callback(setattr, space, "_np_random", deepcopy(space._np_random))
            space.seed(seed)
        if torch := sys.modules.get("torch"):
            # `torch.manual_seed` and `fork_rng` would wake every GPU, even for a model on the CPU.
            restore.callback(torch.set_rng_state, torch.get_rng_state())
            torch.default_generator.manual_seed(seed)
            if torch.cuda.is_initialized():
                restore.callback(torch.cuda.set_rng_state_all, torch.cuda.get_rng_state_all())
                torch.cuda.manual_seed_all(seed)
            if str(getattr(agent, "device", "")).startswith("mps"):
                restore.callback(torch.mps.set_rng_state, torch.mps.get_rng_state())
                torch.mps.manual_seed(seed)
        yield
