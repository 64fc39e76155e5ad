"""One agent's mean scores on one set of games."""

from typing import Any

import tw_envs

from ..callbacks import summarise
from .settings import WAYS_TO_PLAY


def score(agent: Any, env_id: str, play: str = "usual", imitation: bool = False, **arguments: Any) -> dict[str, Any]:
    """With `imitation`, also how often it picks the oracle's command when given the oracle's history."""
    rows = tw_envs.evaluate(agent, env_id, n_envs=100, deterministic=WAYS_TO_PLAY[play], **arguments)
    scores = {"games": len(rows), "play": "greedy" if rows[0]["deterministic"] else "sampled", **summarise(rows)}
    return scores | (tw_envs.imitation_scores(agent, env_id, n_envs=100, **arguments) if imitation else {})
