"""Between the host's arrays and the learner's device."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch as th
from numpy.typing import NDArray

from tw_envs import UsageError

from ..nn.shapes import Steps

Arrays = dict[str, NDArray[Any]]  # each has a row for each step
Numbers = NDArray[np.intp]
Flags = NDArray[np.bool_]

_TEXT_ROUNDING = 32


def upload(arrays: Mapping[str, NDArray[Any]], device: th.device) -> Steps:
    """`text` is cut to about its longest row, which only the host can find without waiting for the device."""
    steps = {}
    for key, array in arrays.items():
        if key == "text" and array.ndim == 2:
            longest = np.flatnonzero(array.max(0)).max(initial=0) + 1
            array = array[:, : longest + -longest % _TEXT_ROUNDING]
        dtype = np.float32 if array.dtype == np.float64 else None  # which Apple's GPUs lack, and no network wants
        steps[key] = th.from_numpy(np.array(array, dtype, order="C")).to(device)
    return steps


def download(steps: Steps) -> Arrays:
    return {key: part.detach().cpu().numpy() for key, part in steps.items()}


def require_finite(values: Any, what: str) -> None:
    if not np.isfinite(values).all():
        raise UsageError(
            f"The network's {what} is not finite, so its training has diverged: "
            "lower the learning rate or the rewards, and train it again."
        )
