"""`TW/Cooking-v0`."""

from functools import cache
from typing import Annotated, Literal

from ..common.checks import Among, Between, Count, NonNegative, UsageError, checked, refusal
from ..core.base_env import Action
from ..core.choice_env import Sizes
from ..core.tw_make_env import TwMakeEnv
from ..core.world_env import CACHED_WORLDS, Backend, Split
from ..engines.tw_make.game import Game
from ..engines.tw_make.interpreter import Interpreter
from ..text.vocabulary import Vocabulary
from .generator import Skills
from .pool import MOST_GAMES, Pool
from .searching import next_action

LEVELS = {
    1: Skills(recipe=1, take=1, go=1, open=True, cut=True),
    2: Skills(recipe=1, take=1, go=1, open=True, cut=True, cook=True),
    3: Skills(recipe=1, take=1, go=9, open=True),
    4: Skills(recipe=3, take=3, go=6, open=True, cut=True, cook=True),
    5: Skills(recipe=5, take=5, go=12, open=True, cut=True, cook=True),
    6: Skills(recipe=5, take=5, go=12, open=True, cut=True, cook=True, drop=True),
}
AMPLE = Sizes(max_commands=511, command_length=7, text_length=640, goal_length=32)
FEW_COMMANDS = 127  # for recipes of up to four ingredients
DEFAULT_GAMES = {"train": 1_000, "valid": 100, "test": 100}
# No score depends on these, as `drop` does all that placing does. With few places they give way, in this order.
_DISPENSABLE = ("insert", "put", "examine")


class CookingEnv(TwMakeEnv):
    """TextWorld's cooking games: read the recipe, gather and prepare its ingredients, and eat the meal.

    Actions: one of the admissible commands, which `candidates` lists in alphabetical order.
    Observation: `previous command <|> room and inventory <|> feedback`; the goal is the same in every game.
    Reward: the rise in the score, and `bonus` for each room entered for the first time.
    Ending: eating the meal wins, and spoiling an ingredient loses; `max_steps` truncates the game.

    Give a `level`, or settings of `tw-make tw-cooking`, which take its defaults. With neither, the level is 1.

    :param level: 1 to 4 have the settings of GATA's levels, 5 those of BALROG's games, and 6 adds `drop`.
    :param recipe: The number of ingredients.
    :param take: How many of them must be found. The player starts with the others.
    :param go: The number of rooms.
    :param open: Whether doors and containers start closed.
    :param cook: Whether ingredients must be cooked.
    :param cut: Whether ingredients must be cut.
    :param drop: Whether the inventory has a limit.
    :param commands: "gata" hides `look`, and every `examine` but the cookbook's.
    :param max_steps: The game truncates here.
    :param max_commands: The action space has one place more. By default 511 for five ingredients, and otherwise 127.
    :param text_length: The most tokens in the text.
    :param split: Chooses among TextWorld's splits of foods and preparations.
    :param games: The size of the pool: by default 1,000 in training, and otherwise 100.
    :param backend: "native", or "textworld" to compile each game and play it in the interpreter.
    :param bonus: The reward for entering a room for the first time in an episode.
    :param render_mode: "ansi", "human" or "rgb_array".
    :param oracle: "knowing" walks straight to each thing. "searching" knows only what it has seen, as an agent does.
    """

    teaching_arguments = ("oracle",)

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
        max_steps: Count = 100,
        max_commands: Annotated[int, Between(1, 4096)] | None = None,
        text_length: Annotated[int, Between(1, 65_536)] = AMPLE.text_length,
        split: Split = "train",
        games: Annotated[int, Between(1, MOST_GAMES)] | None = None,
        backend: Backend = "native",
        bonus: NonNegative = 0.0,
        render_mode: str | None = None,
        oracle: Literal["knowing", "searching"] = "knowing",
    ) -> None:
        self.skills = _skills(level, recipe=recipe, take=take, go=go, open=open, cook=cook, cut=cut, drop=drop)
        self.split, self.backend, self.bonus = split, backend, bonus
        self._hides_looking, self._oracle_searches = commands == "gata", oracle == "searching"
        default = AMPLE.max_commands if self.skills.recipe == 5 else FEW_COMMANDS
        sizes = AMPLE._replace(max_commands=max_commands or default, text_length=text_length)
        super().__init__(_vocabulary(), sizes, games or DEFAULT_GAMES[split], max_steps, render_mode)

    @property
    def pool(self) -> Pool:
        """The games on disk. `pool.make_all()` makes them ahead of play."""
        return Pool(self.skills, self.split, self.games)

    def load_game(self, game: int) -> Game:
        known: Game = self.cache.get(self.game_digest(game)) or self.pool.game(game)
        if self.games <= CACHED_WORLDS:
            self.cache[self.game_digest(game)] = known
        return known

    def open_other_engine(self, game: int) -> Interpreter:
        return Interpreter(self.pool.story(game), self.pool.json(game))

    def title(self, game: int) -> str:
        return f"Game {game} of the {self.split} split with {self.skills}"

    def game_digest(self, game: int) -> str:
        return f"{self.skills.name}-{self.split}-{game}"

    def ample_sizes(self) -> Sizes:
        return AMPLE

    def oracle_action(self) -> Action:
        """The next action of the expert that `oracle` names."""
        self.require_reset()
        if not (self._oracle_searches and self.engine and self.playing):
            return super().oracle_action()
        wanted = next_action(self.engine.state, self._trail, "examine cookbook" in self._history)
        command = next((each for each in self.commands if self.engine.actions.get(each) == wanted), "inventory")
        return self.action_from(command)

    def choose_commands(self, admissible: list[str]) -> list[str]:
        if self._hides_looking:
            admissible = [
                each for each in admissible if not each.startswith(("examine", "look")) or each == "examine cookbook"
            ]
        excess = len(admissible) - FEW_COMMANDS
        if excess <= 0 or self.action_space.n != FEW_COMMANDS + 1 or not self.sizes_bind:
            return admissible
        spare = [each for verb in _DISPENSABLE for each in reversed(admissible) if each.startswith(verb)]
        left_out = [each for each in spare if each != "examine cookbook"][:excess]
        return [each for each in admissible if each not in left_out]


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
