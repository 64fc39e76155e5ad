"""The gradient step that every learner takes, and the graphs that it runs."""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch as th
from torch.utils._pytree import tree_map_only

from ..nn.shapes import is_exact
from ..rollouts.transfer import require_finite

Compiler = Callable[[Callable[..., Any]], Callable[..., Any]]


def with_cuda_graphs(function: Callable[..., Any]) -> Callable[..., Any]:
    return th.compile(function, mode="reduce-overhead")


@cache
def graph_of(function: Callable[..., Any], compiler: Compiler | None) -> Callable[..., Any]:
    """`function`, compiled if there is a compiler. What does not compile, such as a user's encoder, runs eagerly."""
    if compiler is None:
        return function
    compiled = compiler(function)

    def run(*arguments: object) -> Any:
        th.compiler.cudagraph_mark_step_begin()
        with th._dynamo.config.patch(suppress_errors=True):
            return tree_map_only(th.Tensor, th.clone, compiled(*arguments))  # a CUDA graph reuses its outputs

    return run


def optimizer_step(optimizer: th.optim.Optimizer, loss: th.Tensor, max_grad_norm: float) -> None:
    optimizer.zero_grad()
    loss.backward()
    parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
    gradients = [parameter.grad for parameter in parameters if parameter.grad is not None]
    norm = th.nn.utils.get_total_norm(gradients)
    if is_exact(norm):  # before it spoils the weights. Another device is not waited for, and its next action tells.
        require_finite(float(norm), "gradient")
    if not is_exact(norm) or norm > max_grad_norm:
        th.nn.utils.clip_grads_with_norm_(parameters, max_grad_norm, norm)
    optimizer.step()


def normalised(values: th.Tensor, weight: th.Tensor) -> th.Tensor:
    """With mean 0 and variance 1. `weight` is each one's share: equal, or 0 for padding."""
    if len(values) == 1:
        return values
    centred = values - values @ weight
    variance = centred.square() @ weight / (1 - weight[0]).clamp(min=1e-8)  # Bessel's correction, as in SB3
    return centred / (variance.sqrt() + 1e-8)
