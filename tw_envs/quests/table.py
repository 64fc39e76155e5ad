"""Batched quests as array look-ups. A text is worded when it is first shown, and then kept."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.base_env import Observation, padded_rows, token_array
from ..text.vocabulary import Packed
from ..vector.protocol import Flags
from ..vector.tabulated import Numbers, TabulatedBatch
from .catalogue import END, LONGEST_COMMAND, WORDS
from .generator import QuestWorld
from .moves import ALL_MOVES, commands_for, spell
from .states import NO_MOVE, START, states

_PLACE_VALUES = len(WORDS) ** np.arange(LONGEST_COMMAND)


class QuestTable(TabulatedBatch):
    """The largest pool has 2,000 games with 100 texts each, which come to about 150 MB once all have been shown."""

    def __init__(self, make_env: Callable[[], Any], size: int) -> None:
        super().__init__(make_env, size)
        env = self._probe = make_env()
        self._worlds: dict[int, QuestWorld] = {}
        self._quests, self._decors = np.zeros(env.games, np.intp), np.zeros(env.games, np.intp)
        self._decor_numbers: dict[tuple[str, ...], int] = {}  # by the things' names
        self._goals = np.zeros((env.games, env.lengths["goal"]), np.int16)
        self._forget_texts()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_texts", "_rows", "_worlds")}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes, _worlds={})
        self._forget_texts()
        for game in set(self._games.tolist()):
            self._learn_game(game)

    @abstractmethod
    def _learn_commands(self, decor: int, names: tuple[str, ...]) -> None: ...

    @abstractmethod
    def _moves(self, actions: NDArray[Any]) -> Numbers: ...

    def _forget_texts(self) -> None:
        # Rows are filled in order, and memory that was never written to is not taken.
        self._rows = np.full((self._probe.games, len(states().scenes)), -1, np.int32)
        self._texts = np.zeros((self._rows.size, self._probe.lengths["text"]), np.int16)
        self._rows_filled = 0

    def _first_states(self, where: Numbers, games: list[int]) -> int:
        for game in games:
            if game not in self._worlds:
                self._learn_game(game)
        return START

    def _learn_game(self, game: int) -> None:
        world = self._probe.world(game)
        assert isinstance(world, QuestWorld)
        if world.names not in self._decor_numbers:
            self._learn_commands(len(self._decor_numbers), world.names)
        self._decors[game] = self._decor_numbers.setdefault(world.names, len(self._decor_numbers))
        self._quests[game], self._goals[game, : len(world.goal)] = world.quest, token_array(world.goal)
        self._worlds[game] = world

    def _transitions(self, actions: NDArray[Any]) -> tuple[Numbers, NDArray[np.float64], Flags]:
        after = states().after[self._states, self._moves(actions)]
        won = states().wins[after, self._quests[self._games]]
        return after, won + float(self._probe.bonus) * ((self._states == START) & (after != START)), won

    def _text_rows(self, games: Numbers, now: Numbers) -> NDArray[np.int32]:
        sights = states().sight[now]
        rows: NDArray[np.int32] = self._rows[games, sights]
        if rows.min() < 0:
            for index in np.flatnonzero(rows < 0).tolist():
                rows[index] = self._text_row(games.item(index), sights.item(index))
        return rows

    def _text_row(self, game: int, sight: int) -> int:
        if self._rows[game, sight] < 0:
            world = self._worlds[game]
            self._learn_text(self._rows_filled, world, states().scenes[sight].in_world(world).describe())
            self._rows[game, sight] = self._rows_filled
            self._rows_filled += 1
        return int(self._rows[game, sight])

    def _learn_text(self, row: int, world: QuestWorld, text: Packed) -> None:
        self._texts[row, : len(text)] = token_array(text)


class ChoiceTable(QuestTable):
    """A house offers its admissible moves in the alphabetical order of their commands, which its names decide."""

    def __init__(self, make_env: Callable[[], Any], size: int) -> None:
        super().__init__(make_env, size)
        self._commands = np.zeros((self._probe.games, NO_MOVE + 1, LONGEST_COMMAND), np.int16)  # by decor and move
        self._orders = np.zeros(self._probe.games, np.intp)  # of each decor; few differ
        self._order_numbers: dict[tuple[int, ...], int] = {}
        self._offers = np.zeros((0, *states().admissible.shape), np.uint8)  # by order and state

    def _learn_commands(self, decor: int, names: tuple[str, ...]) -> None:
        commands = commands_for(names)
        order = tuple(map(ALL_MOVES.index, commands.values()))
        packed = [self._probe.vocabulary.phrase(command) for command in commands]
        self._commands[decor, order] = padded_rows(packed, LONGEST_COMMAND)
        self._orders[decor] = self._order_numbers.setdefault(order, len(self._offers))
        if len(self._order_numbers) > len(self._offers):
            moves = np.array([*order, NO_MOVE], np.uint8)
            self._offers = np.concatenate([self._offers, [moves[np.sort(moves.argsort()[states().admissible])]]])

    def _moves(self, actions: NDArray[Any]) -> Numbers:
        moves: Numbers = self._offers[self._orders[self._decors[self._games]], self._states, actions[:, 0]]
        return moves

    def _observations(self, games: Numbers, states: Numbers) -> Observation:
        decors = self._decors[games]
        moves = self._offers[self._orders[decors], states]
        candidates = self._commands.reshape(-1, LONGEST_COMMAND).take(decors[:, None] * (NO_MOVE + 1) + moves, axis=0)
        return {
            "action_mask": (moves != NO_MOVE).view(np.int8),
            "candidates": candidates.reshape(len(games), -1),
            "goal": self._goals.take(games, axis=0),
            "text": self._texts.take(self._text_rows(games, states), axis=0),
        }


class WordsTable(QuestTable):
    """An action is read as one number, and matched with those of the house's commands."""

    def __init__(self, make_env: Callable[[], Any], size: int) -> None:
        super().__init__(make_env, size)
        self._commands = np.zeros((self._probe.games, NO_MOVE), np.int64)  # a row for each decor
        self._mask_of_row = np.zeros(len(self._texts), np.int32)
        self._mask_numbers: dict[bytes, int] = {}  # few differ
        self._masks = np.zeros((0, len(self._probe.mask)), np.int8)

    def _learn_commands(self, decor: int, names: tuple[str, ...]) -> None:
        actions = [self._probe.action_from(spell(move, names)) for move in ALL_MOVES]
        self._commands[decor] = _as_numbers(np.array(actions))

    def _learn_text(self, row: int, world: QuestWorld, text: Packed) -> None:
        super()._learn_text(row, world, text)
        mask = self._probe.mask_for(world.names, world.goal + text)
        self._mask_of_row[row] = self._mask_numbers.setdefault(mask, len(self._mask_numbers))
        if len(self._mask_numbers) > len(self._masks):
            self._masks = np.frombuffer(b"".join(self._mask_numbers), np.int8).reshape(len(self._mask_numbers), -1)

    def _moves(self, actions: NDArray[Any]) -> Numbers:
        matches = self._commands.take(self._decors[self._games], axis=0) == _as_numbers(actions)[:, None]
        return np.where(matches.any(axis=1), matches.argmax(axis=1), NO_MOVE)

    def _observations(self, games: Numbers, states: Numbers) -> Observation:
        rows = self._text_rows(games, states)
        return {
            "action_mask": self._masks.take(self._mask_of_row[rows], axis=0),
            "goal": self._goals.take(games, axis=0),
            "text": self._texts.take(rows, axis=0),
        }


def _as_numbers(actions: NDArray[Any]) -> NDArray[np.int64]:
    """Equal for actions that agree up to their first `<end>`."""
    is_read = np.logical_and.accumulate(actions != WORDS.index(END), axis=1)
    numbers: NDArray[np.int64] = np.where(is_read, actions, WORDS.index(END)) @ _PLACE_VALUES
    return numbers
