"""The oracle's play as a Minari dataset."""

import warnings
from collections.abc import Mapping
from contextlib import closing

from tqdm import tqdm

from ..common.checks import refusal, whole_number
from ..common.extras import require
from ..core.demonstrations import games_to_record, oracle_episode, report_losses
from ..registry import world_maker
from ..wrappers import FullInfo


def export(env_id: str, arguments: Mapping[str, object], dataset_id: str, episodes: int | None, seed: int) -> None:
    """Saves the episodes that `Demonstrations.record` gives for the same seed, with their infos."""
    minari = require("minari", "minari")
    try:
        require("minari.dataset.minari_dataset", "minari").parse_dataset_id(dataset_id)
    except (ValueError, TypeError):
        raise refusal("dataset", dataset_id, "give a name with a version, such as quests/oracle-v0") from None
    if dataset_id in minari.list_local_datasets():
        raise FileExistsError(f"Minari already has {dataset_id!r}: choose another name or version.")
    game = world_maker(env_id, **arguments)()
    games = games_to_record(game.games, episodes)
    game.reset(seed=whole_number("seed", seed, 0))
    with closing(minari.DataCollector(FullInfo(game), record_infos=True)) as env:
        won = 0
        for index in tqdm(games, unit="episode", leave=False):
            # The collector stores whatever it sees, so it is only shown a game again that has been won.
            before = game.np_random.bit_generator.state
            steps = oracle_episode(game, index)
            if game.outcome()["is_success"]:
                game.np_random.bit_generator.state, won = before, won + 1
                env.reset(options={"game": index, "minari_autoseed": False})
                for step in steps:
                    env.step(step["action"])
        report_losses(won, len(games))
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "`.*` is set to None")  # author, link and the like are the user's to add
            env.create_dataset(dataset_id, algorithm_name="oracle", description=f"The oracle of {env_id}.")
