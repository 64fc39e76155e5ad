"""Batched QAit, which answers in arrays the commands that change nothing.

A house has too many states to tabulate. But an exploring player mostly meets refusals, or looks at the inventory.
"""

from collections.abc import Callable
from itertools import chain
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ..core.base_env import SEPARATOR, Observation, TextGameEnv, padded_rows
from ..engines.native.engine import NativeEngine
from ..vector.batch import Batch
from ..vector.protocol import Flags, Transitions
from .actions import WAIT, columns_by_token
from .catalogue import VERBS
from .refusals import LONGEST_REPLY, MOST_IN_REACH, Refusals

FEWEST_ENVS = 32  # with fewer, the array operations cost more than they save
_IDLE_SHARE = 0.5  # so they do unless this share of the players has just changed nothing
_LONGEST_COMMAND, _LONGEST_TEXT = 3, 384
_WAIT, _INVENTORY = VERBS.index(WAIT.verb), VERBS.index("inventory")


class QAitBatch(Batch):
    """The envs play every other command, and any whose reply could be news to the masks or the score.

    An env is not told of the turns that it is spared. Only the latest could matter, to someone who looks at the env
    or to the final score, and it is played then.
    """

    envs: list[Any]  # QAit's, whose module imports this one

    def __init__(self, make_env: Callable[[], Any], size: int) -> None:
        super().__init__(make_env, size)
        env = self.envs[0]
        self._indices, self._refusals = set(range(size)), Refusals(size)
        self._columns = np.full(len(env.vocabulary), _WAIT)  # in the mask; other tokens get one that is always set
        self._columns[list(map(ord, columns_by_token()))] = list(columns_by_token().values())
        self._mask_starts = np.arange(size)[:, None] * len(env.mask)

        # While most players idle, each env's surroundings are copied here, and hold until they change.
        self._idlers = 0
        self._is_plain = False  # the refusals that were learned hold only for the arguments that it was made with
        self._copied: set[int] = set()
        self._turns_left = np.zeros(size, np.intp)  # before the last one; at most 0 unless copied
        self._rooms = np.zeros((size, _LONGEST_TEXT + _LONGEST_COMMAND), np.int16)  # as after the longest command
        self._room_ends = np.zeros(size, np.intp)
        self._inventories = np.zeros((size, LONGEST_REPLY), np.int16)
        self._goals = np.zeros((size, env.lengths["goal"]), np.int16)
        self._masks = np.zeros((size, len(env.mask)), np.int8)
        self._asked_nouns = np.zeros(size, np.int16)

        self._spared = np.zeros(size, np.intp)  # how many turns each env is behind
        self._actions = np.zeros((size, len(env.action_space.sizes)), np.intp)  # of the latest of these turns
        self._replies = np.zeros((size, LONGEST_REPLY), np.int16)

    def observe(self, indices: list[int] | None = None) -> Observation:
        where = np.arange(self.size) if indices is None else np.array(indices, np.intp)
        current = np.flatnonzero(self._spared[where] == 0)
        if len(current) == len(where):
            return super().observe(indices)
        parts: Observation = {
            "action_mask": self._masks[where],
            "goal": self._goals[where],
            "text": self._spared_texts(where),
        }
        if len(current):
            for key, part in super().observe(where[current].tolist()).items():
                parts[key][current] = part
        return parts

    def env(self, index: int) -> TextGameEnv:
        env, index = self.envs[index], index % self.size
        self._idlers = 0  # nothing is gained where the envs are looked at after every step
        if index in self._copied:
            self._catch_up(index)
            self._drop_copy(index)  # the borrower may change anything
        return env

    def ask(self, method: str) -> Any:
        if method == "steps_left":
            return np.array([env.step_limit - env.steps for env in self.envs]) - self._spared
        if method == "progress":  # a turn that could change it is never spared
            rows = chain.from_iterable([env.progress() for env in self.envs])
            return np.fromiter(rows, np.float64).reshape(self.size, -1)
        return super().ask(method)

    def close(self) -> None:
        for index in range(self.size):
            self.env(index)
        super().close()

    def _apply_arguments(self, indices: list[int]) -> bool:
        changed = super()._apply_arguments(indices)
        if changed:
            for index in self._indices - set(indices):
                self.env(index)
            self._is_plain = True
        return changed

    def _start_games(self, indices: list[int], games: list[int]) -> None:
        for index in indices:
            self._drop_copy(index % self.size)
        super()._start_games(indices, games)

    def _advance(self, actions: NDArray[Any], resting: Flags | None) -> Transitions:
        if self._idlers >= _IDLE_SHARE * self.size and not self._is_plain:
            self._copy_surroundings()
        elif not self._copied:
            transitions = super()._advance(actions, resting)
            self._idlers = sum([env.engine.stood_still for env in self.envs])
            return transitions
        playing = np.ones(self.size, np.bool_) if resting is None else ~resting
        unheard = self._spare(actions.astype(np.intp, copy=False), playing)
        rewards, terminated, truncated = np.zeros(self.size), np.zeros_like(playing), np.zeros_like(playing)
        indices, behind = np.flatnonzero(playing), self._spared[playing].tolist()
        self._spared[playing] = 0
        self._idlers = int(np.count_nonzero(self._spared))
        for index, action, spared in zip(indices.tolist(), actions[indices].tolist(), behind, strict=True):
            env = self.envs[index]
            env.steps += spared
            reward, over, cut = env.advance(action)
            if reward or over or cut:
                rewards[index], terminated[index], truncated[index] = reward, over, cut
            if index in unheard:
                self._refusals.learn(action[0], unheard[index], env.text.rpartition(SEPARATOR)[2])
            self._idlers += env.engine.stood_still
            if over or cut or not env.engine.stood_still or action[0] == _INVENTORY:  # which can show new words
                self._drop_copy(index)
        return rewards, terminated, truncated

    def _spare(self, actions: NDArray[np.intp], playing: Flags) -> dict[int, int]:
        """Strikes from `playing` the envs whose turn is taken here. Returns the subjects of refusals not yet heard."""
        verbs, can_be_spared = actions[:, 0], playing & (self._turns_left > 0)
        for index in np.flatnonzero(playing & (self._spared > 0) & ((verbs == _WAIT) | ~can_be_spared)).tolist():
            self._catch_up(index)
        self._turns_left -= playing

        _, modifiers, nouns = self._refusals.words(actions)
        refused, subjects = self._refusals.foresee(actions, modifiers, nouns)
        replies = self._refusals.replies(verbs, subjects)
        is_known = replies[:, 0] != 0
        # News is a word that is not yet on offer, or a mention of the thing in question.
        is_offered = self._masks.take(self._mask_starts + self._columns.take(replies)).view(np.bool_)
        has_no_news = (is_offered & (replies != self._asked_nouns[:, None])).all(axis=1) & (nouns != self._asked_nouns)
        takes_stock = (verbs == _INVENTORY) & (self._inventories[:, 0] != 0)
        spared = can_be_spared & (takes_stock | (refused & is_known & has_no_news))

        self._spared += spared
        np.copyto(self._actions, actions, where=spared[:, None])
        np.copyto(self._replies, np.where(takes_stock[:, None], self._inventories, replies), where=spared[:, None])
        playing &= ~spared
        unheard = np.flatnonzero(can_be_spared & refused & ~is_known)
        return dict(zip(unheard.tolist(), subjects[unheard].tolist(), strict=True))

    def _spared_texts(self, where: NDArray[np.intp]) -> NDArray[np.int16]:
        verbs, modifiers, nouns = self._refusals.words(self._actions[where])
        shifts = (modifiers == 0).astype(np.intp) + (nouns == 0)
        texts = np.zeros((len(where), self.envs[0].lengths["text"]), np.int16)
        texts[:, :_LONGEST_TEXT] = sliding_window_view(self._rooms, _LONGEST_TEXT, axis=1)[where, shifts]
        texts[:, 0] = verbs
        texts[:, 1] += np.where(modifiers, modifiers, nouns)
        texts[:, 2] += np.where(modifiers, nouns, 0)
        places = sliding_window_view(texts, LONGEST_REPLY, axis=1, writeable=True)
        places[np.arange(len(where)), self._room_ends[where] - shifts] = self._replies[where]
        return texts

    def _copy_surroundings(self) -> None:
        engines, rooms = {}, []
        for index in self._indices - self._copied:
            engine = self.envs[index].engine
            if (
                self.envs[index].playing
                and isinstance(engine, NativeEngine)
                and len(engine.reachable()) <= MOST_IN_REACH
            ):
                room = "\0" * _LONGEST_COMMAND + f"{SEPARATOR}{engine.description}{SEPARATOR}"
                if len(room) <= _LONGEST_TEXT:
                    engines[index] = engine
                    rooms.append(room)
        if not engines:
            return
        where, envs = np.array(list(engines)), [self.envs[index] for index in engines]
        self._refusals.look_around(where, list(engines.values()))
        self._copied.update(engines)
        self._turns_left[where] = [min(env.step_limit - env.steps - 1, 2**31 - 1) for env in envs]
        self._rooms[where], self._room_ends[where] = padded_rows(rooms, self._rooms.shape[1]), list(map(len, rooms))
        inventories = [text if len(text := env.stale_inventory()) <= LONGEST_REPLY else "" for env in envs]
        self._inventories[where] = padded_rows(inventories, LONGEST_REPLY)
        self._goals[where] = padded_rows([env.goal for env in envs], self._goals.shape[1])
        masks = b"".join([env.mask_of_surroundings() for env in envs])
        self._masks[where] = np.frombuffer(masks, np.int8).reshape(len(envs), -1)
        self._asked_nouns[where] = [env.vocabulary.ids[env.asked.name.rpartition(" ")[2]] for env in envs]

    def _drop_copy(self, index: int) -> None:
        if index in self._copied:
            self._copied.remove(index)
            self._turns_left[index] = self._spared[index] = 0

    def _catch_up(self, index: int) -> None:
        if spared := int(self._spared[index]):
            self.envs[index].steps += spared - 1
            self.envs[index].advance(self._actions[index].tolist())
            self._spared[index] = 0
