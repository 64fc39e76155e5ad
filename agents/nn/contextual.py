"""Word vectors that depend on the sentence, from a frozen Hugging Face model. They stand in for ELMo's."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch as th
from numpy.typing import NDArray
from torch import nn

from tw_envs import Vocabulary

from .vectors import pretrained

_SENTENCE_ENDS = (".", "!", "?", "=-", "<|>")
_AT_ONCE = 64

Sentence = tuple[int, ...]


class ContextualVectors(nn.Module):
    """A word's vector is the mean over the model's layers and over the word's pieces, cut to `dim` numbers.

    The model reads one sentence at a time, and each distinct sentence once: a game has far fewer sentences than
    texts. The model is no part of the saved weights, so it is fetched again wherever the policy is used.
    """

    centre: th.Tensor
    projection: th.Tensor

    def __init__(self, source: str, vocabulary: Vocabulary, dim: int) -> None:
        super().__init__()
        self._source, self._words = source, vocabulary.words
        self._ends = [vocabulary.ids[word] for word in _SENTENCE_ENDS if word in vocabulary.ids]
        size = pretrained(source)[1].config.hidden_size
        self.register_buffer("centre", th.zeros(size))
        self.register_buffer("projection", th.zeros(size, dim))
        self._forget()

    def fit(self) -> th.Tensor:
        """Choose the principal components of the vocabulary's words, each read alone, and return those words."""
        alone = th.cat(self._encode([(token,) for token in range(len(self._words))]))
        centred, dim = alone - alone.mean(0), self.projection.shape[1]
        components = th.linalg.svd(centred, full_matrices=False)[2][:dim].T
        components = nn.functional.pad(components, (0, dim - components.shape[1]))
        self.centre.copy_(alone.mean(0))
        self.projection.copy_(components / (centred @ components).std())
        self._forget()
        return centred.to(self.centre.device) @ self.projection

    @th.compiler.disable  # the model and its table stay on the host
    def forward(self, tokens: th.Tensor) -> th.Tensor:
        """From (texts, length) to (texts, length, dim)."""
        texts = [row[row != 0] for row in tokens.cpu().numpy()]
        self._learn([text for text in texts if text.tobytes() not in self._rows_of_text])
        rows = np.zeros(tokens.shape, np.int64)
        for row, text in zip(rows, texts, strict=True):
            row[: len(text)] = self._rows_of_text[text.tobytes()]
        return nn.functional.embedding(th.as_tensor(rows), self._table).to(tokens.device)

    def _forget(self) -> None:
        self._table, self._used = th.zeros(1024, self.projection.shape[1]), 1  # row 0 stands for padding
        self._rows_of_sentence: dict[Sentence, range] = {}
        self._rows_of_text: dict[bytes, NDArray[np.int64]] = {}

    def _load_from_state_dict(self, *args: Any, **kwargs: Any) -> None:
        self._forget()  # the table was made with another projection
        super()._load_from_state_dict(*args, **kwargs)

    def _learn(self, texts: Sequence[NDArray[np.int64]]) -> None:
        sentences_of = {text.tobytes(): self._sentences(text) for text in texts}
        new = {each for sentences in sentences_of.values() for each in sentences if each not in self._rows_of_sentence}
        ordered = sorted(new, key=lambda sentence: (len(sentence), sentence))
        centre, projection = self.centre.cpu(), self.projection.cpu()
        for sentence, states in zip(ordered, self._encode(ordered), strict=True):
            rows = range(self._used, self._used + len(sentence))
            while rows.stop > len(self._table):
                self._table = th.cat([self._table, th.zeros_like(self._table)])
            self._table[rows.start : rows.stop] = (states - centre) @ projection
            self._rows_of_sentence[sentence], self._used = rows, rows.stop
        for key, sentences in sentences_of.items():
            self._rows_of_text[key] = np.array([row for each in sentences for row in self._rows_of_sentence[each]])

    def _sentences(self, text: NDArray[np.int64]) -> list[Sentence]:
        cuts = sorted({0, *(np.flatnonzero(np.isin(text, self._ends)) + 1).tolist(), len(text)})
        return [tuple(text[start:end].tolist()) for start, end in pairwise(cuts)]

    @th.no_grad()
    def _encode(self, sentences: Sequence[Sentence]) -> list[th.Tensor]:
        encoded = []
        for start in range(0, len(sentences), _AT_ONCE):
            tokenizer, model = pretrained(self._source)
            words = [[self._words[token] for token in sentence] for sentence in sentences[start : start + _AT_ONCE]]
            pieces = tokenizer(words, is_split_into_words=True, padding=True, truncation=True, return_tensors="pt")
            states = th.stack(model(**pieces, output_hidden_states=True).hidden_states).mean(0)
            for row, sentence in enumerate(words):
                belongs = th.tensor([[of == word for of in pieces.word_ids(row)] for word in range(len(sentence))])
                encoded.append(belongs.float() @ states[row] / belongs.sum(1, keepdim=True).clamp(min=1))
        return encoded
