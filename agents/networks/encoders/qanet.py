"""QAit's transformer encoder (Yuan et al. 2019), built from the blocks of QANet (Yu et al. 2018)."""

import torch as th
from gymnasium import spaces
from torch import nn
from torch.nn import functional as F

from ..reading import MASKED, Encoder, Inputs, Mentions, Reading, membership, trimmed, vocabulary_of

_LETTERS_READ = 16


class QANetExtractor(Encoder):
    """One block for text and question, context-query attention, `blocks` more, and a maximum over tokens.

    Departure: the word vectors are learned from scratch, where the paper's are frozen fastText vectors.
    """

    letters: th.Tensor
    is_mention: th.Tensor

    def __init__(
        self,
        observation_space: spaces.Space,
        features_dim: int = 64,
        word_dim: int = 300,
        letter_dim: int = 32,
        blocks: int = 3,
        mentions: bool = False,
    ) -> None:
        super().__init__(observation_space, features_dim)
        vocabulary = vocabulary_of(observation_space)
        self.mention_dim = features_dim if mentions else 0
        letters = [list(word.encode()[:_LETTERS_READ].ljust(_LETTERS_READ, b"\0")) for word in vocabulary.words]
        self.register_buffer("letters", th.tensor(letters), persistent=False)
        self.register_buffer("is_mention", membership(vocabulary, *vocabulary.groups), persistent=False)
        self.word_embedding = nn.Embedding(len(vocabulary), word_dim)
        self.letter_embedding = nn.Embedding(256, letter_dim, padding_idx=0)
        self.letter_convolution = nn.Conv1d(letter_dim, letter_dim, 5, padding=2)
        self.projection = nn.Linear(word_dim + letter_dim, features_dim)
        self.shared_block = Block(features_dim)
        self.attention = ContextQueryAttention(features_dim)
        self.blocks = nn.ModuleList(Block(features_dim) for _ in range(blocks))

    def read(self, inputs: Inputs) -> Reading:
        text, goal = trimmed(inputs["text"]), trimmed(inputs["goal"])
        in_text, in_goal = text != 0, goal != 0
        context = self.shared_block(self._embed(text), in_text)
        query = self.shared_block(self._embed(goal), in_goal)
        states = self.attention(context, query, in_text, in_goal)
        for block in self.blocks:
            states = block(states, in_text)
        summary = states.masked_fill(~in_text.unsqueeze(2), MASKED).amax(1) * in_text[:, :1]
        if not self.mention_dim:
            return Reading(summary)
        rows, at = self.is_mention[text].nonzero(as_tuple=True)
        return Reading(summary, Mentions(rows, text[rows, at], text[rows, at - 1], states[rows, at]))

    def _embed(self, tokens: th.Tensor) -> th.Tensor:
        words, where = tokens.unique(return_inverse=True)
        letters = self.letter_embedding(self.letters[words]).transpose(1, 2)
        spelling = self.letter_convolution(letters).relu().amax(2)
        return self.projection(th.cat([self.word_embedding(words), spelling], 1))[where]


class Block(nn.Module):
    """Positions, two separable convolutions, one head of self-attention, and a feed-forward layer."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(4))
        self.convolutions = nn.ModuleList(
            nn.Sequential(nn.Conv1d(width, width, 7, padding=3, groups=width), nn.Conv1d(width, width, 1), nn.ReLU())
            for _ in range(2)
        )
        self.attention_input = nn.Linear(width, 3 * width)
        self.attention_output = nn.Linear(width, width)
        self.feed_forward = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width))

    def forward(self, states: th.Tensor, present: th.Tensor) -> th.Tensor:
        states = states + _positions(states)
        for norm, convolution in zip(self.norms, self.convolutions, strict=False):
            states = states + convolution((norm(states) * present.unsqueeze(2)).transpose(1, 2)).transpose(1, 2)
        query, key, value = self.attention_input(self.norms[2](states)).unsqueeze(1).chunk(3, 3)
        attended = F.scaled_dot_product_attention(query, key, value, ~present[:, None, None] * MASKED)
        states = states + self.attention_output(attended.squeeze(1))
        return states + self.feed_forward(self.norms[3](states))


class ContextQueryAttention(nn.Module):
    """Trilinear similarity between text and question, attended in both directions."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weights = nn.Parameter(th.randn(3, width) / width**0.5)
        self.output = nn.Linear(4 * width, width)

    def forward(self, context: th.Tensor, query: th.Tensor, in_context: th.Tensor, in_query: th.Tensor) -> th.Tensor:
        of_context, of_query, of_both = self.weights
        similarity = (context * of_both) @ query.mT + (context @ of_context)[:, :, None] + (query @ of_query)[:, None]
        over_query = similarity.masked_fill(~in_query[:, None], MASKED).softmax(2)
        over_context = similarity.masked_fill(~in_context[:, :, None], MASKED).softmax(1)
        asked, relevant = over_query @ query, over_query @ (over_context.mT @ context)
        return self.output(th.cat([context, asked, context * asked, context * relevant], 2))


def _positions(states: th.Tensor) -> th.Tensor:
    _, length, width = states.shape
    rates = 1e4 ** -th.linspace(0, 1, width // 2, device=states.device)
    angles = th.arange(length, device=states.device).unsqueeze(1) * rates
    return th.cat([angles.sin(), angles.cos()], 1)
