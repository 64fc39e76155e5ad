"""TextWorld's own gym envs, with our engines in place of its interpreter and its planner."""

import os
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

from textworld import EnvInfos, Environment
from textworld.envs.batch import SyncBatchEnv
from textworld.envs.wrappers import Filter, Limit
from textworld.gym.envs import TextworldBatchGymEnv, TextworldGymEnv
from tqdm import tqdm

from ..common.checks import UsageError, listed, refusal
from ..engines.pddl.loading import read_file
from ..own_games.files import Files, find_files, say_left_out
from ..own_games.reading import read_games
from .inform_play import InformPlay
from .pddl_play import PddlPlay

Opener = Callable[[EnvInfos], InformPlay | PddlPlay]


class BatchEnv(TextworldBatchGymEnv):
    """The order of the games, `seed`, `skip` and `render` are TextWorld's."""

    def __init__(
        self,
        files: Files,
        request_infos: EnvInfos,
        batch_size: int,
        auto_reset: bool,
        max_episode_steps: int | None,
        wrappers: list[Callable[..., object]],
    ) -> None:
        self.gamefiles, self.batch_size, self.request_infos = _game_files(files), batch_size, request_infos
        openers = {file: _opener(file) for file in tqdm(self.gamefiles, "Reading games", leave=False, delay=1)}
        self.seed(1234)

        def make_env() -> Any:
            env: Any = _AnyGame(request_infos, openers)
            if max_episode_steps:
                env = Limit(env, max_episode_steps)
            for wrapper in wrappers:
                env = wrapper(env)
            return _QuickFilter(env)

        self.batch_env = SyncBatchEnv([make_env] * batch_size, auto_reset)

    def step(self, commands: Any) -> Any:
        is_list = isinstance(commands, list | tuple) and len(commands) == self.batch_size
        if not (is_list and all(isinstance(command, str) for command in commands)):
            raise refusal("commands", commands, f"give a string for each of the {self.batch_size} games")
        if not hasattr(self, "obs"):
            raise UsageError("No game is in play: call reset() before step().")
        return super().step(commands)


class SingleEnv(TextworldGymEnv, BatchEnv):
    __init__ = BatchEnv.__init__


class _AnyGame(Environment):
    _play: InformPlay | PddlPlay | None = None

    def __init__(self, request_infos: EnvInfos, openers: dict[str, Opener]) -> None:
        super().__init__(request_infos)
        self._openers = openers

    def load(self, path: str) -> None:
        self.close()
        self._play = self._openers[path](self.request_infos)

    def reset(self) -> Any:
        assert self._play
        self.state = self._play.reset()
        return self.state

    def step(self, command: str) -> tuple[Any, float, bool]:
        assert self._play
        self.state = state = self._play.step(command)
        return state, state["score"], state["done"]

    def close(self) -> None:
        if self._play:
            self._play.close()


class _QuickFilter(Filter):
    """TextWorld's works out anew at each step what was asked for."""

    def reset(self) -> Any:
        self._keys = [*self.request_infos.basics, *(f"extra.{name}" for name in self.request_infos.extras)]
        return super().reset()

    def _get_requested_infos(self, game_state: Any) -> dict[str, Any]:
        return {key: game_state.get(key) for key in self._keys}


def _game_files(files: Files) -> list[str]:
    """A file keeps its place, its spelling and its repeats, as it does in TextWorld."""
    files, found = listed("files", files), list[str]()
    for entry in files if files and isinstance(files, Iterable) and not isinstance(files, str | bytes) else [files]:
        is_file = isinstance(entry, str | os.PathLike) and os.path.isfile(entry)
        found += [os.fspath(entry)] if is_file else _games_among(entry)
    return found


def _games_among(entry: Any) -> list[str]:
    """A folder of ALFWorld's gives the games that ALFWorld itself plays, so that scores are of the official set."""
    paths = list(find_files(entry))
    if not all(map(_is_pddl, paths)):
        paths = [str(game.path) for game in read_games(entry)]
    unofficial = dict.fromkeys(path for path in paths if _is_pddl(path) and not _is_official(path))
    if len(unofficial) == len(paths):
        raise UsageError(f"ALFWorld leaves out every game of {entry}: list the files one by one to play them anyway.")
    say_left_out(
        list(unofficial), "so it is in ALFWorld, as it is unsolvable, or has a thing to slice or to carry in another"
    )
    return [path for path in paths if path not in unofficial]


def _is_official(file: str) -> bool:
    task = Path(file).parent.parent.name
    return "movable_recep" not in task and "Sliced" not in task and read_file(file)[0].get("solvable") is not False


def _opener(file: str) -> Opener:
    """A bad file is refused now. A `.tw-pddl` game is loaded only in its turn, as there may be thousands."""
    if _is_pddl(file):
        return partial(PddlPlay, file, read_file(file)[1])
    return partial(InformPlay, read_games(file)[0])


def _is_pddl(file: str) -> bool:
    return file.lower().endswith(".tw-pddl")
