"""The whole state of an unfinished run: model, optimiser, replay, games in play and random generators.

It holds a pickle, so it is read only when training goes on in a folder, never by `tw_agents.load`.
"""

import hashlib
import inspect
import io
import json
import os
import pickle
import random
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from importlib import resources
from importlib.metadata import version
from pathlib import Path
from typing import IO, Any

import cloudpickle
import numpy as np
import torch as th
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnvWrapper

from tw_envs import UsageError

from ..files import drafting
from .settings import Table

FORMAT = 2
FILE, FIRST_FILE = "checkpoint-v2.zip", "checkpoint-v1.pickle"
_ABOUT, _STATE = "about.json", "state.pickle"


class _Pickler(cloudpickle.Pickler):
    """Leaves out what `learn` sets up anew: the logger, and a callback's view of the running frame."""

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, Logger):
            return Logger, (None, [])
        if isinstance(obj, BaseCallback):
            return object.__new__, (type(obj),), {**(obj.__getstate__() or {}), "locals": {}, "globals": {}}  # type: ignore[dict-item]
        if isinstance(obj, VecEnvWrapper):  # it keeps a list of its class's members, which cannot be pickled
            state = {**vars(obj), "class_attributes": {}}
            return object.__new__, (type(obj),), state, None, None, _revive_wrapper
        return super().reducer_override(obj)


def _revive_wrapper(wrapper: VecEnvWrapper, state: dict[str, Any]) -> None:
    vars(wrapper).update(state, class_attributes=dict(inspect.getmembers(type(wrapper))))


class MovingUnpickler(pickle.Unpickler):
    """Puts every tensor on `device`, and names that device wherever an object kept one."""

    def __init__(self, file: IO[bytes], device: th.device) -> None:
        super().__init__(file)
        self._device = device

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("torch.storage", "_load_from_bytes"):
            return lambda stored: th.load(io.BytesIO(stored), self._device, weights_only=False)
        return (lambda *_: self._device) if (module, name) == ("torch", "device") else super().find_class(module, name)


def check_storable(name: str, thing: object) -> None:
    """At the start, and not at the first checkpoint."""
    try:
        _Pickler(io.BytesIO()).dump(thing)
    except (TypeError, pickle.PicklingError) as error:
        raise UsageError(
            f"The {name} cannot be stored in a checkpoint ({error}): leave that part out in a __getstate__."
        ) from error


def store(folder: Path, training: Any) -> None:
    device = training.model.device
    about = {"format": FORMAT, "run": training.settings.digest(), "device": str(device), "code": _code_digest()}
    gpu_state = th.get_device_module(device).get_rng_state(device).numpy() if device.type != "cpu" else None
    generators = random.getstate(), np.random.get_state(), th.get_rng_state().numpy(), gpu_state
    try:
        with drafting(folder / FILE) as draft, draft.open("wb") as file:
            with zipfile.ZipFile(file, "w") as archive:  # for its checksums
                archive.writestr(_ABOUT, json.dumps(about))
                with archive.open(_STATE, "w", force_zip64=True) as state:
                    _Pickler(state, pickle.DEFAULT_PROTOCOL).dump((training, generators))
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(folder / FILE)) from error
    (folder / FIRST_FILE).unlink(missing_ok=True)


def about(folder: Path) -> Table | None:
    """What the folder's checkpoint says of itself, after a check that it is whole. None if there is none."""
    if not (folder / FILE).exists():
        return {"format": 1} if (folder / FIRST_FILE).exists() else None
    try:
        with zipfile.ZipFile(folder / FILE) as archive:
            if archive.testzip() is not None:
                raise zipfile.BadZipFile("its checksum is wrong")
            return dict(json.loads(archive.read(_ABOUT)))
    except (zipfile.BadZipFile, KeyError, ValueError, EOFError) as error:
        raise damaged(folder / FILE, error) from error


@contextmanager
def open_state(folder: Path) -> Iterator[IO[bytes]]:
    if (folder / FILE).exists():
        with zipfile.ZipFile(folder / FILE) as archive, archive.open(_STATE) as state:
            yield state
    else:
        with (folder / FIRST_FILE).open("rb") as state:
            yield state


def restore(folder: Path, device: th.device | None = None) -> Any:
    """What was stored, on `device`, with the generators put back. None if there is none that this code can go on from.

    Objects that other code pickled may open and still lack what ours expects, so they are not tried.
    """
    stored = about(folder)
    if stored is None or stored.get("code") != _code_digest():
        return None
    is_moved = device is not None and str(device) != stored["device"]
    unpickler = partial(MovingUnpickler, device=device) if device is not None and is_moved else pickle.Unpickler
    try:
        with open_state(folder) as state:
            training, (python_state, numpy_state, torch_state, gpu_state) = unpickler(state).load()
    except (ImportError, AttributeError):  # a class of the user's has moved
        return None
    for module in training.model.policy.modules():
        if isinstance(module, th.nn.RNNBase):
            module.flatten_parameters()
    random.setstate(python_state)
    np.random.set_state(numpy_state)
    th.set_rng_state(th.from_numpy(torch_state))
    device = training.model.device
    if gpu_state is not None and stored["device"].startswith(device.type):
        th.get_device_module(device).set_rng_state(th.from_numpy(gpu_state), device)
    return training


def discard(folder: Path) -> None:
    for name in (FILE, FIRST_FILE):
        (folder / name).unlink(missing_ok=True)


def damaged(file: Path, error: Exception) -> UsageError:
    return UsageError(f"{file} is damaged ({error}): restore it, or delete it to start this run afresh.")


@cache
def _code_digest() -> str:
    digest = hashlib.sha256(" ".join(map(version, ("gymnasium", "stable-baselines3", "sb3-contrib"))).encode())
    for package in ("tw_envs", "tw_agents"):
        for file in sorted(Path(str(resources.files(package))).rglob("*.py")):
            digest.update(file.read_bytes())
    return digest.hexdigest()[:16]
