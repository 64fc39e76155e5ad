"""The encoder of LSTM-DQN (Narasimhan et al. 2015), as Yuan et al. (2018) size it for Coin Collector."""

import torch as th
from gymnasium import spaces
from torch import nn

from tw_envs.common.checks import checked

from ..reading import Encoder, Inputs, Reading, trimmed, vocabulary_of
from ..sizes import Width
from . import lstm_kernel
from .cache import EncodingCache

_GROUP = 32  # texts that the LSTM reads at once
_State = tuple[th.Tensor, th.Tensor]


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
        self.lstm = nn.LSTM(embedding_dim, features_dim, batch_first=True)
        self._known = EncodingCache()

    def read(self, inputs: Inputs) -> Reading:
        tokens = th.cat([inputs["goal"].long(), trimmed(inputs["text"])], 1)
        return Reading(self._known.encode(self, tokens, self._mean_states))

    def _mean_states(self, tokens: th.Tensor) -> th.Tensor:
        if lstm_kernel.can_run(self.lstm):
            return lstm_kernel.mean_states(self.embedding, self.lstm, tokens)
        if len(tokens) <= _GROUP // 2:
            return self._sum_states(_cut(tokens))[0] / (tokens != 0).sum(1, keepdim=True).clamp(min=1)
        # What all texts begin with, such as the goal, is read once. The rest is read beside texts of its length.
        shared = int((tokens[:, :-1] == tokens[:1, :-1]).all(0).cumprod(0).sum())
        start, state = self._sum_states(tokens[:1, :shared]) if shared else (0, None)
        order = _ends(tokens).argsort(stable=True)
        groups = order.tensor_split(-(-len(order) // _GROUP) + 1)
        sums = th.cat([self._sum_states(_cut(tokens[rows, shared:]), state)[0] for rows in groups])[order.argsort()]
        return (start + sums) / (tokens != 0).sum(1, keepdim=True).clamp(min=1)

    def _sum_states(self, tokens: th.Tensor, state: _State | None = None) -> tuple[th.Tensor, _State]:
        if state is not None:
            hidden, cell = (part.expand(-1, len(tokens), -1).contiguous() for part in state)
            state = hidden, cell
        # Trimming and masking is three times as fast as a packed sequence.
        states, after = self.lstm(self.embedding(tokens), state)
        return ((tokens != 0).unsqueeze(1).to(states.dtype) @ states).squeeze(1), after


def _ends(tokens: th.Tensor) -> th.Tensor:
    """Where each row's last token stands. A short goal leaves padding in the middle."""
    return ((tokens != 0) * th.arange(1, tokens.shape[1] + 1, device=tokens.device)).amax(1)


def _cut(tokens: th.Tensor) -> th.Tensor:
    return tokens[:, : max(1, int(_ends(tokens).max()))]
