"""Checkpoints of formats 1 and 2, which were pickles of the whole process. The games in play cannot be taken over."""

import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import torch as th

from ..rollouts.buffer import StepBuffer
from ..rollouts.transfer import upload
from .models import Bag, BagUnpickler, replay_state

FILES = ("checkpoint-v2.zip", "checkpoint-v1.pickle")


def checkpoint_state(file: Path, training: Any) -> dict[str, Any]:
    """What today's checkpoint would hold. `training` is the same run, newly built."""
    with ExitStack() as stack:
        is_zip = file.suffix == ".zip"
        stored = stack.enter_context(zipfile.ZipFile(file)).open("state.pickle") if is_zip else file.open("rb")
        old = BagUnpickler(stack.enter_context(stored)).load()[0]
    model, policy = old.model, training.model.policy
    weights = policy.state_dict() | dict(_tensors_in(model.policy, policy.state_dict()))
    parameters = {
        "policy": weights,
        "policy.optimizer": _moments(model.policy, model.policy.optimizer, policy, policy.optimizer),
    }
    learner = {name: getattr(model, name) for name in ("exploration_rate", "_target_copies") if hasattr(model, name)}
    state = {"counts": vars(model), "episodes": old.episodes, "cpu_seconds": old.cpu_seconds, "notes": old.notes}
    state["curve"] = {"rows": old.curve.rows, "_intervals_scored": model.num_timesteps // training.curve.every}
    if hasattr(model, "replay"):
        learner["replay"] = replay_state(model.replay)
        parameters["target"] = dict(_tensors_in(model.target, weights))
    elif isinstance(getattr(model, "replay_buffer", None), Bag):
        state["stock_replay"] = vars(model.replay_buffer)
    if (answerer := training.answerer) is not None:
        moments = _moments(old.answerer.network, old.answerer._optimizer, answerer.network, answerer.optimizer)
        examples = StepBuffer(th.device("cpu"), answerer.buffer_size)
        for example in old.answerer._examples:
            examples.add(upload({key: np.atleast_1d(part) for key, part in example.items()}, examples.device))
        state["answerer"] = {"optimizer": moments, "examples": examples.state_dict()}
        weights |= {
            f"answerer.{name}": value
            for name, value in _tensors_in(old.answerer.network, answerer.network.state_dict())
        }
    return state | {"parameters": parameters, "learner": learner}


def _moments(old_network: Any, old_optimizer: Any, network: th.nn.Module, optimizer: th.optim.Optimizer) -> Any:
    names = {parameter: name for name, parameter in network.named_parameters()}
    moments = {name: old_optimizer.state.get(each) for name, each in _tensors_in(old_network, names.values())}
    in_order = [names[parameter] for group in optimizer.param_groups for parameter in group["params"]]
    state = {index: moments[name] for index, name in enumerate(in_order) if moments.get(name)}
    return {**optimizer.state_dict(), "state": state}


def _tensors_in(module: Any, wanted: Any, prefix: str = "") -> Iterator[tuple[str, th.Tensor]]:
    for name, tensor in {**module._parameters, **module._buffers}.items():
        if prefix + name in wanted:
            yield prefix + name, tensor
    for name, child in module._modules.items():
        if child is not None:
            yield from _tensors_in(child, wanted, f"{prefix}{name}.")
