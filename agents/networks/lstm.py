"""The encoder of LSTM-DQN (Narasimhan et al. 2015), as Yuan et al. (2018) size it for Coin Collector."""

import torch as th
from gymnasium import spaces
from torch import nn

from .reading import Encoder, Inputs, Reading, trimmed, vocabulary_of


class LstmExtractor(Encoder):
    """Embeds the goal and the text, runs an LSTM over them, and averages over the tokens."""

    def __init__(self, observation_space: spaces.Space, embedding_dim: int = 20, features_dim: int = 100) -> None:
        super().__init__(observation_space, features_dim)
        self.embedding = nn.Embedding(len(vocabulary_of(observation_space)), embedding_dim, padding_idx=0)
        self.lstm = nn.LSTM(embedding_dim, features_dim, batch_first=True)

    def read(self, inputs: Inputs) -> Reading:
        tokens = th.cat([inputs["goal"].long(), trimmed(inputs["text"])], 1)
        present = (tokens != 0).unsqueeze(2)
        # Trimming and masking is three times as fast as a packed sequence.
        states, _ = self.lstm(self.embedding(tokens))
        return Reading((states * present).sum(1) / present.sum(1).clamp(min=1))
