"""Draws the games' pictures. Usage: python docs/tools/pictures.py FILE.z8, with the game of docs/own-games.md."""

import sys
from pathlib import Path

import gymnasium as gym
from PIL import Image

import tw_envs  # noqa: F401

# Each is the test game with that number, after so many of the oracle's steps.
PICTURES = {
    "coin-collector": ("TW/CoinCollector-v0", {"mode": "medium", "level": 6}, 0, 4),
    "quests": ("TW/QuestChoice-v0", {"quest": 1}, 0, 1),
    "cooking": ("TW/Cooking-v0", {"level": 3}, 0, 1),
    "own-game": ("TW/Game-v0", {"files": sys.argv[1]}, 0, 1),
}

for name, (env_id, arguments, game, steps) in PICTURES.items():
    env = gym.make(env_id, split="test", render_mode="rgb_array", **arguments)
    env.reset(options={"game": game})
    for _ in range(steps):
        env.step(env.unwrapped.oracle_action())
    Image.fromarray(env.render()).quantize(64).save(Path(__file__).parents[1] / f"pictures/{name}.png", optimize=True)
