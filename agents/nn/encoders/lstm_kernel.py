"""The mean of an LSTM's states over each text, from `lstm_kernel.c`. It skips padding, and reads shared starts once."""

import ctypes
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np
import torch as th
from numpy.typing import NDArray
from torch import nn

from ..lstm import Lstm

_READS, _FOLLOWS, _WIDEST_TILE, _WAITING = 1, 2, 32, 64  # as in the C file
_GROUP = 64  # texts read at once
_WEIGHTS = ("weight_ih_l0", "weight_hh_l0", "bias_ih_l0", "bias_hh_l0")
_SIZES = ("texts", "length", "word_dim", "units", "inputs", "gates", "rows_taped")
_ARRAYS = ("moves", "shares", "weights", "words", "means", "hidden", "cell", "tape", "scratch", "weight_gradients")


class _Pass(ctypes.Structure):
    _fields_ = (*((name, ctypes.c_int64) for name in _SIZES), *((name, ctypes.c_void_p) for name in _ARRAYS))


@cache
def compiled() -> dict[str, Callable[..., None]]:
    """The two passes for this CPU. There are none where pip could not build them, or without AVX2."""
    built, instructions = find_spec(f"{__package__}._lstm_kernel"), th.backends.cpu.get_cpu_capability().lower()
    if built is None or instructions not in ("avx2", "avx512"):
        return {}
    library = ctypes.CDLL(built.origin)
    return {way: library[f"{way}_{instructions}"] for way in ("forward", "backward")}


def can_run(lstm: nn.Module) -> bool:
    """Torch keeps what the kernel does not do: a changed or hooked LSTM, other devices and types, several threads."""
    if type(lstm) is not Lstm or lstm._forward_hooks or lstm._forward_pre_hooks:
        return False
    if tuple(lstm._parameters) != _WEIGHTS or type(weight := lstm.weight_hh_l0) is not nn.Parameter:
        return False
    is_plain = weight.device.type == "cpu" and weight.dtype == th.float32 and not th.is_autocast_enabled("cpu")
    return is_plain and th.get_num_threads() == 1 and bool(compiled())


def mean_states(embedding: nn.Module, lstm: nn.Module, tokens: th.Tensor) -> th.Tensor:
    """(texts, units), for an LSTM that `can_run`."""
    ids, weights = tokens.numpy(), [getattr(lstm, name) for name in _WEIGHTS]
    order = np.array(sorted(range(len(ids)), key=lambda row: ids[row].tobytes()))  # like starts become neighbours
    means = []
    for start in range(0, len(ids), _GROUP):
        group = ids[order[start : start + _GROUP]]
        words = embedding(th.from_numpy(group))
        means.append(_MeanStates.apply(lstm, th.is_grad_enabled(), *_plan(group), words, *weights))
    return th.cat(means).index_select(0, th.from_numpy(order.argsort()))


def _plan(ids: NDArray[np.int64]) -> tuple[th.Tensor, th.Tensor]:
    """What each text does at each place, and the weight of that state in its mean."""
    is_token = ids != 0
    goes_on = np.logical_or.accumulate(is_token[:, ::-1], 1)[:, ::-1]  # a short goal leaves padding in the middle
    moves = np.multiply(goes_on, _READS, dtype=np.uint8, casting="unsafe", order="C")
    moves[1:][np.logical_and.accumulate(ids[1:] == ids[:-1], 1) & goes_on[1:] & goes_on[:-1]] = _FOLLOWS
    shares = np.divide(is_token, is_token.sum(1, keepdims=True).clip(min=1), dtype=np.float32, order="C")
    return th.from_numpy(moves), th.from_numpy(shares)


class _MeanStates(th.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, lstm: Lstm, learns: bool, moves: th.Tensor, shares: th.Tensor, *tensors: th.Tensor
    ) -> th.Tensor:
        words, of_words, of_hidden, bias, second_bias = tensors
        (texts, length, word_dim), units = words.shape, lstm.hidden_size
        if (words.dtype, word_dim) != (th.float32, lstm.input_size):
            raise RuntimeError(f"The LSTM takes {lstm.input_size} float32 inputs, not {word_dim} of {words.dtype}.")
        inputs, gates = (size + -size % _WIDEST_TILE for size in (units + word_dim + 1, 4 * units))
        weights = words.new_zeros(inputs, gates)
        for part, values in zip(_parts(weights, lstm), (of_words, of_hidden, bias + second_bias), strict=True):
            part.copy_(values)
        rows_taped = int(np.count_nonzero(moves.numpy() == _READS)) if learns else 0
        tape = words.new_empty(rows_taped or texts, inputs + gates + 2 * units)
        means, states = words.new_zeros(texts, units), words.new_zeros(2, texts, units)
        ctx.lstm, ctx.sizes = lstm, (texts, length, word_dim, units, inputs, gates, rows_taped)
        _run("forward", ctx.sizes, moves, shares, weights, words.contiguous(), means, *states, tape)
        ctx.save_for_backward(moves, shares, weights, tape, *tensors)
        return means

    @staticmethod
    def backward(ctx: Any, of_means: th.Tensor) -> tuple[th.Tensor | None, ...]:
        moves, shares, weights, tape, words, *parameters = ctx.saved_tensors
        if th.is_grad_enabled():  # a gradient of this gradient is wanted
            means = (shares.unsqueeze(1) @ ctx.lstm(words)[0]).squeeze(1)
            wanted = [each for each in (words, *parameters) if each.requires_grad]
            found = iter(th.autograd.grad(means, wanted, of_means, create_graph=True))
            return tuple(next(found) if is_needed else None for is_needed in ctx.needs_input_grad)
        of_words, of_weights = words.new_zeros(words.shape), th.zeros_like(weights)
        states, scratch = (
            words.new_zeros(2, *of_means.shape),
            words.new_zeros(len(words) + _WAITING, sum(weights.shape)),
        )
        arrays = weights.T.contiguous(), of_words, of_means.contiguous(), *states, tape, scratch, of_weights
        _run("backward", ctx.sizes, moves, shares, *arrays)
        of_inputs, of_hidden, of_bias = _parts(of_weights, ctx.lstm)
        return None, None, None, None, of_words, of_inputs, of_hidden, of_bias, of_bias.clone()


def _parts(weights: th.Tensor, lstm: Lstm) -> tuple[th.Tensor, th.Tensor, th.Tensor]:
    """Views of the kernel's one matrix, in torch's shapes: the words' weights, the hidden state's, and the bias."""
    units, end = lstm.hidden_size, lstm.hidden_size + lstm.input_size
    used = weights.T[: 4 * units]
    return used[:, units:end], used[:, :units], used[:, end]


def _run(way: str, sizes: tuple[int, ...], *arrays: th.Tensor) -> None:
    compiled()[way](ctypes.byref(_Pass(*sizes, *(each.data_ptr() for each in arrays))))
