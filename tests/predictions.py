"""What a model says along a fixed walk. The stored samples keep this beside each model."""

import gymnasium as gym
import numpy as np

import tw_envs

STEPS = 24


def predictions(model, env_id, **arguments):
    """Greedy actions while seeded random words are played, and the size of the memory that is left."""
    env, generator = gym.make(env_id, **tw_envs.arguments_for(model, env_id, arguments)), np.random.default_rng(0)
    sizes = env.action_space.sizes
    actions, state, over = [], None, True
    for step in range(STEPS):
        if over:
            observation, _ = env.reset(seed=step)
        batch = {key: part[None] for key, part in observation.items()}
        action, state = model.predict(batch, state=state, episode_start=np.array([over]), deterministic=True)
        actions.append(" ".join(map(str, action.ravel())))
        scores = np.split(generator.random(sum(sizes)) + observation["action_mask"], np.cumsum(sizes)[:-1])
        played = np.array([each.argmax() for each in scores]).reshape(env.action_space.shape)
        observation, _, terminated, truncated, _ = env.step(played)
        over = terminated or truncated
    env.close()
    has_lstm = getattr(getattr(model, "policy", model), "memory", state is not None)
    return {"actions": ", ".join(actions), "memory": float(np.abs(state[0]).sum()) if has_lstm else 0.0}
