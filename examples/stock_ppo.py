"""SB3's PPO trains our policy. Usage: python stock_ppo.py [STEPS]"""

import sys

from stable_baselines3 import PPO

import tw_agents
import tw_envs

GAME = "TW/CoinCollector-v0"
steps = int(sys.argv[1]) if len(sys.argv) > 1 else 60_000

envs = tw_agents.make_vec_env(GAME, n_envs=32, games=500)
model = PPO(
    tw_agents.WordPolicy, envs, n_steps=16, batch_size=256, n_epochs=2, gamma=0.7, learning_rate=3e-3, ent_coef=0.03
)
model.learn(steps)

rows = tw_envs.evaluate(model, GAME, level=20)
print(f"Won {sum(row['is_success'] for row in rows)} of {len(rows)} unseen games.")
