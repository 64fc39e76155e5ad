"""Opens a game file with TextWorld."""

import warnings
from pathlib import Path
from typing import Any


def start_game(path: Path, *wanted_infos: str) -> Any:
    import textworld

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Game .* is not fully supported")  # said of all but the classic games
        return textworld.start(str(path), textworld.EnvInfos(**dict.fromkeys(wanted_infos, True)))
