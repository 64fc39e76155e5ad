"""The memory of El Asri, Trischler and Gordon's models."""

import torch as th

from ..shapes import Steps
from .recurrence import Recurrence

_ATTENDED_TURNS = 50  # in acting


class History(Recurrence):
    """An LSTM that also keeps its latest outputs to attend over, and the encoding of the goal, which is read once."""

    def __init__(self, width: int) -> None:
        super().__init__(2 * width, width)
        self.layout |= {
            "goal_summary": ((width,), th.float32),
            "past": ((_ATTENDED_TURNS, width), th.float32),
            "turn": ((), th.long),
        }

    def with_past(self, features: th.Tensor, inputs: Steps) -> tuple[th.Tensor, th.Tensor, th.Tensor, Steps]:
        """Each step's output, its episode's outputs, which of those it may see, and in acting the state."""
        outputs, state = self.over_steps(features, inputs)
        if "grid" in inputs:
            length = inputs["grid"].shape[1]
            past, turns = outputs[inputs["grid"]][inputs["cell"] // length], inputs["cell"] % length + 1
        else:
            past, turns = th.cat([outputs.unsqueeze(1), inputs["past"][:, :-1]], 1), inputs["turn"] + 1
            state = {**state, "past": past, "turn": turns}
        return outputs, past, th.arange(past.shape[1], device=past.device) < turns.unsqueeze(1), state
