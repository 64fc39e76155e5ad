"""Noisy layers (Fortunato et al. 2018), with factorised Gaussian noise."""

from collections.abc import Callable

import torch as th
from torch import nn
from torch.nn import functional as F

MakeLinear = Callable[[int, int], nn.Module]  # `nn.Linear` or `NoisyLinear`


class NoisyLinear(nn.Linear):
    """In training mode each call draws new noise. In evaluation mode there is none."""

    def __init__(self, in_features: int, out_features: int, initial_sigma: float = 0.5) -> None:
        super().__init__(in_features, out_features)
        self.weight_sigma = nn.Parameter(th.full_like(self.weight, initial_sigma / in_features**0.5))
        self.bias_sigma = nn.Parameter(th.full_like(self.bias, initial_sigma / in_features**0.5))

    def forward(self, input: th.Tensor) -> th.Tensor:
        if not self.training:
            return super().forward(input)
        noise = th.randn(self.in_features + self.out_features, device=input.device)
        noise_in, noise_out = (noise.sign() * noise.abs().sqrt()).split([self.in_features, self.out_features])
        weight = self.weight + self.weight_sigma * noise_out.outer(noise_in)
        return F.linear(input, weight, self.bias + self.bias_sigma * noise_out)
