"""Opens a game file with TextWorld."""

import threading
import warnings
from pathlib import Path
from typing import Any

# All of TextWorld shares one parser of its logic, which breaks when two threads use it. Hold this around each call.
TEXTWORLD_LOCK = threading.RLock()


class _OneAtATime:
    def __init__(self, game: Any) -> None:
        self._game = game

    def reset(self) -> Any:
        with TEXTWORLD_LOCK:
            return self._game.reset()

    def step(self, command: str) -> Any:
        with TEXTWORLD_LOCK:
            return self._game.step(command)

    def close(self) -> None:
        self._game.close()


def start_game(path: Path, *wanted_infos: str) -> Any:
    with TEXTWORLD_LOCK, warnings.catch_warnings():
        import textworld

        warnings.filterwarnings("ignore", "Game .* is not fully supported")  # said of all but the classic games
        return _OneAtATime(textworld.start(str(path), textworld.EnvInfos(**dict.fromkeys(wanted_infos, True))))
