"""Writes down what an agent reads and does on its tour, as the rows of a transcript file."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..common.checks import UsageError
from ..common.files import write_atomically
from ..core.base_env import Info, game_in
from ..wrappers.chat import History
from .tour import Tour
from .transcripts import FORMAT, as_line, as_stored


class Recorder:
    """The goal is the `system` message. The game then speaks as `user`, in the words that the agent's tokens spell."""

    def __init__(self, path: Path, run: Info, arguments: Info) -> None:
        if path.exists():
            raise UsageError(f"{path} is there already: name another file for the transcripts, or delete it.")
        path.parent.mkdir(parents=True, exist_ok=True)
        self._path, self._run = path, run | {"arguments": json.dumps(as_stored(arguments))}
        self._messages: defaultdict[int, History] = defaultdict(list)

    def step(self, tour: Tour, actions: NDArray[Any]) -> list[Info]:
        """Takes the place of the tour's own `step`."""
        playing = np.flatnonzero(~tour.idle).tolist()
        for index in playing:
            env, messages = tour.batch.env(index), self._messages[tour.games[index]]
            if not messages:
                messages += [{"role": "system", "content": game_in(env).sections()[0]}, _shown(env)]
            messages.append({"role": "assistant", "content": env.get_wrapper_attr("command_from")(actions[index])})
        rows = tour.step(actions)
        for index in playing:
            self._messages[tour.games[index]].append(_shown(tour.batch.env(index)))
        return rows

    def write(self, rows: list[Info]) -> None:
        about = {"format": FORMAT, "run": self._run}
        lines = (as_line(about | row | {"messages": self._messages[row["game"]]}) for row in rows)
        write_atomically(self._path, b"".join(lines))


def _shown(env: Any) -> dict[str, str]:
    return {"role": "user", "content": "\n".join(filter(None, game_in(env).sections()[2:]))}
