"""Stock PPO with the feature-expectation loss. Usage: python feature_expectations.py [STEPS]"""

import sys

from stable_baselines3 import PPO

import tw_agents
import tw_envs

GAME = "TW/CoinCollector-v0"
steps = int(sys.argv[1]) if len(sys.argv) > 1 else 60_000

envs = tw_agents.make_vec_env(GAME, n_envs=32, games=500)
loss = tw_agents.feature_expectations(source="demonstrations")  # logged as train/feature_expectation_loss
model = PPO(
    tw_agents.WordPolicy,
    envs,
    n_steps=16,
    batch_size=256,
    n_epochs=2,
    gamma=0.7,
    learning_rate=3e-3,
    ent_coef=0.03,
    **loss,
)
model.learn(steps)

rows = tw_envs.evaluate(model, GAME, level=20)
print(f"Won {sum(row['is_success'] for row in rows)} of {len(rows)} unseen games.")
