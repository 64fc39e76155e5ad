"""A run's `weights.safetensors`. Its header names the run and holds a checksum of the tensors."""

import hashlib
import json
from pathlib import Path

import torch as th
from safetensors import SafetensorError, safe_open
from safetensors.torch import save as dump_tensors

from tw_envs import UsageError
from tw_envs.common.files import write_atomically

Weights = dict[str, th.Tensor]


def write_weights(file: Path, weights: Weights, run: str) -> None:
    weights = {name: value.detach().cpu().clone(memory_format=th.contiguous_format) for name, value in weights.items()}
    if name := _first_not_finite(weights):
        raise UsageError(f"Training diverged, and {name} is no longer finite: lower the learning rate or the rewards.")
    about = json.dumps({"run": run, "checksum": _checksum(weights)})
    write_atomically(file, dump_tensors(weights, {"about": about}))


def read_weights(file: Path) -> tuple[Weights, str | None]:
    """The tensors, and the run that they belong to. A header that is not there is not checked."""
    try:
        with safe_open(file, "pt") as stored:
            weights = {name: stored.get_tensor(name).clone() for name in stored.keys()}  # noqa: SIM118
            about = json.loads((stored.metadata() or {}).get("about", "{}"))
    except (OSError, SafetensorError, ValueError) as error:
        raise _damaged(file, str(error)) from error
    if "checksum" in about and about["checksum"] != _checksum(weights):
        raise _damaged(file, "its checksum is wrong")
    if name := _first_not_finite(weights):
        raise _damaged(file, f"{name} holds NaN or infinity")
    return weights, about.get("run")


def _checksum(weights: Weights) -> str:
    digest = hashlib.sha256()
    for name in sorted(weights):
        digest.update(name.encode())
        digest.update(weights[name].reshape(-1).view(th.uint8).numpy().tobytes())
    return digest.hexdigest()


def _first_not_finite(weights: Weights) -> str | None:
    return next((name for name, value in weights.items() if not value.isfinite().all()), None)


def _damaged(file: Path, why: str) -> UsageError:
    return UsageError(f"{file} is missing or damaged ({why}): restore it, or train again.")
