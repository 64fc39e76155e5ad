"""QAit's transformer encoder (Yuan et al. 2019), built from the blocks of QANet (Yu et al. 2018)."""

import torch as th
from gymnasium import spaces
from torch import nn
from torch.nn import functional as F

from tw_envs.common.checks import FilePath, checked, refusal

from ..reading import MASKED, Encoder, Inputs, Mentions, Reading, membership, trimmed, vocabulary_of
from ..sizes import Depth, Width
from ..vectors import FrozenEmbedding
from .cache import distinct_rows
from .packing import GAP, Packing

_LETTERS_READ = 16
_GROUP = 24  # texts read at once, so that their states stay in the processor's cache


class QANetExtractor(Encoder):
    """One block for text and question, context-query attention, `blocks` more, and a maximum over tokens.

    :param observation_space: That of a tw-envs game.
    :param features_dim: The width of the blocks, an even number.
    :param word_dim: The size of a word's vector.
    :param letter_dim: The size of the vector that is made from a word's spelling.
    :param blocks: How many blocks follow the attention.
    :param mentions: Also offer the state of each word that an action can use, for pointer heads.
    :param vectors: A word-vector file or a Hugging Face model, kept frozen as the paper keeps fastText's.
        By default, the vectors are learned.
    :param matching_start: Start from weights with which a word of the question finds itself in the text: their
        attention is a dot product, and words outweigh their positions. By default, all weights start at random.
    """

    letters: th.Tensor
    is_mention: th.Tensor

    @checked
    def __init__(
        self,
        observation_space: spaces.Space,
        features_dim: Width = 64,
        word_dim: Width = 300,
        letter_dim: Width = 32,
        blocks: Depth = 3,
        mentions: bool = False,
        vectors: FilePath | None = None,
        matching_start: bool = False,
    ) -> None:
        if features_dim % 2:
            raise refusal("features_dim", features_dim, "give an even number")
        super().__init__(observation_space, features_dim)
        vocabulary = vocabulary_of(observation_space)
        self.mention_dim = features_dim if mentions else 0
        letters = [list(word.encode()[:_LETTERS_READ].ljust(_LETTERS_READ, b"\0")) for word in vocabulary.words]
        self.register_buffer("letters", th.tensor(letters), persistent=False)
        self.register_buffer("is_mention", membership(vocabulary, *vocabulary.groups), persistent=False)
        self.word_embedding = (
            nn.Embedding(len(vocabulary), word_dim)
            if vectors is None
            else FrozenEmbedding(vectors, vocabulary, word_dim)
        )
        self.letter_embedding = nn.Embedding(256, letter_dim, padding_idx=0)
        self.letter_convolution = nn.Conv1d(letter_dim, letter_dim, 5, padding=2)
        self.projection = nn.Linear(word_dim + letter_dim, features_dim)
        if matching_start:
            self.projection.weight.data *= 3
        self.shared_block = Block(features_dim)
        self.attention = ContextQueryAttention(features_dim, matching_start)
        self.blocks = nn.ModuleList(Block(features_dim) for _ in range(blocks))

    def read(self, inputs: Inputs) -> Reading:
        goal, text = trimmed(inputs["goal"]), trimmed(inputs["text"])
        pairs, place_of = th.cat([goal, text], 1), None
        if not self.mention_dim:
            pairs, place_of = distinct_rows(pairs)
        words, word_rows = pairs.unique(return_inverse=True)
        vectors = self._embed(words)
        groups = zip(pairs.split(_GROUP), word_rows.split(_GROUP), strict=True)
        parts = [self._encode(tokens, rows, vectors, goal.shape[1]) for tokens, rows in groups]
        summary, features = (th.cat(part) for part in zip(*parts, strict=True))
        if place_of is not None:
            return Reading(summary.index_select(0, place_of))
        rows, at = self.is_mention[text].nonzero(as_tuple=True)
        return Reading(summary, Mentions(rows, text[rows, at], text[rows, at - 1], features))

    def _encode(
        self, tokens: th.Tensor, word_rows: th.Tensor, vectors: th.Tensor, goal_length: int
    ) -> tuple[th.Tensor, th.Tensor]:
        """Each row holds a question and a text. Gives the texts' summaries, and the states of their mentions."""
        goal, text = tokens.tensor_split([goal_length], 1)
        count, longest = len(tokens), max(goal.shape[1], text.shape[1])
        # Questions and texts share a block, so they go through it together.
        rows = th.cat([F.pad(part, (0, longest - part.shape[1])) for part in word_rows.tensor_split([goal_length], 1)])
        lengths = th.cat([goal.count_nonzero(1), text.count_nonzero(1)])
        both, texts = Packing(lengths), Packing(lengths[count:])
        signal = _position_signal(longest, vectors)
        states = self.shared_block(vectors.index_select(0, both.pack(rows)) + signal[both.positions], both)
        query, context = both.unpack(states).chunk(2)
        states = self.attention(context, query[:, :goal_length], texts, both.in_text[:count, :goal_length])
        signal = signal[texts.positions]
        for block in self.blocks:
            states = block(states + signal, texts)
        if not self.mention_dim:
            return texts.maximum(states), states.new_zeros(0)
        return texts.maximum(states), states[self.is_mention[texts.pack(text)] & texts.is_token]

    def _embed(self, words: th.Tensor) -> th.Tensor:
        # The convolution as a matrix product, since the number of words changes with every call.
        layer = self.letter_convolution
        windows = F.pad(self.letter_embedding(self.letters[words]), (0, 0, 2, 2)).unfold(1, 5, 1)
        spelling = F.linear(windows.flatten(2), layer.weight.flatten(1), layer.bias).amax(1).relu()
        return self.projection(th.cat([self.word_embedding(words), spelling], 1))


class Block(nn.Module):
    """Two separable convolutions, one head of self-attention, and a feed-forward layer."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(4))
        self.convolutions = nn.ModuleList(SeparableConvolution(width) for _ in range(2))
        self.attention_input = nn.Linear(width, 3 * width)
        self.attention_output = nn.Linear(width, width)
        self.feed_forward = nn.Sequential(nn.Linear(width, width), nn.ReLU(inplace=True), nn.Linear(width, width))

    def forward(self, states: th.Tensor, texts: Packing) -> th.Tensor:
        *convolution_norms, attention_norm, last_norm = self.norms
        is_token = texts.is_token.unsqueeze(1).to(states.dtype)
        for norm, convolution in zip(convolution_norms, self.convolutions, strict=True):
            states = states + convolution(norm(states) * is_token)
        states = states + self._attend(attention_norm(states), texts)
        return states + self.feed_forward(last_norm(states))

    def _attend(self, states: th.Tensor, texts: Packing) -> th.Tensor:
        """With one head, the keys' layer folds into the queries' and the values' into the output's: half the work."""
        of_queries, of_keys, of_values = self.attention_input.weight.chunk(3)
        query_bias, _, value_bias = self.attention_input.bias.chunk(3)  # the keys' bias cancels in the softmax
        queries = F.linear(states, of_keys.T @ of_queries, query_bias @ of_keys)
        queries_by_text, by_text = (part[None, None].split(texts.sizes, 2) for part in (queries, states))
        attended = list(queries_by_text)  # the gaps pass through, unread
        attended[::2] = map(F.scaled_dot_product_attention, queries_by_text[::2], by_text[::2], by_text[::2])
        output = self.attention_output
        return F.linear(th.cat(attended, 2).view_as(states), output.weight @ of_values, output(value_bias))


class SeparableConvolution(nn.ModuleList):
    """Over (tokens, width) with no transposed copy, which is the layout that the fast kernels want."""

    def __init__(self, width: int) -> None:
        super().__init__([nn.Conv1d(width, width, 2 * GAP + 1, groups=width), nn.Conv1d(width, width, 1)])

    def forward(self, states: th.Tensor) -> th.Tensor:
        by_channel, by_token = self._modules.values()
        assert isinstance(by_channel, nn.Conv1d)
        assert isinstance(by_token, nn.Conv1d)
        # On a CPU, a row of tokens is faster going forward, and a column is much faster for the weights' gradient.
        flat_axis, padding = (3, (GAP, 0)) if th.is_grad_enabled() else (2, (0, GAP))
        image = states[None].unsqueeze(flat_axis - 1).permute(0, 3, 1, 2)
        image = F.conv2d(image, by_channel.weight.unsqueeze(flat_axis), by_channel.bias, 1, padding, 1, states.shape[1])
        return F.linear(image.permute(0, 2, 3, 1).reshape_as(states), by_token.weight.squeeze(2), by_token.bias).relu_()


class ContextQueryAttention(nn.Module):
    """Trilinear similarity between text and question, attended in both directions."""

    def __init__(self, width: int, matching_start: bool = False) -> None:
        super().__init__()
        start = th.tensor([[0.0], [0.0], [2.0]]).repeat(1, width) if matching_start else th.randn(3, width)
        self.weights = nn.Parameter(start / width**0.5)
        self.output = nn.Linear(4 * width, width)

    def forward(self, context: th.Tensor, query: th.Tensor, texts: Packing, in_query: th.Tensor) -> th.Tensor:
        """Takes padded states, and gives packed ones."""
        of_context, of_query, of_both = self.weights
        context = context[:, : texts.in_text.shape[1]]
        # (texts, question's tokens, text's tokens): a softmax is slow over a short last axis.
        similarity = (query * of_both + of_context) @ context.mT + (query @ of_query).unsqueeze(2)
        over_query = similarity.masked_fill(~in_query.unsqueeze(2), MASKED).softmax(1).mT
        over_context = similarity.masked_fill(~texts.in_text.unsqueeze(1), MASKED).softmax(2)
        asked, relevant = texts.pack(over_query @ th.cat([query, over_context @ context], 2)).chunk(2, 1)
        states = texts.pack(context)
        return self.output(th.cat([states, asked, states * asked, states * relevant], 1))


def _position_signal(length: int, like: th.Tensor) -> th.Tensor:
    rates = 1e4 ** -th.linspace(0, 1, like.shape[1] // 2, device=like.device)
    angles = th.arange(length, device=like.device).unsqueeze(1) * rates
    return th.cat([angles.sin(), angles.cos()], 1)
