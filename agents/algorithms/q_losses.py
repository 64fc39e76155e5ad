"""The loss of each transition, apart from the training loop."""

import torch as th
from torch.nn import functional as F


def temporal_difference(
    q_now: th.Tensor, q_later: th.Tensor, returns: th.Tensor, discounts: th.Tensor
) -> tuple[th.Tensor, th.Tensor]:
    """The Huber loss to the bootstrapped return, and the error that sets a step's priority."""
    targets = returns + discounts * q_later
    return F.smooth_l1_loss(q_now, targets, reduction="none"), (q_now - targets).detach().abs()


def project(later: th.Tensor, returns: th.Tensor, discounts: th.Tensor, support: th.Tensor) -> th.Tensor:
    """Shift the later distributions by the Bellman update, and share each atom between its two neighbours."""
    moved = (returns[:, None] + discounts[:, None] * support).clamp(support[0], support[-1])
    shares = (1 - (moved[:, :, None] - support).abs() / (support[1] - support[0])).clamp(min=0)
    return (later[:, :, None] * shares).sum(1)


def categorical(
    now: th.Tensor, later: th.Tensor, returns: th.Tensor, discounts: th.Tensor, support: th.Tensor
) -> tuple[th.Tensor, th.Tensor]:
    """The cross-entropy of Bellemare et al. (2017), and the KL divergence that sets a step's priority."""
    targets = project(later, returns, discounts, support)
    loss = -(targets * now.clamp(min=1e-8).log()).sum(1)
    return loss, loss.detach() + th.xlogy(targets, targets).sum(1)
