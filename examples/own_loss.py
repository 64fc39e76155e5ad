"""A loss of one's own, on a policy learner and on a Q-learner. Usage: python own_loss.py [STEPS]"""

import sys
from functools import partial

import torch

import tw_agents
import tw_envs

budget = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000


class RewardPrediction(tw_agents.AuxiliaryLoss):
    def __init__(self, observation_space, action_space, width, weight=1.0):
        super().__init__(observation_space, action_space, width)
        self.weight = weight
        self.head = torch.nn.Linear(width, 1)

    def forward(self, latent, steps):
        predicted = self.head(latent).squeeze(1)
        return {"reward_loss": torch.nn.functional.mse_loss(predicted, steps["reward"])}


for learner, policy in ((tw_agents.REINFORCE, "WordPolicy"), (tw_agents.WordDQN, "WordQPolicy")):
    envs = tw_agents.make_vec_env("TW/CoinCollector-v0", n_envs=16, level=5, games=100)
    model = learner(policy, envs, auxiliary_losses=[partial(RewardPrediction, weight=0.1)], seed=0).learn(budget)
    rows = tw_envs.evaluate(model, "TW/CoinCollector-v0", level=5)
    print(f"{learner.__name__}: Won {sum(row['is_success'] for row in rows)} of {len(rows)} unseen games.")
