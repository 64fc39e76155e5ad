"""Shows an agent at play."""

import inspect
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from stable_baselines3.common.utils import set_random_seed

import tw_envs

from ..files import drafting


def frames(
    agent: Any, env_id: str, arguments: dict[str, Any], render_mode: str, game: int, deterministic: bool
) -> Iterator[Any]:
    """What the env renders at each step of one game. As text, a last frame tells how it ended."""
    if "render_mode" not in tw_envs.default_arguments(env_id):
        raise tw_envs.UsageError(f"{env_id} cannot be watched: give the game an argument render_mode.")
    arguments = tw_envs.arguments_for(agent, env_id, arguments) | {"render_mode": render_mode}
    takes_masks = "action_masks" in inspect.signature(agent.predict).parameters
    with closing(tw_envs.make_batch(env_id, 1, **arguments)) as batch:
        env = batch.env(0)
        observation, info = env.reset(seed=game, options={"game": game})
        set_random_seed(game % 2**32)
        yield env.render()
        state, over = None, False
        while not over:
            masks = {"action_masks": env.get_wrapper_attr("action_masks")()} if takes_masks else {}
            action, state = agent.predict(observation, state=state, deterministic=deterministic, **masks)
            observation, _, terminated, truncated, info = env.step(action)
            over = terminated or truncated
            yield env.render()
        if render_mode == "ansi":
            yield f"The agent {'won' if info.get('is_success') else 'lost'}."


def save_gif(pictures: list[Any], path: Path, seconds_per_step: float) -> None:
    first, *rest = (Image.fromarray(np.asarray(picture)) for picture in pictures)
    durations = [1000 * seconds_per_step] * len(rest) + [2500]
    with drafting(path) as draft:
        first.save(draft, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
