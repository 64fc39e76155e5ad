"""Plays one game of QAit through Gymnasium, with the oracle choosing the commands."""

import gymnasium as gym

env = gym.make("tw_envs:TW/QAit-v0", question="attribute", map="random")
game = env.unwrapped
observation, info = env.reset(seed=0)
print(game.vocabulary.decode(observation["goal"]))

over = False
while not over:
    action = game.oracle_action()
    observation, reward, terminated, truncated, info = env.step(action)
    print(f"{game.command_from(action):28} reward {reward:.2f}")
    over = terminated or truncated
print(info)
