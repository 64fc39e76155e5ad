"""Writes a command word by word (the paper's section 4.1.2), and can copy entities from the last turn."""

import torch as th
from torch import nn

from tw_envs import Vocabulary, WordSpace
from tw_envs.common.checks import UsageError

from ..encoders.history import ENTITY_GROUPS, Turns, Words
from ..lstm import Lstm, LstmState
from ..shapes import MASKED, Steps
from ..tokens import membership, trimmed
from .words import draw

_END, _START = "<end>", "<start>"


class Generation(nn.Module):
    """The output matrix is the words' own vectors. With `copy`, an entity in the observation is pointed at."""

    tokens: th.Tensor
    is_entity: th.Tensor

    def __init__(
        self, space: WordSpace, vocabulary: Vocabulary, dim: int, width: int, attention: bool, copy: bool, beams: int
    ) -> None:
        super().__init__()
        words, *others = space.slots.values()
        if _END not in words or any(other != words for other in others):
            raise UsageError(
                f"Cloning picks commands in a game of choices, or writes them where every slot has the same words and "
                f"{_END!r} ends a command. This game's slots are {', '.join(space.slots)}: choose another learner."
            )
        self._end, self._start, self._length, self._beams = (
            words.index(_END),
            words.index(_START),
            len(space.slots),
            beams,
        )
        stand_ins = {_END: vocabulary.unknown_id, _START: vocabulary.separator_id}  # no text of the game has these
        self.register_buffer(
            "tokens", th.tensor([stand_ins.get(word) or vocabulary.ids[word] for word in words]), False
        )
        self.register_buffer("is_entity", membership(vocabulary, *ENTITY_GROUPS), False)
        self.initial = nn.Linear(width, 2 * width)
        self.lstm = Lstm(dim, 2 * width)
        self.attention = nn.Linear(2 * width, width) if attention else None
        self.output = nn.Linear((3 if attention else 2) * width, dim)
        self.pointer = nn.Linear(self.output.in_features, width) if copy else None

    def forward(
        self, turns: Turns, previous: th.Tensor, memory: LstmState, words: Words
    ) -> tuple[th.Tensor, LstmState]:
        """Log-probabilities (N, S, words) of what follows each of the (N, S) previous words."""
        vectors = words.vectors(turns.aliases[:, self.tokens])
        states, memory = self.lstm(vectors.take_along_dim(previous.unsqueeze(2), 1), memory)
        if self.attention is not None:
            states = th.cat([states, turns.attend(self.attention(states))], 2)
        logits = self.output(states) @ vectors.mT
        if self.pointer is not None:
            pointed = self.pointer(states) @ turns.text_states.mT
            stands_at = (turns.text.unsqueeze(2) == self.tokens) & self.is_entity[self.tokens]
            copied = pointed.unsqueeze(3).masked_fill(~stands_at.unsqueeze(1), MASKED).logsumexp(2)
            logits = th.where(stands_at.any(1, keepdim=True), copied, logits)
        return logits.log_softmax(2), memory

    def log_prob(self, turns: Turns, inputs: Steps, words: Words) -> th.Tensor:
        """With teacher forcing, summed over each command's words and its end."""
        targets, turns = inputs["action"], self._entities_only(turns)
        previous = nn.functional.pad(targets[:, :-1], (1, 0), value=self._start)
        log_probs = self(turns, previous, self._first_memory(turns), words)[0].gather(2, targets.unsqueeze(2))
        return (log_probs.squeeze(2) * (previous != self._end)).sum(1)

    def choose(self, turns: Turns, inputs: Steps, words: Words, deterministic: bool) -> Steps:
        """Beam search, or else one sample."""
        count, beams = len(turns.shared), self._beams if deterministic else 1
        turns = Turns(*[part.repeat_interleave(beams, 0) for part in self._entities_only(turns)])
        memory, written = self._first_memory(turns), turns.text.new_full((count * beams, 1), self._start)
        scores = turns.shared.new_full((count, beams), MASKED)
        scores[:, 0] = 0
        only_end = th.where(th.arange(len(self.tokens), device=scores.device) == self._end, 0, MASKED)
        for _ in range(self._length):
            log_probs, memory = self(turns, written[:, -1:], memory, words)
            log_probs = th.where(written[:, -1:] == self._end, only_end, log_probs.squeeze(1))
            if deterministic:
                scores, best = (scores.view(-1, 1) + log_probs).view(count, -1).topk(beams)
            else:
                best = draw(log_probs).unsqueeze(1)
                scores = scores + log_probs.gather(1, best)
            rows = (best // len(self.tokens) + beams * th.arange(count, device=best.device).unsqueeze(1)).flatten()
            written = th.cat([written[rows], best.view(-1, 1) % len(self.tokens)], 1)
            memory = memory[0][:, rows], memory[1][:, rows]
        return {"action": written[::beams, 1:], "score": scores[:, 0]}

    def _first_memory(self, turns: Turns) -> LstmState:
        hidden = self.initial(turns.shared).unsqueeze(0)
        return hidden.tanh(), hidden

    def _entities_only(self, turns: Turns) -> Turns:
        """Drop the observation's other tokens, which can never be copied."""
        is_entity = self.is_entity[turns.text]
        at = (~is_entity).byte().argsort(dim=1, stable=True)
        entities = trimmed((turns.text * is_entity).gather(1, at))
        states = turns.text_states.take_along_dim(at[:, : entities.shape[1], None], 1)
        return turns._replace(text=entities, text_states=states)
