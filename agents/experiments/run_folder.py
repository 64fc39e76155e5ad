"""A trained model on disk: `run.json` and `weights.safetensors`. Loading one runs none of its code."""

import json
import os
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load as load_tensors
from safetensors.torch import save as dump_tensors
from stable_baselines3.common.base_class import BaseAlgorithm

from tw_envs.common.checks import one_of
from tw_envs.common.files import write_atomically

from ..files import DATA, write_json
from ..networks.reading import vocabulary_of
from ..qait.answerer import Answerer
from .learners import make_answerer, make_envs, make_model
from .settings import Settings

FORMAT = 1
RECORD, WEIGHTS = "run.json", "weights.safetensors"
_PACKAGES = ("tw-envs", "gymnasium", "textworld", "stable-baselines3", "sb3-contrib", "torch", "numpy")


def save(folder: Path, settings: Settings, model: BaseAlgorithm, answerer: Answerer | None, **notes: Any) -> None:
    weights = {_stored_name(name): value for name, value in model.policy.state_dict().items()}
    record = {
        "format": FORMAT,
        "settings": asdict(settings),
        "vocabulary": vocabulary_of(model.observation_space).hash,
        "steps_done": model.num_timesteps,
        "deterministic": getattr(model, "deterministic", False),
        **notes,
        "versions": {package: version(package) for package in _PACKAGES},
    }
    write_atomically(folder / WEIGHTS, dump_tensors({name: value.cpu().clone() for name, value in weights.items()}))
    write_json(folder / RECORD, record)


def load(run: str | os.PathLike[str], device: str = "auto", trusted: bool = False) -> BaseAlgorithm:
    """The model in a run folder, or a shipped one by name. Only a `trusted` one may name classes to import."""
    folder = find(run)
    settings, record = read_record(folder)
    model = make_model(settings, make_envs(settings), device, seeded=False, trusted=trusted)
    vocabulary = vocabulary_of(model.observation_space)
    if record["vocabulary"] != vocabulary.hash:
        raise ValueError(
            f"The run in {folder} reads the vocabulary {record['vocabulary']}, but {settings.env} has "
            f"{vocabulary.hash} here. Load it with the tw-envs that trained it, or train it again."
        )
    load_weights(folder, model, make_answerer(settings, model))
    model.num_timesteps = record["steps_done"]
    model.deterministic = record["deterministic"]  # type: ignore[attr-defined]
    return model


def find(run: str | os.PathLike[str]) -> Path:
    shipped = DATA / "models"
    names = sorted(record.parent.name for record in shipped.glob(f"*/{RECORD}"))
    folder = shipped / run if run in names and not (Path(run) / RECORD).exists() else Path(run).expanduser()
    if not folder.is_dir():
        raise FileNotFoundError(f"{os.fspath(run)!r} is no run folder. The shipped models are {', '.join(names)}.")
    return folder


def read_record(folder: Path) -> tuple[Settings, dict[str, Any]]:
    try:
        record = json.loads((folder / RECORD).read_bytes())
        one_of("format", record["format"], [FORMAT])
        missing = {"vocabulary", "steps_done", "deterministic"} - record.keys()
        if missing:
            raise KeyError(*missing)
        return Settings(**record["settings"]), record
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise _damaged(folder / RECORD, error) from error


def load_weights(folder: Path, model: BaseAlgorithm, answerer: Answerer | None) -> None:
    try:
        stored = load_tensors((folder / WEIGHTS).read_bytes())
        model.policy.load_state_dict({name.removeprefix("policy."): value for name, value in stored.items()})
    except (OSError, SafetensorError, RuntimeError) as error:
        raise _damaged(folder / WEIGHTS, error) from error


def _stored_name(name: str) -> str:
    return name if name.startswith("answerer.") else f"policy.{name}"


def _damaged(file: Path, error: Exception) -> ValueError:
    return ValueError(
        f"{file} is missing, damaged or made for another network or release ({type(error).__name__}: {error}). "
        f"A run folder holds the {RECORD} and {WEIGHTS} that `tw-agents train` wrote: restore them or train again."
    )
