"""The encoder of LSTM-DQN (Narasimhan et al. 2015), as Yuan et al. (2018) size it for Coin Collector."""

import torch as th
from gymnasium import spaces
from torch import nn

from tw_envs.common.checks import checked

from ..lstm import Lstm
from ..shapes import Steps, is_exact
from ..sizes import Width
from ..tokens import read_in_groups, token_ids, vocabulary_of
from . import lstm_kernel
from .base import Encoder, Reading
from .cache import EncodingCache

_GROUP_TOKENS = 2048


class LstmExtractor(Encoder):
    """Embeds the goal and the text, runs an LSTM over them, and averages over the tokens.

    :param observation_space: That of a tw-envs game.
    :param embedding_dim: The size of a word's vector.
    :param features_dim: Units of the LSTM.
    """

    @checked
    def __init__(self, observation_space: spaces.Space, embedding_dim: Width = 20, features_dim: Width = 100) -> None:
        super().__init__(observation_space, features_dim)
        self.embedding = nn.Embedding(len(vocabulary_of(observation_space)), embedding_dim, padding_idx=0)
        self.lstm = Lstm(embedding_dim, features_dim)
        self._known = EncodingCache()

    def read(self, inputs: Steps) -> Reading:
        tokens = th.cat([inputs["goal"].long(), token_ids(inputs["text"])], 1)
        return Reading(self._known.encode(self, tokens, self._encode) if is_exact(tokens) else self._encode(tokens))

    def _encode(self, tokens: th.Tensor) -> th.Tensor:
        if is_exact(tokens) and lstm_kernel.can_run(self.lstm):
            return lstm_kernel.mean_states(self.embedding, self.lstm, tokens)
        return read_in_groups(self._mean_states, tokens, _GROUP_TOKENS)[0]

    def _mean_states(self, tokens: th.Tensor) -> tuple[th.Tensor]:
        states = self.lstm(self.embedding(tokens))[0]
        is_token = (tokens != 0).to(states.dtype)
        return ((is_token.unsqueeze(1) @ states).squeeze(1) / is_token.sum(1, keepdim=True).clamp(min=1),)
