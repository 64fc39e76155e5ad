"""sb3-contrib's RecurrentPPO reads the text with our encoder. Usage: python recurrent_ppo.py [STEPS]"""

import sys

from sb3_contrib import RecurrentPPO

import tw_agents
import tw_envs

GAME = "TW/CoinCollector-v0"
steps = int(sys.argv[1]) if len(sys.argv) > 1 else 60_000

envs = tw_agents.make_vec_env(GAME, n_envs=32, games=500, level=5)
network = {"features_extractor_class": tw_agents.TextExtractor, "lstm_hidden_size": 64}
model = RecurrentPPO(
    "MultiInputLstmPolicy",
    envs,
    n_steps=16,
    batch_size=256,
    n_epochs=2,
    gamma=0.7,
    learning_rate=3e-3,
    ent_coef=0.03,
    policy_kwargs=network,
)
model.learn(steps)

rows = tw_envs.evaluate(model, GAME, level=10)
print(f"Won {sum(row['is_success'] for row in rows)} of {len(rows)} unseen games.")
