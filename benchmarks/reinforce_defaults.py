"""REINFORCE as it comes, on SB3's stock envs: 100 level-10 games for training, unseen level-20 games for the test."""

import torch
from stable_baselines3.common.env_util import make_vec_env

import tw_agents
import tw_envs

GAME = "tw_envs:TW/CoinCollector-v0"

torch.set_num_threads(1)
for seed in range(5):
    envs = make_vec_env(GAME, n_envs=16, env_kwargs={"games": 100})
    model = tw_agents.REINFORCE("WordPolicy", envs, seed=seed).learn(400_000)
    rows = tw_envs.evaluate(model, GAME, level=20)
    print(f"seed {seed}: won {sum(row['is_success'] for row in rows)} of {len(rows)}", flush=True)
