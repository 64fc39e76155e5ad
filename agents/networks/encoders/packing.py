"""A batch of texts with next to no padding, for layers that work token by token."""

import torch as th
from torch.nn import functional as F

GAP = 3  # rows between two texts, which keep a convolution of width 7 from reading the neighbour
_ROUNDING = 32  # the CPU's convolutions compile a kernel for each new number of rows


class Packing:
    """Where each token stands once the texts lie end to end. `lengths` has an entry for each text."""

    def __init__(self, lengths: th.Tensor) -> None:
        self._lengths = lengths
        spans = lengths + GAP
        spans[-1] += -int(spans.sum()) % _ROUNDING
        self._starts = spans.cumsum(0) - spans
        self._places = th.arange(max(1, int(lengths.max())), device=lengths.device)
        self._text_of = th.repeat_interleave(spans)
        positions = th.arange(len(self._text_of), device=lengths.device) - self._starts[self._text_of]
        self.is_token = positions < lengths[self._text_of]
        self.positions = positions.clamp(max=len(self._places) - 1)
        self.in_text = self._places < lengths[:, None]
        self.sizes: list[int] = th.stack([lengths, spans - lengths], 1).flatten().tolist()  # text, gap, text, ...

    def pack(self, padded: th.Tensor) -> th.Tensor:
        """From (texts, tokens, ...) to (rows, ...). The gaps hold values that are to be masked."""
        return padded.flatten(0, 1).index_select(0, self._text_of * padded.shape[1] + self.positions)

    def unpack(self, states: th.Tensor) -> th.Tensor:
        """From (rows, width) to (texts, longest, width). What stands outside `in_text` is to be masked."""
        rows = (self._starts[:, None] + self._places).clamp(max=len(states) - 1)
        return states.index_select(0, rows.flatten()).view(*rows.shape, -1)

    def maximum(self, states: th.Tensor) -> th.Tensor:
        """Over each text's tokens, and zeros for an empty one. `embedding_bag` has the fastest kernel."""
        rows = self.is_token.nonzero().squeeze(1)
        return F.embedding_bag(rows, states, self._lengths.cumsum(0) - self._lengths, mode="max")
