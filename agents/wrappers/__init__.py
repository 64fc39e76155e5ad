"""Our batched games as an SB3 VecEnv."""
