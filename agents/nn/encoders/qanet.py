"""QAit's transformer encoder (Yuan et al. 2019), built from the blocks of QANet (Yu et al. 2018)."""

import torch as th
from gymnasium import spaces
from torch import nn
from torch.nn import functional as F

from tw_envs.common.checks import FilePath, checked, refusal

from ..shapes import MASKED, Steps, max_by, pick
from ..sizes import Depth, Width
from ..tokens import membership, read_in_groups, token_ids, vocabulary_of
from ..vectors import FrozenEmbedding
from .base import Encoder, Mentions, Reading

_LETTERS_READ = 16
_GROUP_TOKENS = 2048  # so that their states stay in the processor's cache
_GAP = 3  # rows between two texts, which keep a convolution of width 7 from reading the neighbour
_ROUNDING = 32  # the CPU's convolutions compile a kernel for each new number of rows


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

    def read(self, inputs: Steps) -> Reading:
        goal, text = token_ids(inputs["goal"]), token_ids(inputs["text"])
        pairs, size = th.cat([goal, text], 1), len(self.letters)
        used = pick(th.zeros_like(self.is_mention).scatter_(0, pairs.flatten(), True))
        vectors, row_of_word = self._embed(used.at), used.pick_of(size)

        def encode(pairs: th.Tensor) -> tuple[th.Tensor, ...]:
            questions, texts = Packing(pairs[:, : goal.shape[1]]), Packing(pairs[:, goal.shape[1] :])
            query, states = (
                self.shared_block(vectors.index_select(0, row_of_word.take(each.tokens)) + each.signal(vectors), each)
                for each in (questions, texts)
            )
            states, signal = self.attention(states, questions.unpack(query), texts, questions), texts.signal(vectors)
            for block in self.blocks:
                states = block(states + signal, texts)
            return (texts.maximum(states), texts.unpack(states)) if self.mention_dim else (texts.maximum(states),)

        summary, *states = read_in_groups(encode, pairs, _GROUP_TOKENS)
        if not states:
            return Reading(summary)
        at, real = pick(self.is_mention.take(text))
        rows, places = at // text.shape[1], at % text.shape[1]
        return Reading(summary, Mentions(rows, text.take(at), text.take(at - 1), states[0][rows, places], real))

    def _embed(self, words: th.Tensor) -> th.Tensor:
        # The convolution as a matrix product, since the number of words changes with every call.
        layer = self.letter_convolution
        windows = F.pad(self.letter_embedding(self.letters[words]), (0, 0, 2, 2)).unfold(1, 5, 1)
        spelling = F.linear(windows.flatten(2), layer.weight.flatten(1), layer.bias).amax(1).relu()
        return self.projection(th.cat([self.word_embedding(words), spelling], 1))


class Packing:
    """The tokens of some texts end to end, with a gap after each text, for layers that work token by token."""

    def __init__(self, texts: th.Tensor) -> None:
        padded = F.pad(texts, (0, _GAP))
        self.in_text = padded != 0
        picks = pick(F.pad(self.in_text, (_GAP, -_GAP), value=True))
        self._row_of = picks.pick_of(padded.numel())
        self._at = F.pad(picks.at, (0, -len(picks.at) % _ROUNDING), value=padded.numel() - 1)
        self.tokens = padded.take(self._at)
        self.is_token = self.tokens != 0

    def pack(self, padded: th.Tensor) -> th.Tensor:
        """From (texts, tokens, width) to (rows, width). The gaps hold values that are to be masked."""
        return padded.flatten(0, 1).index_select(0, self._at)

    def unpack(self, states: th.Tensor) -> th.Tensor:
        """The reverse. What stands outside `in_text` is to be masked."""
        return states.index_select(0, self._row_of).view(*self.in_text.shape, -1)

    def maximum(self, states: th.Tensor) -> th.Tensor:
        """Over each text's tokens, and zeros for an empty one."""
        rows, real = pick(self.is_token)
        return max_by(
            states.index_select(0, rows), self._at.take(rows) // self.in_text.shape[1], len(self.in_text), real
        )

    def signal(self, like: th.Tensor) -> th.Tensor:
        """Sines and cosines of each row's position in its text."""
        length = self.in_text.shape[1]
        rates = 1e4 ** -th.linspace(0, 1, like.shape[1] // 2, device=like.device)
        angles = th.arange(length, device=like.device).unsqueeze(1) * rates
        return th.cat([angles.sin(), angles.cos()], 1).index_select(0, self._at % length)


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
        queries, keys = texts.unpack(queries).unsqueeze(1), texts.unpack(states).unsqueeze(1)
        attended = F.scaled_dot_product_attention(queries, keys, keys, texts.in_text[:, None, None])
        output = self.attention_output
        return F.linear(texts.pack(attended.squeeze(1)), output.weight @ of_values, output(value_bias))


class SeparableConvolution(nn.ModuleList):
    """Over (tokens, width) with no transposed copy, which is the layout that the fast kernels want."""

    def __init__(self, width: int) -> None:
        super().__init__([nn.Conv1d(width, width, 2 * _GAP + 1, groups=width), nn.Conv1d(width, width, 1)])

    def forward(self, states: th.Tensor) -> th.Tensor:
        by_channel, by_token = self._modules.values()
        assert isinstance(by_channel, nn.Conv1d)
        assert isinstance(by_token, nn.Conv1d)
        # On a CPU, a row of tokens is faster going forward, and a column is much faster for the weights' gradient.
        flat_axis, padding = (3, (_GAP, 0)) if th.is_grad_enabled() else (2, (0, _GAP))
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

    def forward(self, states: th.Tensor, query: th.Tensor, texts: Packing, questions: Packing) -> th.Tensor:
        """The texts' states are packed, and the questions' are not."""
        of_context, of_query, of_both = self.weights
        context = texts.unpack(states)
        # (texts, question's tokens, text's tokens): a softmax is slow over a short last axis.
        similarity = (query * of_both + of_context) @ context.mT + (query @ of_query).unsqueeze(2)
        over_query = similarity.masked_fill(~questions.in_text.unsqueeze(2), MASKED).softmax(1).mT
        over_context = similarity.masked_fill(~texts.in_text.unsqueeze(1), MASKED).softmax(2)
        asked, relevant = texts.pack(over_query @ th.cat([query, over_context @ context], 2)).chunk(2, 1)
        return self.output(th.cat([states, asked, states * asked, states * relevant], 1))
