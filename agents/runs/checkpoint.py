"""The whole state of an unfinished run.

Ours is state dicts of plain data, which any later code can go on from. The games in play and the user's own objects
are a pickle beside it. So a checkpoint is read only when training goes on in its folder, never by `tw_agents.load`.
"""

import hashlib
import inspect
import io
import pickle
import random
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import resources
from importlib.metadata import version
from pathlib import Path
from typing import IO, Any, Literal

import cloudpickle
import numpy as np
import pydantic
import torch as th
from stable_baselines3.common.buffers import ReplayBuffer
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.save_util import recursive_getattr
from stable_baselines3.common.vec_env import VecEnvWrapper

from tw_envs import UsageError
from tw_envs.common.files import drafting

from ..migrate import checkpoints as migrate
from ..qait.answerer import bare_envs
from ..rollouts.stateful import Stateful
from .learners import is_listed
from .settings import Table

FILE = "checkpoint-v3.zip"
_ABOUT, _STATE, _OBJECTS = "about.json", "state.pt", "objects.pickle"
# What SB3's learners count, what they know of the episodes in play, and what a stock replay holds.
_COUNTS = ("num_timesteps", "_n_updates", "_episode_num", "_n_calls", "_current_progress_remaining")
_COUNTS += ("exploration_rate", "ep_info_buffer", "ep_success_buffer")  # type: ignore[assignment]
_IN_PLAY = ("_last_obs", "_last_original_obs", "_last_episode_starts", "_last_lstm_states")
_STOCK_REPLAY = ("observations", "next_observations", "actions", "rewards", "dones", "timeouts", "pos", "full")


class About(pydantic.BaseModel):
    format: Literal[3] = 3
    run: str  # the digest of its settings
    code: str  # a digest of the code whose objects are in the pickle


class _Pickler(cloudpickle.Pickler):
    """Names the `living` objects, which the next process has its own of, and leaves out a callback's running frame."""

    def __init__(self, file: IO[bytes], living: dict[str, object]) -> None:
        super().__init__(file)
        self._names = {id(each): name for name, each in living.items()}

    def persistent_id(self, obj: object) -> str | None:
        return self._names.get(id(obj))

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, BaseCallback):
            return object.__new__, (type(obj),), {**(obj.__getstate__() or {}), "locals": {}, "globals": {}}  # type: ignore[dict-item]
        if isinstance(obj, VecEnvWrapper):  # it keeps a list of its class's members, which cannot be pickled
            state = {**vars(obj), "class_attributes": {}}
            return object.__new__, (type(obj),), state, None, None, _revive_wrapper
        return super().reducer_override(obj)


def _revive_wrapper(wrapper: VecEnvWrapper, state: dict[str, Any]) -> None:
    vars(wrapper).update(state, class_attributes=dict(inspect.getmembers(type(wrapper))))


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: IO[bytes], living: dict[str, object], device: th.device) -> None:
        super().__init__(file)
        self._living, self._device = living, device

    def persistent_load(self, name: str) -> object:
        return self._living[name]

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("torch.storage", "_load_from_bytes"):
            return lambda stored: th.load(io.BytesIO(stored), self._device, weights_only=False)
        return super().find_class(module, name)


def check_storable(name: str, thing: object) -> None:
    """At the start, and not at the first checkpoint."""
    try:
        _Pickler(io.BytesIO(), {}).dump(thing)
    except (TypeError, pickle.PicklingError) as error:
        raise UsageError(
            f"The {name} cannot be stored in a checkpoint ({error}): leave that part out in a __getstate__."
        ) from error


def store(folder: Path, training: Any) -> None:
    with drafting(folder / FILE) as draft, zipfile.ZipFile(draft, "w") as archive:  # a zip, for its checksums
        archive.writestr(_ABOUT, About(run=training.settings.digest(), code=_code_digest()).model_dump_json())
        with archive.open(_STATE, "w", force_zip64=True) as entry:
            th.save(_state_of(training), entry, pickle_protocol=5)
        with archive.open(_OBJECTS, "w", force_zip64=True) as entry:
            _Pickler(entry, _living(training.model)).dump(_objects_of(training))
    discard(folder, migrate.FILES)


def find(folder: Path) -> Path | None:
    return next((folder / name for name in (FILE, *migrate.FILES) if (folder / name).exists()), None)


def about(folder: Path) -> About | None:
    """What the checkpoint says of itself, after a check that it is whole."""
    if not (folder / FILE).exists():
        return None
    with _reading(folder / FILE), zipfile.ZipFile(folder / FILE) as archive:
        if archive.testzip() is not None:
            raise zipfile.BadZipFile("its checksum is wrong")
        return About.model_validate_json(archive.read(_ABOUT))


def restore(folder: Path, training: Any) -> bool:
    """Put what was stored into the same run, newly built. False if the games in play have to start anew."""
    file, model, objects = find(folder), training.model, None
    assert file is not None
    if (stored := about(folder)) is None:
        with _reading(file):
            state = migrate.checkpoint_state(file, training)
    else:
        with zipfile.ZipFile(file) as archive:
            state = th.load(io.BytesIO(archive.read(_STATE)), model.device, weights_only=False)
            if stored.code == _code_digest():  # objects that other code pickled may open and still not work
                try:
                    objects = _Unpickler(io.BytesIO(archive.read(_OBJECTS)), _living(model), model.device).load()
                except (ImportError, AttributeError):  # a class of the user's has moved
                    objects = None
    if objects is None:
        state["learner"].pop("collector", None)
    else:
        model.env.close()
        model.env, training.callbacks = objects["envs"], objects["callbacks"]
        for owner, attributes in zip([model, *_losses(model)], objects["attributes"], strict=True):
            vars(owner).update(attributes)
    _load_state(training, state)
    return objects is not None


def discard(folder: Path, names: tuple[str, ...] = (FILE, *migrate.FILES)) -> None:
    for name in names:
        (folder / name).unlink(missing_ok=True)


def _state_of(training: Any) -> Table:
    model, replay = training.model, getattr(training.model, "replay_buffer", None)
    on_cpu = model.device.type == "cpu"
    return {
        "parameters": model.get_parameters(),
        "counts": _some_of(vars(model), _COUNTS),
        "learner": model.state_dict() if isinstance(model, Stateful) else {},
        "stock_replay": _some_of(vars(replay), _STOCK_REPLAY) if isinstance(replay, ReplayBuffer) else {},
        "losses": [loss.episodes.state_dict() for loss in _losses(model)],
        "answerer": training.answerer and training.answerer.state_dict(),
        "curve": training.curve.state_dict(),
        **_some_of(vars(training), ("episodes", "cpu_seconds", "notes")),
        "generators": {
            "python": random.getstate(),
            "numpy": np.random.get_state(),
            "actions": model.action_space.np_random.bit_generator.state,
            "cpu": th.get_rng_state().numpy(),
            **({} if on_cpu else {model.device.type: th.get_device_module(model.device).get_rng_state().numpy()}),
        },
    }


def _load_state(training: Any, state: Table) -> None:
    model = training.model
    for name, weights in state["parameters"].items():
        recursive_getattr(model, name).load_state_dict(weights)
    vars(model).update(_some_of(state["counts"], _COUNTS))
    vars(training).update(_some_of(state, ("episodes", "cpu_seconds", "notes")))
    training.curve.load_state_dict(state["curve"])
    if isinstance(model, Stateful):
        model.load_state_dict(state["learner"])
    if state.get("stock_replay"):
        vars(model.replay_buffer).update(_some_of(state["stock_replay"], _STOCK_REPLAY))
    for loss, episodes in zip(_losses(model), state.get("losses", ()), strict=False):
        loss.episodes.steps.device = model.device
        loss.episodes.load_state_dict(episodes)
    if training.answerer is not None:
        training.answerer.load_state_dict(state["answerer"])
    if generators := state.get("generators"):
        random.setstate(generators["python"])
        np.random.set_state(generators["numpy"])
        model.action_space.np_random.bit_generator.state = generators["actions"]
        th.set_rng_state(th.from_numpy(generators["cpu"]))
        if model.device.type != "cpu" and model.device.type in generators:
            th.get_device_module(model.device).set_rng_state(th.from_numpy(generators[model.device.type]))


def _objects_of(training: Any) -> Table:
    """A learner or a loss of the user's may keep anything in its attributes."""
    model = training.model
    left_out = {*model._excluded_save_params(), *model.get_parameters()}
    names = _IN_PLAY if is_listed(type(model)) else (*_IN_PLAY, *(vars(model).keys() - left_out))
    of_any_module = {*vars(th.nn.Module()), "episodes"}
    of_losses = [_some_of(vars(loss), vars(loss).keys() - of_any_module) for loss in _losses(model)]
    attributes = [_some_of(vars(model), names), *of_losses]
    return {"envs": bare_envs(model.env), "callbacks": training.callbacks, "attributes": attributes}


def _living(model: Any) -> dict[str, object]:
    parts = [*model.policy.named_modules(prefix="policy"), *model.policy.named_parameters(prefix="policy")]
    saved = {name: recursive_getattr(model, name) for name in model.get_parameters()}
    return {"model": model, "logger": model.logger, **dict(parts), **saved}


def _losses(model: Any) -> list[Any]:
    return model.policy.all_losses() if hasattr(model.policy, "all_losses") else []


def _some_of(table: Table, names: Any) -> Table:
    return {name: table[name] for name in names if name in table}


@contextmanager
def _reading(file: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # a damaged pickle can raise anything
        why = " ".join(str(error).split())
        raise UsageError(f"{file} is damaged ({why}): restore it, or delete it to start this run afresh.") from error


@cache
def _code_digest() -> str:
    digest = hashlib.sha256(" ".join(map(version, ("gymnasium", "stable-baselines3"))).encode())
    games, agents = (Path(str(resources.files(package))) for package in ("tw_envs", "tw_agents"))
    for file in [*sorted(games.rglob("*.py")), agents / "wrappers/vec_env.py", agents / "qait/shaping.py"]:
        digest.update(file.read_bytes())
    return digest.hexdigest()[:16]
