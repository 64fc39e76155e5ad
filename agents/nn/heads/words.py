"""One head for each slot of an action."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import torch as th
from torch import nn

from tw_envs import ActionSpace, ChoiceSpace, Vocabulary

from ..body import Latent
from ..encoders.base import Mentions
from ..shapes import MASKED, max_by, pick, runs
from ..tokens import NAME_GROUPS
from .candidates import CandidateHead
from .noisy import MakeLinear

Condition = Literal["sample", "logits", "probabilities", "none"]
ANSWER_SLOT = "answer"


class WordHead(nn.Module):
    """Gives each word `outputs` numbers.

    With mentions it is a pointer head: a word is scored from where it stands in the text, and names,
    which have no output row of their own, are told apart by that alone.
    """

    row_of_word: th.Tensor
    output_of_word: th.Tensor
    token_of_word: th.Tensor
    word_of_token: th.Tensor

    def __init__(
        self,
        words: Sequence[str],
        vocabulary: Vocabulary,
        width: int,
        mention_dim: int,
        outputs: int = 1,
        linear: MakeLinear = nn.Linear,
    ) -> None:
        super().__init__()
        tokens = [vocabulary.ids.get(word, -1) for word in words]
        group_of = {token: name for name in NAME_GROUPS for token in vocabulary.groups.get(name, ())}
        kinds = [group_of.get(token, index) if mention_dim else index for index, token in enumerate(tokens)]
        rows = list(dict.fromkeys(kinds))
        word_of_token = th.full((len(vocabulary) + 1,), -1)  # the spare entry takes words that no text has
        word_of_token[tokens] = th.arange(len(words))
        self.register_buffer("word_of_token", word_of_token, persistent=False)
        self.register_buffer("row_of_word", th.tensor([rows.index(kind) for kind in kinds]), persistent=False)
        output_of_word = (outputs * self.row_of_word.unsqueeze(1) + th.arange(outputs)).flatten()
        self.register_buffer("output_of_word", output_of_word, persistent=False)
        self.register_buffer("token_of_word", th.tensor(tokens), persistent=False)
        self.rows, self.outputs = len(rows), outputs
        self.direct = linear(width, self.rows * outputs)
        # One more feature tells whether the mention follows the word that the head before chose.
        self._query_dim = mention_dim + 1
        self.query = linear(width, outputs * self._query_dim) if mention_dim else None

    def forward(self, context: th.Tensor, latent: Latent, after_token: th.Tensor | None = None) -> th.Tensor:
        """Scores of shape (steps, words, outputs)."""
        batch, words = context.shape[0], len(self.row_of_word)
        scores = self.direct(context).view(batch, self.rows, self.outputs)
        if self.query is None or not isinstance(latent.mentions, Mentions):
            return scores
        mentions = latent.mentions
        word = self.word_of_token.take(mentions.tokens)
        mine = pick(word >= 0, among=mentions.real)
        cell_of, order = (mentions.rows * words + word.clamp(min=0)).take(mine.at).sort()
        at, rows, real = mine.at.take(order), cell_of // words, None if mine.real is None else mine.real.take(order)

        query = self.query(context).index_select(0, rows).view(-1, self.outputs, self._query_dim)
        follows = th.zeros_like(rows, dtype=th.bool)
        if after_token is not None:
            follows = mentions.previous_tokens.take(at) == after_token.take(rows)
        features = th.cat([follows.unsqueeze(1), mentions.features.index_select(0, at) / 4], 1)
        pointed = (query * features.unsqueeze(1)).sum(2)
        # A word that stands in several places gets its best score.
        cells, run_of = runs(cell_of)
        spread = scores.view(batch, -1).index_select(1, self.output_of_word).view(-1, self.outputs)
        return spread.index_add(0, cells, max_by(pointed, run_of, len(cells), real)).view(batch, words, self.outputs)


def make_heads(
    space: ActionSpace,
    vocabulary: Vocabulary,
    width: int,
    mention_dim: int,
    outputs: int,
    linear: MakeLinear,
    candidate_dim: int = 0,
) -> list[Any]:
    """One for each slot. A verb is not looked for in the text."""
    if isinstance(space, ChoiceSpace):
        return [CandidateHead(space, vocabulary, width, candidate_dim, outputs, linear)]
    return [
        WordHead(words, vocabulary, width, mention_dim if slot else 0, outputs, linear)
        for slot, words in enumerate(space.slots.values())
    ]


class Choice(NamedTuple):
    actions: th.Tensor  # (steps, slots)
    log_prob: th.Tensor  # (steps,)
    entropy: th.Tensor  # (steps,): summed over the words
    slots: list[th.Tensor]  # (steps, words): each slot's log-probabilities, given the words chosen before it


class PolicyHeads(nn.Module):
    """Draws a command word by word. `condition` says what each head reads of the one before it.

    A slot that the verb ignores takes its likeliest word, and adds nothing to log-probability or entropy.
    The answer's head reads no other head, since the last step reads the answer whatever the verb.
    """

    reads: th.Tensor

    def __init__(
        self,
        space: ActionSpace,
        vocabulary: Vocabulary,
        width: int,
        mention_dim: int,
        condition: Condition,
        candidate_dim: int = 0,
    ) -> None:
        super().__init__()
        self.condition = condition
        self.columns = space.columns
        self.register_buffer("reads", th.as_tensor(space.reads), persistent=False)
        self._is_always_read = [bool(column.all()) for column in space.reads.T]
        self.heads = make_heads(space, vocabulary, width, mention_dim, 1, nn.Linear, candidate_dim)
        self.words = nn.ModuleList(self.heads)
        self.layers = nn.ModuleList(nn.Linear(width, width) for _ in self.heads)
        self.links = nn.ModuleDict()
        for slot, name in enumerate(space.slots):
            if slot and name != ANSWER_SLOT and condition != "none":
                before = self.heads[slot - 1]
                words = self.columns[slot].start if condition == "probabilities" else len(before.row_of_word)
                link = nn.Embedding(before.rows, width) if condition == "sample" else nn.Linear(words, width)
                self.links[str(slot)] = link
        for head in self.heads:  # start near the uniform policy
            for parameter in head.direct.parameters():
                parameter.data *= 0.01

    def forward(
        self,
        latent: Latent,
        mask: th.Tensor,
        actions: th.Tensor | None = None,
        deterministic: bool = False,
        with_entropy: bool = True,
    ) -> Choice:
        """Choose actions, or score the given ones. Acting needs no entropy, and gets 0 for it."""
        forbidden = mask == 0
        chosen: list[th.Tensor] = []
        slots: list[th.Tensor] = []
        logits = said = log_prob = entropy = latent.shared.new_zeros(())
        read = None  # whether the verb reads the slot, unless all verbs do
        for slot, (head, layer, columns) in enumerate(zip(self.heads, self.layers, self.columns, strict=True)):
            context, after_token = layer(latent.shared), None
            if str(slot) in self.links and self.condition == "logits":
                context = context + self.links[str(slot)](logits)
            elif str(slot) in self.links and self.condition == "probabilities":
                context = context + self.links[str(slot)](th.cat([each.softmax(1) for each in slots], 1))
            elif str(slot) in self.links:
                before = self.heads[slot - 1]
                word = chosen[-1] if read is None else chosen[-1] * read
                said = said.add(self.links[str(slot)](before.row_of_word.take(word)), alpha=0.5)
                context, after_token = context + said, before.token_of_word.take(word)
            logits = head(context.relu(), latent, after_token).squeeze(2)
            log_p = logits.masked_fill(forbidden[:, columns], MASKED).log_softmax(1)
            slots.append(log_p)
            read = None if self._is_always_read[slot] else self.reads[:, slot].take(chosen[0])
            if actions is not None:
                chosen.append(actions[:, slot])
            elif deterministic:
                chosen.append(log_p.argmax(1))
            else:
                chosen.append(draw(log_p) if read is None else draw(log_p).where(read, log_p.argmax(1)))
            log_prob = log_prob + _if_read(log_p.gather(1, chosen[-1].unsqueeze(1)).squeeze(1), read)
            if with_entropy:  # `exp` is many times slower than `softmax` on masked words
                entropy = entropy - _if_read((log_p.softmax(1) * log_p).sum(1), read)
        return Choice(th.stack(chosen, 1), log_prob, entropy, slots)


def _if_read(values: th.Tensor, read: th.Tensor | None) -> th.Tensor:
    return values if read is None else values * read


def draw(logits: th.Tensor) -> th.Tensor:
    """Sample each row with one random number, which is much quicker than `multinomial` on wide rows."""
    cumulative = logits.softmax(1).cumsum(1)
    total = cumulative[:, -1:]
    threshold = (1 - th.rand_like(total)) * total
    return th.searchsorted(cumulative, threshold).squeeze(1).clamp_(max=logits.shape[1] - 1)  # NaN sorts last
