"""One agent's mean scores on one set of games."""

from contextlib import closing
from typing import Any

import gymnasium as gym
import numpy as np

import tw_envs
from tw_envs.common.checks import check_value, whole_number

Scores = dict[str, Any]
SCORING_OPTIONS = {"n_envs", "seed", "deterministic", "imitation", "wrappers"}  # a set's keys that are not the game's
SCORED_AT_ONCE = 100
_MOST_GAMES = 1_000_000
_MEANS = {
    "success": "is_success",
    "steps_played": "steps",
    "sufficient_information": "sufficient_information",
    "return": "return",
}


def summarise(rows: list[dict[str, Any]]) -> dict[str, float]:
    """The means of what `tw_envs.evaluate` returns. `normalised_score` is that of `score / max_score`."""
    means = {name: float(np.mean([row[key] for row in rows])) for name, key in _MEANS.items() if key in rows[0]}
    if all(row.get("max_score") for row in rows):
        means["normalised_score"] = float(np.mean([row["score"] / row["max_score"] for row in rows]))
    return means


def main_metric(scores: dict[str, Any]) -> str:
    """The one that validation chooses by: the finest that the game and the learner give."""
    return next(name for name in ("accuracy", "normalised_score", "success") if name in scores)


def main_score(scores: dict[str, Any]) -> float:
    return float(scores[main_metric(scores)])


def free_play(env_id: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """Without the arguments that a game has for teaching, which give the oracle's command away."""
    teaching = tw_envs.game_info(env_id, **arguments).teaching_arguments
    return {key: value for key, value in arguments.items() if key not in teaching}


def score(
    agent: Any, env_id: str, imitation: bool = False, deterministic: bool | None = None, **arguments: Any
) -> dict[str, Any]:
    """With `imitation`, also how often it picks the oracle's command when given the oracle's history."""
    arguments = {"n_envs": SCORED_AT_ONCE, **arguments}
    imitated = tw_envs.imitation_scores(agent, env_id, **arguments) if imitation else {}
    rows = tw_envs.evaluate(agent, env_id, deterministic=deterministic, **free_play(env_id, arguments))
    return {
        "games": len(rows),
        "play": "greedy" if rows[0]["deterministic"] else "sampled",
        **summarise(rows),
        **imitated,
    }


def game_of_set(env_id: str, arguments: dict[str, Any]) -> gym.Env[Any, Any]:
    """The bare game. `games` is for `evaluate` alone, where the game does not take it."""
    own = {key: value for key, value in arguments.items() if key not in SCORING_OPTIONS}
    if "games" not in tw_envs.game_info(env_id, **own).parameters:
        own.pop("games", None)
    imitation = check_value("imitation", arguments.get("imitation", False), bool)
    return (tw_envs.world_maker if imitation else tw_envs.env_maker)(env_id, **own)()


def check_set(env_id: str, arguments: dict[str, Any]) -> None:
    """Refuses what `score` would, before there is an agent to score."""
    if arguments.get("games") is not None:
        whole_number("games", arguments["games"], 1, _MOST_GAMES)
    with closing(game_of_set(env_id, arguments)) as env:
        if arguments.get("games") is None and hasattr(env, "every_game"):
            env.every_game()
