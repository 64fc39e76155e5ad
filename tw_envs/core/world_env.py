"""Games with generated worlds: splits, two engines and pictures."""

from abc import abstractmethod
from typing import Annotated, Any, ClassVar, Literal, get_args

from ..common.checks import Among, Between, Count, NonNegative, checked, whole_number
from ..engines import BACKENDS, make_engine
from ..engines.interface import Command
from ..text.vocabulary import Packed, Vocabulary
from ..world.description import World
from .base_env import SEPARATOR, TextGameEnv
from .pool_sizes import UNLIMITED
from .spaces import ActionSpace

Split = Literal["train", "valid", "test"]
Backend = Annotated[str, Among(BACKENDS)]
Pool = Annotated[int, Between(1, UNLIMITED)] | None

SPLITS = get_args(Split)
CACHED_WORLDS, CACHED_ROOMS = 2_000, 200_000  # a pool within both keeps its worlds


class WorldEnv(TextGameEnv):
    """The base of games whose worlds a seeded generator makes, and our engines play.

    A subclass sets `lengths`, and writes `make_world`, `begin_episode`, `take_turn`, `outcome` and `idle_action`.

    :param vocabulary: All the words that the game can show.
    :param action_space: A `WordSpace` or a `ChoiceSpace`.
    :param split: `train`, `valid` or `test`. `make_world` must give each split worlds of its own.
    :param games: The size of the pool. By default training has no limit, and the others have `held_out_games`.
    :param backend: `native`, or `textworld` to compile each world and play the real game file.
    :param bonus: The weight of the game's reward for novelty.
    :param max_steps: The step at which an episode is truncated.
    :param render_mode: `ansi`, `human`, `rgb_array` or None.
    """

    held_out_games = 100
    world_arguments: ClassVar[tuple[str, ...]] = ()  # the attributes, besides the split, that `make_world` reads

    @checked
    def __init__(
        self,
        vocabulary: Vocabulary,
        action_space: ActionSpace,
        *,
        split: Split = "train",
        games: Pool = None,
        backend: Backend = "native",
        bonus: NonNegative = 0.0,
        max_steps: Count = 50,
        render_mode: str | None = None,
    ) -> None:
        self.split = split
        standard, most = self.pool_sizes()
        games = standard if games is None else whole_number("games", games, 1, most)
        super().__init__(vocabulary, action_space, games, max_steps, render_mode)
        self.backend = backend
        self.engine = make_engine(backend, vocabulary)
        self.bonus = bonus

    def pool_sizes(self) -> tuple[int, int]:
        """How many games the split has by default, and at most."""
        return UNLIMITED if self.split == "train" else self.held_out_games, UNLIMITED

    @abstractmethod
    def make_world(self, game: int) -> World:
        """World number `game` of the split. It must be the same on every call."""

    @abstractmethod
    def begin_episode(self) -> None:
        """Set the first observation, once the engine has started."""

    def show(self, command: str, feedback: Packed = "") -> None:
        """Set `text` to `command <|> room <|> feedback`, leaving out feedback that only repeats the room."""
        room = self.engine.description
        self.text = (
            self.vocabulary.pack(command) + SEPARATOR + room + SEPARATOR + ("" if feedback == room else feedback)
        )

    def play(self, command: str) -> Packed:
        """Have the engine carry out a `command` such as "open oak door", show the result, and return the reply."""
        verb, *words = command.split()
        feedback = self.engine.play(Command(verb, tuple(words)))
        self.show(command, feedback)
        return feedback

    def world(self, game: int) -> World:
        """What `make_world` gives, kept if the pool is small."""
        if self.games > CACHED_WORLDS:
            return self.make_world(game)
        key = (game, self.split, *[getattr(self, name) for name in self.world_arguments])
        world: World | None = self.cache.get(key)
        if world is None:
            world = self.make_world(game)
            if self.games * len(world.exits) <= CACHED_ROOMS:
                self.cache[key] = world
        return world

    def open_game(self, game: int) -> None:
        self.start_world(self.world(game))

    def start_world(self, world: World) -> None:
        """Begin an episode in a `world` that need not be of the pool."""
        self.engine.start(world)
        self.steps, self.playing = 0, True
        self.begin_episode()

    def engine_state(self) -> tuple[object, ...]:
        return self.vocabulary.unpack(self.engine.inventory()), self.engine.state

    def render(self) -> Any:
        """In the mode `rgb_array`, a picture of the map, the trail and the text."""
        if self.render_mode != "rgb_array":
            return super().render()
        from ..world.picture import draw

        page = self.page(with_goal=True)
        return draw(self.engine.world, self.engine.trail, page)

    def close(self) -> None:
        super().close()
        self.engine.close()

    def pack_command(self, command: Command) -> Packed:
        ids = self.vocabulary.ids
        try:
            packed = chr(ids[command.verb])
            for word in command.words:
                packed += chr(ids[word])
            return packed
        except KeyError:
            return self.vocabulary.pack(str(command))
