"""What the built-in games share: generated worlds in splits, two engines, an oracle and pictures."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Any

from ..common.checks import number, one_of, whole_number
from ..engines import make_engine
from ..engines.interface import Command
from ..text.vocabulary import Packed, Vocabulary
from ..world.description import World
from .base_env import UNLIMITED, Action, TextGameEnv
from .spaces import ActionSpace

if TYPE_CHECKING:
    from ..datasets.demonstrations import Demonstrations

SPLITS = ("train", "valid", "test")
CACHED_WORLDS = 2_000  # a pool up to this size keeps its worlds


class WorldEnv(TextGameEnv):
    metadata: dict[str, Any] = {**TextGameEnv.metadata, "render_modes": ["ansi", "human", "rgb_array"]}  # noqa: RUF012
    held_out_games = 100

    def __init__(
        self,
        vocabulary: Vocabulary,
        action_space: ActionSpace,
        *,
        split: str,
        games: int | None,
        backend: str,
        bonus: float,
        max_steps: int,
        render_mode: str | None,
    ) -> None:
        self.split = one_of("split", split, SPLITS)
        standard, most = self.pool_sizes()
        games = standard if games is None else whole_number("games", games, 1, most)
        super().__init__(vocabulary, action_space, games, max_steps, render_mode)
        self.backend = backend
        self.engine = make_engine(backend, vocabulary)
        self.bonus = number("bonus", bonus, 0)

    def pool_sizes(self) -> tuple[int, int]:
        """How many games the split has by default, and at most."""
        return UNLIMITED if self.split == "train" else self.held_out_games, UNLIMITED

    @abstractmethod
    def make_world(self, game: int) -> World: ...

    @abstractmethod
    def begin_episode(self) -> None:
        """Set the first observation, once the engine has started."""

    @abstractmethod
    def oracle_action(self) -> Action:
        """The next action of an expert who knows the world."""

    @abstractmethod
    def oracle_obstacle(self) -> str | None:
        """Why the oracle can no longer succeed, or None if it can."""

    def ceiling_action(self) -> Action:
        """The next action of the best player who knows only what a player can."""
        return self.oracle_action()

    def demonstrations(self, episodes: int | None = None, seed: int = 0) -> "Demonstrations":
        """The oracle's play on this env's games. The game in play is not disturbed."""
        from ..datasets.demonstrations import Demonstrations

        return Demonstrations.record(self, episodes, seed)

    def world(self, game: int) -> World:
        if self.games > CACHED_WORLDS:
            return self.make_world(game)
        if game not in self.cache:
            self.cache[game] = self.make_world(game)
        world: World = self.cache[game]
        return world

    def open_game(self, game: int) -> None:
        self.start_world(self.world(game))

    def start_world(self, world: World) -> None:
        self.engine.start(world)
        self.steps, self.playing = 0, True
        self.begin_episode()

    def render(self) -> Any:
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
        return "".join([chr(ids[word]) for word in (command.verb, *command.words)])
