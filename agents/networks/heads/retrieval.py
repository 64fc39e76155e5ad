"""Picks one of the candidate commands (the paper's section 4.1.1)."""

import torch as th
from torch import nn

from tw_envs import ChoiceSpace

from ..encoders.history import SentenceEncoder, Turns, Words
from ..reading import MASKED, Inputs


class Retrieval(nn.Module):
    def __init__(self, space: ChoiceSpace, encoder: str, dim: int, width: int, attention: bool, product: bool) -> None:
        super().__init__()
        self.encoder = SentenceEncoder(encoder, dim, width)
        self.scorer = nn.Sequential(nn.Linear(2 * width, width), nn.Tanh(), nn.Linear(width, 1))
        self._attention, self._product, self._length = attention, product, space.command_length

    def forward(self, turns: Turns, inputs: Inputs, words: Words) -> th.Tensor:
        tokens = turns.aliases.gather(1, inputs["candidates"].long())
        commands = self.encoder(tokens.view(-1, self._length), words)[0].view(len(tokens), -1, turns.history.shape[1])
        context = turns.attend(commands) if self._attention else turns.history.unsqueeze(1).expand_as(commands)
        logits = self.scorer(th.cat([context, commands], 2)).squeeze(2)
        if self._product:
            logits = logits + (context * commands).sum(2)
        return logits.masked_fill(inputs["action_mask"] == 0, MASKED)

    def negative_log_likelihood(self, turns: Turns, inputs: Inputs, words: Words) -> th.Tensor:
        return nn.functional.cross_entropy(self(turns, inputs, words), inputs["action"])

    def choose(self, turns: Turns, inputs: Inputs, words: Words, deterministic: bool) -> th.Tensor:
        logits = self(turns, inputs, words)
        return logits.argmax(1) if deterministic else th.distributions.Categorical(logits=logits).sample()
