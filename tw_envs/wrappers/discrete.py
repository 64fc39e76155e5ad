"""One `Discrete` space of whole commands for a game of words."""

import math
from itertools import product
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from ..common.checks import UsageError
from ..core.base_env import ActionLike, AnyEnv, Info, Observation, game_in
from ..core.spaces import ActionSpace

MOST_COMMANDS = 4_096


class DiscreteActions(gym.Wrapper[Any, ActionLike, Any, ActionLike], gym.utils.RecordConstructorArgs):
    """Gives a game of words one `Discrete` space of whole commands, so that stock DQN and QRDQN can play it.

    The `action_mask` then offers each command whose words are all on offer. A game of choices keeps its actions.

    :param env: A game whose words make at most 4,096 commands.
    """

    def __init__(self, env: AnyEnv) -> None:
        gym.utils.RecordConstructorArgs.__init__(self)
        gym.Wrapper.__init__(self, env)
        self._game, space = game_in(env), env.action_space
        if not isinstance(space, ActionSpace):
            raise UsageError(f"DiscreteActions needs the game's own actions, not {space}: make it the first wrapper.")
        # A slot that the verb does not read keeps its first word.
        sizes = [[1, *np.where(reads, space.sizes, 1).tolist()[1:]] for reads in space.reads]
        if (count := sum(map(math.prod, sizes))) > MOST_COMMANDS and space.shape:
            raise UsageError(
                f"This game's words make {count:,} commands, and DiscreteActions takes at most {MOST_COMMANDS:,}: "
                "use a learner that picks a word for each slot, such as tw_agents.WordDQN."
            )
        rows = [(verb, *rest) for verb, each in enumerate(sizes) for rest in product(*map(range, each[1:]))]
        self._space, self._index_of = space, {row: index for index, row in enumerate(rows)}
        self._actions = np.array(rows).reshape(count, *(space.shape or ()))
        self._columns = np.array(rows) + [columns.start for columns in space.columns]
        self._unread = ~space.reads[np.array(rows)[:, 0]]
        self._count = count
        if space.shape:
            self.action_space = gym.spaces.Discrete(count)
        parts = env.observation_space.spaces if isinstance(env.observation_space, gym.spaces.Dict) else {}
        self._shows_mask = parts.get("action_mask") == self._game.observation_space["action_mask"]
        if self._shows_mask:
            self.observation_space = gym.spaces.Dict({**parts, "action_mask": gym.spaces.MultiBinary(count)})

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Observation, Info]:
        observation, info = self.env.reset(seed=seed, options=options)
        return self._observation(observation), info

    def step(self, action: ActionLike) -> tuple[Observation, Any, bool, bool, Info]:
        observation, reward, terminated, truncated, info = self.env.step(self.action(action))
        return self._observation(observation), reward, terminated, truncated, info

    def action(self, action: ActionLike) -> NDArray[np.int64]:
        """The game's own action for the command with the number `action`."""
        index = np.asarray(action)
        if index.dtype.kind not in "iu" or index.shape or not 0 <= index.item() < self._count:
            raise UsageError(
                f"The action {action!r} is outside the action space: give a whole number from 0 to {self._count - 1}."
            )
        return np.array(self._actions[index])

    def reverse_action(self, action: ActionLike) -> np.int64:
        """The number of the command that the game's own `action` spells."""
        indices = self._space.indices(action)
        return np.int64(self._index_of[tuple((indices * self._space.reads[indices[0]]).tolist())])

    def action_masks(self) -> NDArray[np.bool_]:
        """The commands on offer, as MaskablePPO wants them."""
        return self._offered(self.env.get_wrapper_attr("action_masks")())

    def action_from(self, command: str) -> np.int64:
        """The number of a `command` such as "go north"."""
        return self.reverse_action(self._game.action_from(command))

    def command_from(self, action: ActionLike) -> str:
        """The command with the number `action`."""
        return self._game.command_from(self.action(action))

    def oracle_action(self) -> np.int64:
        """The number of the oracle's next command."""
        return self.reverse_action(self._game.oracle_action())

    def _offered(self, mask: NDArray[Any]) -> NDArray[np.bool_]:
        return np.asarray(np.logical_or(mask[self._columns], self._unread).all(1))

    def _observation(self, observation: Observation) -> Observation:
        if not self._shows_mask:
            return observation
        return {**observation, "action_mask": self._offered(observation["action_mask"]).view(np.int8)}
