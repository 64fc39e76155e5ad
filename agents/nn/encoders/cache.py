"""Spares a costly encoder on a CPU the texts that it has just read. Episodes repeat about half of theirs."""

from collections.abc import Callable

import torch as th
from torch import nn

from ..shapes import distinct
from ..tokens import text_keys

_MOST_KEPT = 20_000

Encode = Callable[[th.Tensor], th.Tensor]


class EncodingCache:
    """Encodes each distinct row once. Without gradients, it also keeps encodings until the weights change."""

    def __init__(self) -> None:
        self._weights: list[th.Tensor] = []
        self._encodings: dict[int, th.Tensor] = {}

    def encode(self, encoder: nn.Module, tokens: th.Tensor, encode: Encode) -> th.Tensor:
        if th.is_grad_enabled():
            _, examples, example_of = distinct(text_keys(tokens))
            return encode(tokens[examples]).index_select(0, example_of)
        keys, known = text_keys(tokens).tolist(), self._valid_for(list(encoder.parameters()))
        if new := {key: row for row, key in enumerate(keys) if key not in known}:
            known.update(zip(new, encode(tokens[list(new.values())]), strict=True))
        return th.stack([known[key] for key in keys])

    def _valid_for(self, weights: list[th.Tensor]) -> dict[int, th.Tensor]:
        # The weights themselves are compared: a tensor's version counter misses edits made through `.data`.
        kinds, kept_kinds = ([each.dtype for each in group] for group in (weights, self._weights))
        if kinds != kept_kinds or len(self._encodings) > _MOST_KEPT or not all(map(th.equal, weights, self._weights)):
            self._weights, self._encodings = [weight.clone() for weight in weights], {}
        return self._encodings

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return EncodingCache, ()  # a copy starts empty
