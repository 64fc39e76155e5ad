"""The device that `device="auto"` stands for."""

from collections.abc import Mapping
from typing import Any

from ..nn.encoders.base import Encoder
from ..nn.encoders.qanet import QANetExtractor

_FEWEST_ENVS = 8


def gains_from_a_gpu(policy_kwargs: Mapping[str, Any], n_envs: int) -> bool:
    """Our small networks and the LSTMs wait on the host, so only the transformer does, and only with many games.

    A user's own encoder may be of any size, and gets the GPU as it would in SB3.
    """
    encoder = policy_kwargs.get("features_extractor_class")
    if isinstance(encoder, type) and not issubclass(encoder, Encoder):
        return True
    return n_envs >= _FEWEST_ENVS and (encoder is QANetExtractor or policy_kwargs.get("encoder") == "qanet")
