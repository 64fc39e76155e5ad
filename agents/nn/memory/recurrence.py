"""An LSTM over the steps of an episode."""

import torch as th

from ..lstm import Lstm
from ..shapes import Steps
from .base import Memory


class Recurrence(Lstm, Memory):
    """Its state is `hidden`: the LSTM's output, and then its cell.

    In acting, each step is a sequence of its own. A batch of longer sequences says how its steps line up:
    `grid` (sequences, time) has the row of each sequence's steps, and `cell` each step's place in the flat grid.
    A sequence starts from its first step's `hidden`, or else from zeros.
    """

    evidence = ("hidden", "grid")

    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__(input_size, hidden_size)
        self.layout = {"hidden": ((2 * hidden_size,), th.float32)}

    def over_steps(self, features: th.Tensor, inputs: Steps) -> tuple[th.Tensor, Steps]:
        """The output at each step, and in acting the state that the step leaves."""
        grid, hidden = inputs.get("grid"), inputs.get("hidden")
        if hidden is not None and grid is not None:
            hidden = hidden.index_select(0, grid[:, 0])
        state = None if hidden is None else hidden[None].chunk(2, 2)
        if grid is None:
            outputs, after = self(features.unsqueeze(1), state)
            return outputs.squeeze(1), {"hidden": th.cat(after, 2).squeeze(0)}
        outputs = self(features.index_select(0, grid.flatten()).view(*grid.shape, -1), state)[0]
        return outputs.flatten(0, 1).index_select(0, inputs["cell"]), {}
