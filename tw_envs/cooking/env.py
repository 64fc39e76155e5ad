"""`TW/Cooking-v0`."""

from functools import cache
from typing import Annotated, Literal

from ..common.checks import Among, Between, NonNegative, UsageError, checked, refusal
from ..core.spaces import ChoiceSpace
from ..core.tw_make_env import TwMakeEnv
from ..core.world_env import Backend, Split
from ..engines.tw_make.game import Game
from ..engines.tw_make.interpreter import Interpreter
from ..engines.tw_make.loading import load_game
from ..text.vocabulary import Vocabulary
from .generator import Skills
from .pool import MOST_GAMES, Pool

LEVELS = {
    1: Skills(recipe=1, take=1, go=1, open=True, cut=True),
    2: Skills(recipe=1, take=1, go=1, open=True, cut=True, cook=True),
    3: Skills(recipe=1, take=1, go=9, open=True),
    4: Skills(recipe=3, take=3, go=6, open=True, cut=True, cook=True),
}
CHOICES, LONGEST_COMMAND = 128, 7
MOST_STEPS = 1_000  # the closing line counts the turns, in words that the vocabulary must have
DEFAULT_GAMES = {"train": 1_000, "valid": 100, "test": 100}
# Where the commands do not all fit, those with these verbs give way, the last verb first.
_DISPENSABLE = ("eat", "cook", "chop", "dice", "slice", "examine", "put", "insert")


class CookingEnv(TwMakeEnv):
    """TextWorld's cooking games: read the recipe, gather and prepare its ingredients, and eat the meal.

    Actions: one of the admissible commands, which `candidates` lists in alphabetical order.
    Observation: `previous command <|> room and inventory <|> feedback`; the goal is the same in every game.
    Reward: the rise in the score, and `bonus` for each room entered for the first time.
    Ending: eating the meal wins, and spoiling an ingredient loses; `max_steps` truncates the game.

    Give a `level`, or settings of `tw-make tw-cooking`, which take its defaults. With neither, the level is 1.

    :param level: The settings of one of GATA's four levels.
    :param recipe: The number of ingredients.
    :param take: How many of them must be found. The player starts with the others.
    :param go: The number of rooms.
    :param open: Whether doors and containers start closed.
    :param cook: Whether ingredients must be cooked.
    :param cut: Whether ingredients must be cut.
    :param drop: Whether the inventory has a limit.
    :param commands: "gata" hides `look`, and every `examine` but the cookbook's.
    :param max_steps: The game truncates here.
    :param split: Chooses among TextWorld's splits of foods and preparations.
    :param games: The size of the pool: by default 1,000 in training, and otherwise 100.
    :param backend: "native", or "textworld" to compile each game and play it in the interpreter.
    :param bonus: The reward for entering a room for the first time in an episode.
    :param render_mode: "ansi", "human" or "rgb_array".
    """

    @checked
    def __init__(
        self,
        level: Annotated[int, Among(LEVELS)] | None = None,
        *,
        recipe: Annotated[int, Between(1, 5)] | None = None,
        take: Annotated[int, Between(0, 5)] | None = None,
        go: Annotated[int, Among((1, 6, 9, 12))] | None = None,
        open: bool | None = None,
        cook: bool | None = None,
        cut: bool | None = None,
        drop: bool | None = None,
        commands: Literal["all", "gata"] = "all",
        max_steps: Annotated[int, Between(1, MOST_STEPS)] = 100,
        split: Split = "train",
        games: Annotated[int, Between(1, MOST_GAMES)] | None = None,
        backend: Backend = "native",
        bonus: NonNegative = 0.0,
        render_mode: str | None = None,
    ) -> None:
        self.skills = _skills(level, recipe=recipe, take=take, go=go, open=open, cook=cook, cut=cut, drop=drop)
        self.split, self.backend, self.bonus = split, backend, bonus
        self._hides_looking = commands == "gata"
        self.lengths = {"candidates": CHOICES * LONGEST_COMMAND, "goal": 32, "text": 640}
        space = ChoiceSpace(CHOICES, LONGEST_COMMAND)
        super().__init__(_vocabulary(), space, games or DEFAULT_GAMES[split], max_steps, render_mode)

    @property
    def pool(self) -> Pool:
        """The games on disk. `pool.make_all()` makes them ahead of play."""
        return Pool(self.skills, self.split, self.games)

    def load_game(self, game: int) -> Game:
        return load_game(self.pool.json(game))

    def open_interpreter(self, game: int) -> Interpreter:
        return Interpreter(self.pool.story(game), self.pool.json(game))

    def title(self, game: int) -> str:
        return f"Game {game} of the {self.split} split with {self.skills}"

    def choose_commands(self, admissible: list[str]) -> list[str]:
        if self._hides_looking:
            admissible = [
                each for each in admissible if not each.startswith(("examine", "look")) or each == "examine cookbook"
            ]
        if len(admissible) < CHOICES:  # the last place stays empty
            return admissible
        return sorted(sorted(admissible, key=_dispensability)[: CHOICES - 1])


def _dispensability(command: str) -> int:
    verb = command.split()[0]
    is_needed = verb not in _DISPENSABLE or command in ("eat meal", "examine cookbook")
    return -1 if is_needed else _DISPENSABLE.index(verb)


def _skills(level: int | None, **settings: int | None) -> Skills:
    given = {name: value for name, value in settings.items() if value is not None}
    if level is not None and given:
        raise UsageError(f"level={level} fixes {', '.join(given)}: give a level, or settings of tw-make, not both.")
    skills = Skills()._replace(**given) if given else LEVELS[level or 1]  # type: ignore[arg-type]
    if skills.take > skills.recipe:
        raise refusal("take", skills.take, f"give a whole number from 0 to {skills.recipe}, the recipe's length")
    return skills


@cache
def _vocabulary() -> Vocabulary:
    return Vocabulary.of_package(__package__, {})
