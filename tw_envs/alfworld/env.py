"""`TW/ALFWorld-v0`."""

from pathlib import Path
from random import Random
from typing import Annotated, Any, Literal

from ..common.checks import Among, Between, Count, FilePath, Probability, checked
from ..core.base_env import Info
from ..core.choice_env import Sizes
from ..core.pddl_env import PddlEnv
from ..core.world_env import Split
from ..engines.pddl.game import PddlGame
from ..engines.pddl.loading import load_game
from ..engines.pddl.planning import searching_commands
from ..text.vocabulary import Vocabulary
from .catalogue import Entry, catalogue_of
from .tasks import TASKS

TextLength = Annotated[int, Between(1, 65_536)]


class ALFWorldEnv(PddlEnv):
    """ALFWorld's household tasks, from your own copy of its data.

    Goal: find a thing in a room, perhaps clean, heat or cool it, and put it somewhere or take it to a lamp.
    Actions: one of the admissible commands, which `candidates` lists in alphabetical order.
    Observation: `previous command <|> <|> feedback`, after an opening that lists the furniture; the goal is the task.
    Reward: 1 for winning.
    Ending: winning terminates the game; `max_steps` truncates it. The last `info` has the type of `task`.

    :param data: The folder that `alfworld-download` filled. By default `$ALFWORLD_DATA`, or else `~/.cache/alfworld`.
    :param split: "valid" is ALFWorld's `valid_seen`, and "test" its `valid_unseen`.
    :param train_on: The folder that serves as the training split.
    :param task: Play this type of task only.
    :param games: Play at most this many games. They are in a fixed shuffled order, so the first are a fair sample.
    :param max_steps: The game truncates here.
    :param detours: The chance that the oracle looks into some other unseen place, where it would walk straight to a
        thing that it has not seen. Above 0 its play shows how to search. The game is the same.
    :param vocabulary: A `Vocabulary`, or a file that one saved. By default it has the words of all splits.
    :param max_commands: By default this and the next three hold the games of all splits. The action space has one
        place more, which is always empty and costs a turn.
    :param command_length: The most tokens in a command.
    :param text_length: The most tokens in the text.
    :param goal_length: The most tokens in the task.
    :param render_mode: "ansi", "human" or "rgb_array".
    """

    teaching_arguments = ("detours",)

    @checked
    def __init__(
        self,
        data: FilePath | None = None,
        *,
        split: Split = "train",
        train_on: Literal["train", "valid_train"] = "train",
        task: Annotated[str, Among(TASKS)] | None = None,
        games: Count | None = None,
        max_steps: Count = 50,
        detours: Probability = 0.0,
        vocabulary: Vocabulary | FilePath | None = None,
        max_commands: Annotated[int, Between(1, 4096)] | None = None,
        command_length: Annotated[int, Between(1, 256)] | None = None,
        text_length: TextLength | None = None,
        goal_length: TextLength | None = None,
        render_mode: str | None = None,
    ) -> None:
        self.split, self.train_on, self.task, self.detours = split, train_on, task, detours
        self._luck = 0  # seeds the oracle's detours in this episode
        self._catalogue = catalogue_of(data)
        self._selection = {"train": train_on, "valid": "valid_seen", "test": "valid_unseen"}[split], task
        if vocabulary is None:
            vocabulary = self._catalogue.vocabulary
        elif not isinstance(vocabulary, Vocabulary):
            vocabulary = Vocabulary.load(vocabulary)
        named = (max_commands, command_length, text_length, goal_length)
        sizes = Sizes(*(size or ample for size, ample in zip(named, self._catalogue.sizes, strict=True)))
        super().__init__(vocabulary, sizes, len(self._pool[:games]), max_steps, render_mode)

    @property
    def files(self) -> list[Path]:
        """The file of each game that is played."""
        return [Path(entry.path) for entry in self._pool[: self.games]]

    def load_game(self, game: int) -> PddlGame:
        return load_game(self._pool[game].path)

    def open_game(self, game: int) -> None:
        super().open_game(game)
        if self.detours:
            self._luck = int(self.np_random.integers(2**32))

    def expert_commands(self) -> list[str] | None:
        if not self.detours:
            return super().expert_commands()
        dice = Random(self._luck << 32 | self.steps)
        return searching_commands(self.pddl_game, self.state, self.step_limit - self.steps, self.detours, dice)

    def save_play(self) -> Any:
        return *super().save_play(), self._luck

    def restore_play(self, saved: Any) -> None:
        super().restore_play(saved[:-1])
        self._luck = saved[-1]

    def outcome(self) -> Info:
        return {**super().outcome(), "task": self._pool[self.game].task}

    @property
    def _pool(self) -> tuple[Entry, ...]:
        return self._catalogue.pool(*self._selection)
