"""Spares a costly encoder the texts that it has just read. Episodes repeat about half of theirs."""

from collections.abc import Callable

import torch as th
from torch import nn

_MOST_KEPT = 20_000

Encode = Callable[[th.Tensor], th.Tensor]


def distinct_rows(tokens: th.Tensor) -> tuple[th.Tensor, th.Tensor]:
    """Like `tokens.unique(dim=0, return_inverse=True)`, in order of appearance and many times as fast."""
    keys = _keys(tokens)
    rows = {key: row for row, key in enumerate(keys)}
    places = {key: place for place, key in enumerate(rows)}
    return tokens[list(rows.values())], tokens.new_tensor([places[key] for key in keys])


class EncodingCache:
    """Encodes each distinct row once. Without gradients, it also keeps encodings until the weights change."""

    def __init__(self) -> None:
        self._weights: list[th.Tensor] = []
        self._encodings: dict[bytes, th.Tensor] = {}

    def encode(self, encoder: nn.Module, tokens: th.Tensor, encode: Encode) -> th.Tensor:
        if th.is_grad_enabled():
            distinct, place_of = distinct_rows(tokens)
            return encode(distinct).index_select(0, place_of)
        keys, known = _keys(tokens), self._valid_for(list(encoder.parameters()))
        if new := {key: row for row, key in enumerate(keys) if key not in known}:
            known.update(zip(new, encode(tokens[list(new.values())]), strict=True))
        return th.stack([known[key] for key in keys])

    def _valid_for(self, weights: list[th.Tensor]) -> dict[bytes, th.Tensor]:
        # The weights themselves are compared: a tensor's version counter misses edits made through `.data`.
        kinds, kept_kinds = ([(each.device, each.dtype) for each in group] for group in (weights, self._weights))
        if kinds != kept_kinds or len(self._encodings) > _MOST_KEPT or not all(map(th.equal, weights, self._weights)):
            self._weights, self._encodings = [weight.clone() for weight in weights], {}
        return self._encodings

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return EncodingCache, ()  # a copy or a checkpoint starts empty


def _keys(tokens: th.Tensor) -> list[bytes]:
    return [row.tobytes().rstrip(b"\0") for row in tokens.cpu().numpy()]
