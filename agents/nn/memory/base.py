"""The interface of all memories."""

from collections.abc import Sequence

import torch as th
from torch import nn

from ..shapes import Steps, by_row


class Memory(nn.Module):
    """A state of named tensors with a row for each env. All zeros is the start of an episode.

    Before each step, `recall` turns the state into inputs that join the observation, and are stored with it. A learned
    memory hands over its state as it is, and the network gives the next one.
    """

    layout: dict[str, tuple[tuple[int, ...], th.dtype]]  # the shape of each tensor's rows, and its type
    evidence: tuple[str, ...]  # inputs without one of which the network cannot use this memory
    is_learned = True

    def recall(self, state: Steps, observations: Steps) -> Steps:
        """May replace the entries of `state`, and write into them."""
        return {name: state[name] for name in self.layout}


def blank_state(memories: Sequence[Memory], count: int, device: th.device) -> Steps:
    return {
        name: th.zeros((count, *shape), dtype=dtype, device=device)
        for memory in memories
        for name, (shape, dtype) in memory.layout.items()
    }


def recall(memories: Sequence[Memory], observations: Steps, state: Steps, starts: th.Tensor) -> tuple[Steps, Steps]:
    """The observations with all that the memories add, and the new state. It is cleared where an episode `starts`."""
    state = {name: part * by_row(~starts, part).to(part.dtype) for name, part in state.items()}
    inputs = dict(observations)
    for memory in memories:
        inputs.update(memory.recall(state, observations))
    return inputs, state
