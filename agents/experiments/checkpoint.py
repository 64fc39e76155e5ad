"""The whole state of an unfinished run: model, optimiser, replay, games in play and random generators.

It is a pickle, so it is read only when training goes on in a folder, never by `tw_agents.load`.
"""

import inspect
import io
import pickle
import random
from pathlib import Path
from typing import Any

import numpy as np
import torch as th
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnvWrapper

from tw_envs.common.files import write_atomically

FORMAT = 1
_FILE = f"checkpoint-v{FORMAT}.pickle"


class _Pickler(pickle.Pickler):
    """Leaves out what `learn` sets up anew: the logger, and a callback's view of the running frame."""

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, Logger):
            return Logger, (None, [])
        if isinstance(obj, BaseCallback):
            return object.__new__, (type(obj),), {**vars(obj), "locals": {}, "globals": {}, "parent": None}
        if isinstance(obj, VecEnvWrapper):  # it keeps a list of its class's members, which cannot be pickled
            state = {**vars(obj), "class_attributes": {}}
            return object.__new__, (type(obj),), state, None, None, _revive_wrapper
        return NotImplemented


def _revive_wrapper(wrapper: VecEnvWrapper, state: dict[str, Any]) -> None:
    vars(wrapper).update(state, class_attributes=dict(inspect.getmembers(type(wrapper))))


def store(folder: Path, training: Any) -> None:
    cuda_states = th.cuda.get_rng_state_all() if th.cuda.is_initialized() else []
    content = io.BytesIO()
    _Pickler(content).dump((training, random.getstate(), np.random.get_state(), th.get_rng_state(), cuda_states))
    write_atomically(folder / _FILE, content.getvalue())


def restore(folder: Path) -> Any:
    """What was stored, with the generators put back as they were, or None."""
    if not (folder / _FILE).exists():
        return None
    try:
        training, python_state, numpy_state, torch_state, cuda_states = pickle.loads((folder / _FILE).read_bytes())
    except (pickle.UnpicklingError, EOFError) as error:
        raise ValueError(f"{folder / _FILE} is damaged ({error}): delete it to start this run afresh.") from error
    random.setstate(python_state)
    np.random.set_state(numpy_state)
    th.set_rng_state(torch_state)
    th.cuda.set_rng_state_all(cuda_states)
    return training


def discard(folder: Path) -> None:
    (folder / _FILE).unlink(missing_ok=True)
