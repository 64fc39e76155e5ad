"""The oracle's play as a Minari dataset."""

import warnings
from contextlib import closing
from typing import Any

import gymnasium as gym
from tqdm import tqdm

from ..common.extras import require
from .demonstrations import games_to_record


def export(env_id: str, arguments: dict[str, Any], dataset_id: str, episodes: int | None, seed: int) -> None:
    minari = require("minari", "minari")
    require("minari.dataset.minari_dataset", "minari").parse_dataset_id(dataset_id)
    if dataset_id in minari.list_local_datasets():
        raise FileExistsError(f"Minari already has {dataset_id!r}: choose another name or version.")
    with closing(minari.DataCollector(gym.make(env_id, **arguments))) as env:
        game = env.unwrapped
        games = games_to_record(game.games, episodes)
        for episode, index in enumerate(tqdm(games, unit="episode", leave=False)):
            env.reset(seed=seed + episode, options={"game": index})
            while game.playing:
                env.step(game.oracle_action())
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "`.*` is set to None")  # author, link and the like are the user's to add
            env.create_dataset(dataset_id, algorithm_name="oracle", description=f"The oracle of {env_id}.")
