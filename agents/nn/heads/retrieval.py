"""Picks one of the candidate commands (the paper's section 4.1.1)."""

import torch as th
from torch import nn

from tw_envs import ChoiceSpace

from ..encoders.history import EncoderKind, SentenceEncoder, Turns, Words
from ..shapes import MASKED, Steps
from ..tokens import occurs_in, token_ids
from .words import draw


class Retrieval(nn.Module):
    def __init__(
        self,
        space: ChoiceSpace,
        encoder: EncoderKind,
        dim: int,
        width: int,
        attention: bool,
        product: bool,
        match: bool,
    ) -> None:
        super().__init__()
        self.encoder = SentenceEncoder(encoder, dim, width)
        self.scorer = nn.Sequential(nn.Linear(2 * width, width), nn.Tanh(), nn.Linear(width, 1))
        self.from_match = nn.Linear(2, width) if match else None
        self._attention, self._product, self._length = attention, product, space.command_length

    def forward(self, turns: Turns, inputs: Steps, words: Words) -> th.Tensor:
        tokens = turns.aliases.gather(1, inputs["candidates"].long())
        commands = self.encoder(tokens.view(-1, self._length), words)[0].view(len(tokens), -1, turns.shared.shape[1])
        if self.from_match is not None:
            commands = commands + self.from_match(self._unmatched(inputs, turns.aliases.shape[1]))
        context = turns.attend(commands) if self._attention else turns.shared.unsqueeze(1).expand_as(commands)
        logits = self.scorer(th.cat([context, commands], 2)).squeeze(2)
        if self._product:
            logits = logits + (context * commands).sum(2)
        return logits.masked_fill(inputs["action_mask"] == 0, MASKED)

    def _unmatched(self, inputs: Steps, vocabulary_size: int) -> th.Tensor:
        """For each candidate, how many of its words the goal lacks, and how many the text lacks."""
        tokens, counts = inputs["candidates"].long(), []
        for key in ("goal", "text"):
            lacks = ~occurs_in(token_ids(inputs[key]), vocabulary_size).gather(1, tokens) & (tokens != 0)
            counts.append(lacks.view(len(tokens), -1, self._length).sum(2))
        return th.stack(counts, 2).float()

    def log_prob(self, turns: Turns, inputs: Steps, words: Words) -> th.Tensor:
        return self(turns, inputs, words).log_softmax(1).gather(1, inputs["action"]).squeeze(1)

    def choose(self, turns: Turns, inputs: Steps, words: Words, deterministic: bool) -> Steps:
        log_probs = self(turns, inputs, words).log_softmax(1)
        actions = (log_probs.argmax(1) if deterministic else draw(log_probs)).unsqueeze(1)
        return {"action": actions, "score": log_probs.gather(1, actions).squeeze(1)}
