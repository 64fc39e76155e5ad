"""The gradient step that every learner takes."""

import torch as th

from ..networks.reading import require_finite


def optimizer_step(optimizer: th.optim.Optimizer, loss: th.Tensor, max_grad_norm: float) -> None:
    optimizer.zero_grad()
    loss.backward()
    parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
    require_finite(th.nn.utils.clip_grad_norm_(parameters, max_grad_norm), "gradient")  # before it spoils the weights
    optimizer.step()
