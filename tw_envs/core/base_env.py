"""What every game's environment shares: a pool of games, episodes, observations and text rendering."""

import sys
from abc import ABC, abstractmethod
from codecs import utf_16_le_encode
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, wraps
from itertools import compress, repeat
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec
from numpy.typing import ArrayLike, NDArray

from ..common.checks import UsageError, one_of, plain, refusal, whole_number
from ..text.vocabulary import Packed, Vocabulary
from .arguments import Arguments, attributes_that_follow, game_parameters
from .commands import command_words
from .demonstrations import Demonstrations
from .game_state import GameState, check_origin, restore_attributes, save_attributes
from .pool_cache import PoolCache
from .pool_sizes import MOST_GAMES, UNLIMITED
from .spaces import ActionSpace, ChoiceSpace, TextSpace, WordSpace

SEPARATOR = chr(Vocabulary.separator_id)

Observation = dict[str, NDArray[Any]]
Info = dict[str, Any]
Action = NDArray[np.int64] | np.int64  # a word for each slot, or the index of a choice
ActionLike = ArrayLike
AnyEnv = gym.Env[Any, Any]


def token_array(padded: Packed) -> NDArray[np.int16]:
    return np.frombuffer(bytearray(utf_16_le_encode(padded)[0]), np.int16)


# Observations recur, and copying an array is several times faster than building one.
@lru_cache(maxsize=256)
def padded_array(text: Packed, length: int) -> NDArray[np.int16]:
    if len(text) > length:
        raise UsageError(f"A text of {len(text)} tokens does not fit into {length}: raise the game's `lengths`.")
    return token_array(text.ljust(length, "\0"))


def padded_rows(texts: Sequence[Packed], length: int) -> NDArray[np.int16]:
    longest = max(map(len, texts))
    if longest > length:
        padded_array(max(texts, key=len), length)  # raises, naming both lengths
    rows = np.zeros((len(texts), length), np.int16)
    tokens = token_array("".join(map(str.ljust, texts, repeat(longest), repeat("\0"))))
    rows[:, :longest] = tokens.reshape(len(texts), longest)
    return rows


@lru_cache(maxsize=256)
def _mask_array(mask: bytes) -> NDArray[np.int8]:
    return np.frombuffer(mask, np.int8)


def is_built_in(definition: object) -> bool:
    """Whether a class or a function is this package's own."""
    return getattr(definition, "__module__", "").startswith("tw_envs.")


def _keeping_arguments(constructor: Callable[..., None]) -> Callable[..., None]:
    @wraps(constructor)
    def construct(env: "TextGameEnv", *positional: object, **named: object) -> None:
        constructor(env, *positional, **named)
        env._keep_arguments(Arguments(type(env), positional, named))  # the outermost constructor has the last word

    return construct


@lru_cache(maxsize=256)
def _settings_of(game: type) -> tuple[str, ...]:
    """The arguments that `game` shares with its built-in bases, less those whose names also serve for play."""
    ours = {name for base in game.__mro__ if is_built_in(base) for name in game_parameters(base)}
    return tuple(sorted(ours & game_parameters(game).keys() - {"vocabulary", "commands", "candidates"}))


class TextGameEnv(gym.Env[Observation, ActionLike], ABC):
    """The base of every game. A subclass sets `lengths`, and keeps `text`, `goal` and `mask` up to date.

    A game declares what it can do by having it: an argument `split`, `backend` or `vocabulary`, a method
    `oracle_action` or `fast_batch`, or `keeps_score = True`. `tw_envs.game_info` lists the result.

    :param vocabulary: All the words that the game can show.
    :param action_space: A `WordSpace` or a `ChoiceSpace`.
    :param games: The size of the pool, or `UNLIMITED`.
    :param max_steps: The step at which an episode is truncated.
    :param render_mode: One of `metadata["render_modes"]`, or None.
    """

    metadata: dict[str, Any] = {"render_modes": ["ansi", "human", "rgb_array"], "render_fps": 2}  # noqa: RUF012
    observation_space: Any  # a Dict
    action_space: ActionSpace
    lengths: dict[str, int]  # of each part of the observation that is made of tokens

    has_oracle = False  # it follows from `oracle_action`; an instance that has to do without may clear it
    keeps_score: ClassVar[bool] = False  # whether the last `info` has `score` and `max_score`
    final_verb: ClassVar[str | None] = None  # a verb that ends the episode at once
    teaching_arguments: ClassVar[tuple[str, ...]] = ()  # those that can give the oracle away, and so spoil free play
    reward_arguments: ClassVar[tuple[str, ...]] = ("bonus",)  # those that change nothing but the reward
    max_episode_steps = sys.maxsize  # Gymnasium's limit, which batches keep here in place of a TimeLimit

    leak_floor: float | None = None  # the success of a player who exploits a known leak and does nothing else

    _arguments: Arguments
    _next_arguments: Arguments | None = None  # from the next reset on
    _restores = 0  # by which a fast batch sees that the episode was replaced
    _masks_itself: ClassVar[bool] = False
    _saves_itself: ClassVar[bool] = False

    # The current observation, not yet padded.
    text: Packed
    goal: Packed
    mask: bytes

    def __init_subclass__(cls, **kwargs: object) -> None:
        super().__init_subclass__(**kwargs)
        if "oracle_action" in vars(cls) and "has_oracle" not in vars(cls):
            cls.has_oracle = True
        if "__init__" in vars(cls):
            cls.__init__ = _keeping_arguments(cls.__init__)  # type: ignore[method-assign]
        cls._masks_itself = cls.action_masks is not TextGameEnv.action_masks
        cls._saves_itself = is_built_in(cls) or "save_play" in vars(cls)  # a parent's knows nothing of what was added

    def __init__(
        self,
        vocabulary: Vocabulary,
        action_space: ActionSpace,
        games: int = UNLIMITED,
        max_steps: int = 50,
        render_mode: str | None = None,
    ) -> None:
        if not {"goal", "text"} <= getattr(self, "lengths", {}).keys():
            raise UsageError(f"{type(self).__name__} needs the most tokens of each part: lengths = {_SOME_LENGTHS}.")
        self.vocabulary = vocabulary
        self.action_space = action_space
        parts: dict[str, gym.Space[Any]] = {key: TextSpace(vocabulary, size) for key, size in self.lengths.items()}
        if isinstance(action_space, ChoiceSpace) and "candidates" in parts:
            parts["candidates"] = TextSpace(vocabulary, self.lengths["candidates"], action_space.command_length)
        self.observation_space = gym.spaces.Dict(
            parts | {"action_mask": gym.spaces.MultiBinary(sum(action_space.sizes))}
        )
        self.games = whole_number("games", games, 1, UNLIMITED)
        self.max_steps = whole_number("max_steps", max_steps, 1)
        self.render_mode = one_of("render_mode", render_mode, [None, *self.metadata["render_modes"]])
        self.metadata = dict(self.metadata)  # wrappers and vector envs write into it
        self.mask = bytes([1] * sum(action_space.sizes))
        self.cache = PoolCache()
        self.game = self.steps = 0
        self.playing = False
        self._arguments = Arguments(type(self), (vocabulary, action_space, games, max_steps, render_mode), {})
        self._settings: tuple[object, ...] | None = None

    @property
    def spec(self) -> EnvSpec | None:
        """Gymnasium's record of how the env was made, with the step limit that its wrappers look for."""
        return getattr(self, "_spec", None)

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        self._spec = spec and replace(spec, max_episode_steps=self.step_limit, kwargs=plain(spec.kwargs))

    @property
    def step_limit(self) -> int:
        """The most steps that an episode can have."""
        return min(self.max_steps, self.max_episode_steps)

    def steps_left(self) -> int:
        return self.step_limit - self.steps

    @abstractmethod
    def open_game(self, game: int) -> None:
        """Begin game number `game` of the pool, and set the first observation."""

    @abstractmethod
    def take_turn(self, action: list[int]) -> tuple[float, bool]:
        """Play `action`, a number for each slot, and set the next observation. Returns the reward and if it is over."""

    @abstractmethod
    def outcome(self) -> Info:
        """`is_success`, and whatever else the last `info` tells. An episode may be cut short at any step."""

    @abstractmethod
    def idle_action(self) -> Action:
        """An action that spends a turn and achieves nothing."""

    def action_from(self, command: str) -> Action:
        """The action for a `command` such as "go north". Raises `UsageError` if there is none."""
        space, words = self.action_space, command_words(command)
        if not isinstance(space, WordSpace):
            raise NotImplementedError("A game of choices subclasses ChoiceEnv.")
        action, reads = [], None
        for place, (slot, entries) in enumerate(space.slots.items()):
            valid = {entry.lower(): entry for entry in entries}
            if reads is not None and not reads[place]:
                action.append(0)
                continue
            size = next((size for size in range(len(words), 0, -1)[-_LONGEST:] if " ".join(words[:size]) in valid), 0)
            typed = " ".join(words[: size or ("" not in valid)])
            action.append(space.index_of(slot, valid.get(typed, typed), command))
            words, reads = words[size:], space.reads[action[0]]
        if words:
            raise UsageError(f"The command {command!r} has no action: give a word for {', '.join(space.slots)}.")
        return np.array(action)

    def command_from(self, action: ActionLike) -> str:
        """The command that an `action` spells."""
        space, indices = self.action_space, self.action_space.indices(action)
        slots = zip(space.slots.values(), indices, space.reads[indices[0]], strict=True)
        return " ".join(words[index] for words, index, is_read in slots if is_read and words[index])

    def oracle_action(self) -> Action:
        """The next action of an expert who knows the world. A game need not have one."""
        raise UsageError(
            f"{self.spec.id if self.spec else type(self).__name__} has no oracle here, and this needs one."
        )

    def oracle_obstacle(self) -> str | None:
        """Why the oracle can no longer succeed, or None if it can."""
        return None

    def ceiling_action(self) -> Action:
        """The next action of the best player who knows only what a player can. By default, the oracle's."""
        return self.oracle_action()

    def demonstrations(self, episodes: int | None = None, seed: int = 0) -> Demonstrations:
        """The oracle's play, as `Demonstrations.record` gives it. The game in play is not disturbed."""
        return Demonstrations.record(self, episodes, seed)

    def require_oracle(self) -> None:
        """Raise `UsageError` unless the game has an oracle."""
        if not self.has_oracle:
            TextGameEnv.oracle_action(self)

    def engine_state(self) -> tuple[object, ...]:
        """What two engines must agree on, besides the observation."""
        return ()

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Observation, Info]:
        """Start a game drawn from the pool with `seed`, or the one that `options={"game": i}` names."""
        self.apply_arguments()
        game = self.requested_game(options)
        super().reset(seed=seed)
        self.start(self.draw_game() if game is None else game)
        if self.render_mode == "human":
            self.render()
        return self._masked_observation() if self._masks_itself else self.observation(), {"game": self.game}

    def step(self, action: ActionLike) -> tuple[Observation, float, bool, bool, Info]:
        """Play `action`. The `info` is empty until the last step."""
        reward, terminated, truncated = self.advance(self.action_space.indices(action))
        if self.render_mode == "human":
            self.render()
        observation = self._masked_observation() if self._masks_itself else self.observation()
        return observation, reward, terminated, truncated, {} if self.playing else self.last_info()

    def get_state(self) -> GameState:
        """The episode as it stands, for `set_state`."""
        if not self.playing:
            self.require_reset()
        play = self.save_play() if self._saves_itself else save_attributes(self)
        return GameState(self._arguments.origin, self.game, self.steps, self.playing, play)

    def set_state(self, state: GameState) -> None:
        """Go on from a `state` that this env gave, or any that was made with the same arguments."""
        if type(state) is not GameState or state.origin is not self._arguments.origin:
            check_origin(state, self._arguments.origin)
        _, self.game, self.steps, self.playing, play = state
        if self._saves_itself:
            self.restore_play(play)
        else:
            restore_attributes(self, play)  # type: ignore[arg-type]
        self._restores += 1

    def save_play(self) -> Any:
        """A copy of all that play changes. By default every attribute is copied, which is right but slow."""
        return save_attributes(self)

    def restore_play(self, saved: Any) -> None:
        """Go on from what `save_play` gave, in any game of the pool, and leave it fit to be restored again."""
        restore_attributes(self, saved)

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        """One of the game's arguments takes effect at the next reset, or is refused now. A vector's `set_attr`."""
        if name not in self._arguments.parameters:
            return super().set_wrapper_attr(name, value, force=force)
        coming = (self._next_arguments or self._arguments).changed({name: value})
        if name in _READ_AT_EACH_STEP and name in vars(self):
            if name == "render_mode":
                one_of(name, value, [None, *self.metadata["render_modes"]])
            setattr(self, name, coming.given[name])
        else:
            attributes_that_follow(self._arguments, coming)  # raises if the game refuses them
        self._next_arguments = coming
        return True

    def get_wrapper_attr(self, name: str) -> Any:
        """Also reads each of the game's arguments, as it will be from the next reset on."""
        coming = self._next_arguments
        is_coming = coming and name in coming.given and coming.given[name] is not self._arguments.given.get(name)
        if (is_coming or not hasattr(self, name)) and name in self._arguments.parameters:
            return (coming or self._arguments).values[name]
        return super().get_wrapper_attr(name)

    def has_wrapper_attr(self, name: str) -> bool:
        return hasattr(self, name) or name in self._arguments.parameters

    def apply_arguments(self) -> bool:
        """Before an episode: follow any arguments that were set since the last one. Tells whether the rules changed."""
        settings, coming = self._current_settings(), self._next_arguments
        if self._settings is not None and settings != self._settings:  # as in `env.level = 4`
            changes = zip(_settings_of(type(self)), settings, self._settings, strict=True)
            coming = (coming or self._arguments).changed({name: now for name, now, then in changes if now != then})
        if coming is None:
            return False
        rules_change = coming.origin != self._arguments.origin
        if rules_change:
            cache = self.cache.after(str(coming.origin))
            vars(self).update(attributes_that_follow(self._arguments, coming), cache=cache)
        self._keep_arguments(coming)
        self.spec = self.spec and replace(self.spec, kwargs=self.spec.kwargs | coming.given)
        return rules_change

    def _keep_arguments(self, arguments: Arguments) -> None:
        self._arguments, self._next_arguments, self._settings = arguments, None, self._current_settings()

    def _current_settings(self) -> tuple[object, ...]:
        return tuple(map(vars(self).get, _settings_of(type(self))))

    def _masked_observation(self) -> Observation:
        """Where a subclass has its own `action_masks`, the observation shows these."""
        observation = self.observation()
        if isinstance(observation, dict) and "action_mask" in observation:
            observation["action_mask"] = np.array(self.action_masks(), np.int8)
        return observation

    def requested_game(self, options: Info | None) -> int | None:
        if not options:
            return None
        if not isinstance(options, dict):
            raise refusal("options", options, "give a dict, as in {'game': 3}")
        for key in options.keys() - {"minari_autoseed"}:  # Minari's collector hands its own option on
            one_of("reset option", key, ["game"])
        return whole_number("game", options["game"], 0, self.games - 1) if "game" in options else None

    def every_game(self) -> Sequence[int]:
        """The games of the pool, for playing each once."""
        if self.games == UNLIMITED:
            raise UsageError("The training pool has no end: say how many games to play, as in games=100.")
        return range(whole_number("games", self.games, 1, MOST_GAMES))

    def draw_game(self) -> int:
        return int(self.np_random.random() * self.games)

    def start(self, game: int) -> None:
        """`reset` without the arrays, for batches."""
        self.game, self.steps, self.playing = game, 0, False
        self.open_game(game)
        self.playing, self._settings = True, self._current_settings()  # a game may change its own settings

    def advance(self, action: list[int]) -> tuple[float, bool, bool]:
        """`step` without the arrays, for batches."""
        if not self.playing:
            raise gym.error.ResetNeeded("No game is in play: call reset() before step().")
        self.steps = steps = self.steps + 1
        reward, terminated = self.take_turn(action)
        if terminated or steps >= self.max_steps or steps >= self.max_episode_steps:
            self.playing = False
            return reward, terminated, not terminated or steps >= self.max_episode_steps
        return reward, False, False

    def require_reset(self) -> None:
        """Raise `ResetNeeded` unless a game has begun."""
        if not (self.playing or hasattr(self, "text")):
            raise gym.error.ResetNeeded("No game has begun: call reset() first.")

    def last_info(self) -> Info:
        self.require_reset()
        return {"game": self.game, **self.outcome()}

    def observation(self) -> Observation:
        return {
            "action_mask": _mask_array(self.mask).copy(),
            "goal": padded_array(self.goal, self.lengths["goal"]).copy(),
            "text": padded_array(self.text, self.lengths["text"]).copy(),
        }

    def action_masks(self) -> NDArray[np.bool_]:
        """The words on offer in each slot, end to end. They are legal singly, not always together."""
        return np.frombuffer(bytearray(self.mask), np.bool_)

    def words_on_offer(self) -> dict[str, list[str]]:
        """For each slot, the words that the mask allows."""
        space, mask = self.action_space, self.action_masks() if self._masks_itself else self.mask
        return {
            slot: list(filter(None, compress(words, mask[columns])))
            for (slot, words), columns in zip(space.slots.items(), space.columns, strict=True)
        }

    def working_commands(self) -> list[str]:
        """In a game of words that gives no reply to the others: the whole commands that would do something now."""
        return []

    def sections(self) -> list[str]:
        """The goal, then the previous command, the room and the feedback, as prose."""
        self.require_reset()
        parts = self.vocabulary.unpack_parts(self.text)
        parts = [*parts, ""][:3] if len(parts) > 1 else ["", *parts, ""]  # a text need not have all three
        return [self.vocabulary.unpack(self.goal), *parts]

    def page(self, with_goal: bool) -> str:
        goal, command, description, feedback = self.sections()
        lines = (goal if with_goal else "", command and f"> {command.lower()}", description, feedback)
        return "\n".join(filter(None, lines))

    def render(self) -> Any:
        """The current text: printed in the mode `human`, returned in `ansi`, and drawn in `rgb_array`."""
        if self.render_mode == "rgb_array":
            from ..world.picture import draw

            return draw(None, [], self.page(with_goal=True))
        if self.render_mode == "human":
            print(self.page(with_goal=self.steps == 0), end="\n\n")
        return self.page(with_goal=self.steps == 0) if self.render_mode == "ansi" else None

    def close(self) -> None:
        self.playing = False


_READ_AT_EACH_STEP = ("bonus", "max_steps", "render_mode")  # so these take effect at once
_SOME_LENGTHS = {"goal": 16, "text": 128}
_LONGEST = 4  # words in one entry of a slot, such as "red apple"


def game_in(env: object) -> TextGameEnv:
    """The game under an env's wrappers."""
    game = getattr(env, "unwrapped", None)
    if not isinstance(game, TextGameEnv):
        raise UsageError(f"{env} is not a tw-envs game: pass what gym.make gives for a subclass of TextGameEnv.")
    return game
