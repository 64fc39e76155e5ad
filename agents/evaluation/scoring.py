"""One agent's mean scores on one set of games."""

from typing import Any

import numpy as np

import tw_envs

_MEANS = {"success": "is_success", "steps_played": "steps", "sufficient_information": "sufficient_information"}


def summarise(rows: list[dict[str, Any]]) -> dict[str, float]:
    """The means of what `tw_envs.evaluate` returns."""
    return {name: float(np.mean([row[key] for row in rows])) for name, key in _MEANS.items() if key in rows[0]}


def free_play(arguments: dict[str, Any]) -> dict[str, Any]:
    """A list of sampled candidates gives the oracle's command away, so an agent on its own never gets it."""
    return {key: value for key, value in arguments.items() if key != "candidates"}


def score(
    agent: Any, env_id: str, imitation: bool = False, deterministic: bool | None = None, **arguments: Any
) -> dict[str, Any]:
    """With `imitation`, also how often it picks the oracle's command when given the oracle's history."""
    arguments = {"n_envs": 100, **arguments}
    imitated = tw_envs.imitation_scores(agent, env_id, **arguments) if imitation else {}
    rows = tw_envs.evaluate(agent, env_id, deterministic=deterministic, **free_play(arguments))
    return {
        "games": len(rows),
        "play": "greedy" if rows[0]["deterministic"] else "sampled",
        **summarise(rows),
        **imitated,
    }
