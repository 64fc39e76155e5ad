"""REINFORCE with an encoder of one's own. Usage: python own_encoder.py [STEPS]"""

import sys

from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn

import tw_agents
import tw_envs

GAME = "TW/CoinCollector-v0"
steps = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000


class Trigrams(BaseFeaturesExtractor):
    def __init__(self, observation_space, features_dim=64):
        super().__init__(observation_space, features_dim)
        self.embedding = nn.Embedding(len(observation_space["text"].vocabulary), 32, padding_idx=0)
        self.convolution = nn.Conv1d(32, features_dim, 3)

    def forward(self, observations):
        tokens = observations["text"].long()  # SB3 hands the ids over as floats
        return self.convolution(self.embedding(tokens).mT).relu().amax(2)


envs = tw_agents.make_vec_env(GAME, n_envs=16, games=500, level=5, max_steps=20)
model = tw_agents.REINFORCE("WordPolicy", envs, policy_kwargs={"features_extractor_class": Trigrams})
model.learn(steps)

rows = tw_envs.evaluate(model, GAME, level=10)
print(f"Won {sum(row['is_success'] for row in rows)} of {len(rows)} unseen games.")
