"""The oracle's trajectories, and their file format."""

import copy
import io
import json
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from ..common.checks import one_of, whole_number
from ..common.files import write_atomically
from ..core.base_env import UNLIMITED

FORMAT = 1
DEFAULT_EPISODES = 2_000  # where the pool has no end


@dataclass(frozen=True, eq=False)
class Demonstrations:
    """E episodes with N steps in all, end to end. On disk: a compressed `.npz` with no pickle in it."""

    about: dict[str, Any]  # `vocabulary` (its hash), and the `id` and `arguments` where they are known
    games: NDArray[np.int64]  # (E,)
    lengths: NDArray[np.int64]  # (E,)
    steps: dict[str, NDArray[Any]]  # (N, ...): each part of the observation, the `action` taken and its `reward`

    def __post_init__(self) -> None:
        for key, values in self.steps.items():
            if len(values) != self.lengths.sum():
                raise ValueError(f"The episodes have {self.lengths.sum()} steps, but {key!r} has {len(values)}.")

    def __len__(self) -> int:
        return len(self.lengths)

    def __iter__(self) -> Iterator[dict[str, NDArray[Any]]]:
        ends = self.lengths.cumsum()
        for start, end in zip(ends - self.lengths, ends, strict=True):
            yield {key: values[start:end] for key, values in self.steps.items()}

    @classmethod
    def record(cls, env: Any, episodes: int | None = None, seed: int = 0, progress_bar: bool = False) -> Self:
        """Plays a copy of `env` through its pool in order: by default each game once."""
        spec, rows, lengths = env.unwrapped.spec, [], []
        with closing(copy.deepcopy(env.unwrapped)) as env:
            games = games_to_record(env.games, episodes)
            env.render_mode = None
            env.reset(seed=seed)
            for game in tqdm(games, unit="episode", leave=False, disable=not progress_bar):
                observation, _ = env.reset(options={"game": game})
                while env.playing:
                    rows.append({**observation, "action": env.oracle_action()})
                    observation, rows[-1]["reward"], *_ = env.step(rows[-1]["action"])
                lengths.append(env.steps)
        about = {"vocabulary": env.vocabulary.hash} | ({"id": spec.id, "arguments": spec.kwargs} if spec else {})
        return cls(
            about, np.array(games), np.array(lengths), {key: np.array([row[key] for row in rows]) for key in rows[0]}
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        content = io.BytesIO()
        arrays: dict[str, Any] = {"games": self.games, "lengths": self.lengths, **self.steps}
        np.savez_compressed(content, about=json.dumps({"format": FORMAT, **self.about}), **arrays)
        write_atomically(Path(path), content.getvalue())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        content = io.BytesIO(Path(path).read_bytes())
        try:
            arrays = dict(np.load(content, allow_pickle=False))
            about = json.loads(str(arrays.pop("about")))
            one_of("format", about.pop("format"), [FORMAT])
            return cls(about, arrays.pop("games"), arrays.pop("lengths"), arrays)
        except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise ValueError(
                f"{path} is damaged or holds no demonstrations ({error}): make it with `tw-envs record`."
            ) from error


def games_to_record(pool: int, episodes: int | None) -> list[int]:
    if episodes is None:
        episodes = DEFAULT_EPISODES if pool == UNLIMITED else pool
    return [episode % pool for episode in range(whole_number("episodes", episodes, 1, 10**6))]
