"""The gradient step that every learner takes."""

import torch as th

from ..networks.reading import require_finite


def optimizer_step(optimizer: th.optim.Optimizer, loss: th.Tensor, max_grad_norm: float) -> None:
    optimizer.zero_grad()
    loss.backward()
    parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
    gradients = [parameter.grad for parameter in parameters if parameter.grad is not None]
    norm = th.nn.utils.get_total_norm(gradients, foreach=True)
    require_finite(norm, "gradient")  # before it spoils the weights
    if norm > max_grad_norm:
        th.nn.utils.clip_grads_with_norm_(parameters, max_grad_norm, norm, foreach=True)
    optimizer.step()
