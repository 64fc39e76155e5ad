"""One layer of LSTM, with the weights and the call of `nn.LSTM(batch_first=True)`, which torch cannot compile."""

import torch as th
from torch import nn

LstmState = tuple[th.Tensor, th.Tensor]  # output and cell, each (1, sequences, units)


class Lstm(nn.Module):
    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__()
        self.input_size, self.hidden_size = input_size, hidden_size
        for name, weight in nn.LSTM(input_size, hidden_size).named_parameters():
            self.register_parameter(name, weight)

    @property
    def weights(self) -> list[th.Tensor]:
        return [getattr(self, name) for name in ("weight_ih_l0", "weight_hh_l0", "bias_ih_l0", "bias_hh_l0")]

    def forward(self, inputs: th.Tensor, state: LstmState | None = None) -> tuple[th.Tensor, LstmState]:
        """From (sequences, time, input_size) to (sequences, time, units), and the state afterwards."""
        zeros = inputs.new_zeros((1, len(inputs), self.hidden_size))
        output, cell = (zeros, zeros) if state is None else (part.contiguous() for part in state)
        if inputs.shape[1] > 1 and not (th.compiler.is_compiling() or inputs.is_meta):
            learns = th.is_grad_enabled()  # cuDNN keeps what the backward pass needs only if it is told so
            outputs, output, cell = th.lstm(inputs, (output, cell), self.weights, True, 1, 0.0, learns, False, True)
            return outputs, (output, cell)
        output, cell, steps, weights = output[0], cell[0], [], self.weights
        for step in inputs.unbind(1):
            output, cell = th.lstm_cell(step, (output, cell), *weights)
            steps.append(output)
        return th.stack(steps, 1), (output[None], cell[None])
