"""A trained model on disk: `run.json` and `weights.safetensors`. Loading one runs none of its code."""

import json
from dataclasses import asdict
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal, NamedTuple

from stable_baselines3.common.base_class import BaseAlgorithm

import tw_envs
from tw_envs.common.checks import FilePath, UsageError, Whole, check_value, checked, one_of

from ..files import DATA, write_json
from ..migrate import runs as migrate
from ..nn.tokens import vocabulary_of
from ..nn.vectors import FrozenEmbedding
from . import stored_spaces
from .components import require_trust
from .deferred_envs import DeferredEnvs
from .learners import make_answerer, make_envs, make_model
from .settings import Settings, Table, components
from .weights import Weights, read_weights, write_weights

FORMAT = 3
RECORD, WEIGHTS, LAST_WEIGHTS = "run.json", "weights.safetensors", "last.safetensors"
_PACKAGES = ("tw-envs", "gymnasium", "textworld", "stable-baselines3", "sb3-contrib", "torch", "numpy")
_KEYS = {"vocabulary": str, "steps_done": Whole, "deterministic": bool, "curve": list[Table]}
_LOSS_WEIGHTS = "policy.auxiliary_losses."


class NoRunError(UsageError, FileNotFoundError):
    """The folder is not there."""


class Learned(NamedTuple):
    """What a run's model was built for."""

    arguments: Table  # its vocabulary and sizes, as a game takes them
    spaces: stored_spaces.Spaces | None


def save(folder: Path, settings: Settings, model: BaseAlgorithm, **notes: Any) -> None:
    record = {
        "format": FORMAT,
        "run": settings.digest(),
        "settings": asdict(settings),
        "vocabulary": vocabulary_of(model.observation_space).hash,
        "steps_done": model.num_timesteps,
        "deterministic": getattr(model, "deterministic", False),
        **notes,
        "versions": {package: version(package) for package in _PACKAGES},
        "spaces": stored_spaces.describe(model.observation_space, model.action_space),
    }
    write_weights(folder / WEIGHTS, weights_of(model), settings.digest())
    write_json(folder / RECORD, record)


def save_last_weights(folder: Path, settings: Settings, model: BaseAlgorithm) -> None:
    write_weights(folder / LAST_WEIGHTS, weights_of(model), settings.digest())


@checked
def load(
    run: FilePath, device: str = "auto", trusted: bool = False, checkpoint: Literal["kept", "last"] = "kept"
) -> BaseAlgorithm:
    """A trained model. It is read from JSON and safetensors, and its games need not be at hand.

    :param run: A run folder, or the name of a shipped model such as "coin-hard".
    :param device: "auto", "cpu", "cuda", or one GPU such as "cuda:1".
    :param trusted: Let the run import the classes and games that it names as `module:Class`, which runs their code,
        and fetch a Hugging Face model that it names.
    :param checkpoint: "last" gives the final weights of a run that kept its best.
    :return: An SB3 model. Its training envs are made when it first needs them, as in `learn`.
    """
    folder = find(run)
    settings, record = read_record(folder)
    learned, options = learned_by(folder, trusted), settings.options
    if source := options.get("policy_kwargs", {}).get("contextual") or (
        options.get("contextual") and options["vectors"]
    ):
        require_trust(source, trusted, "model")
    make = partial(make_envs, settings, learned.arguments, trusted)
    envs = DeferredEnvs(make, settings.n_envs, learned.spaces) if learned.spaces else make()
    model = make_model(settings, envs, device, seeded=False, trusted=trusted)
    make_answerer(settings, model, trusted)
    load_weights(folder, model, LAST_WEIGHTS if checkpoint == "last" and "kept" in record else WEIGHTS)
    for module in model.policy.modules():
        if isinstance(module, FrozenEmbedding) and not module.is_filled:
            require_trust(str(module.source), trusted, "model")
    model.num_timesteps = record["steps_done"]
    model.deterministic = record["deterministic"]  # type: ignore[attr-defined]
    return model


def find(run: FilePath) -> Path:
    shipped = DATA / "models"
    names = sorted(record.parent.name for record in shipped.glob(f"*/{RECORD}"))
    folder = shipped / run if run in names and not (Path(run) / RECORD).exists() else Path(run).expanduser()
    if not folder.is_dir():
        raise NoRunError(f"{str(run)!r} is no run folder. The shipped models are {', '.join(names)}.")
    return folder


def read_record(folder: Path) -> tuple[Settings, Table]:
    try:
        record = json.loads((folder / RECORD).read_bytes())
        one_of("format", record["format"], [*migrate.FORMATS, FORMAT])
        record = migrate.upgraded_record(record)
        record |= {key: check_value(key, record[key], kind) for key, kind in _KEYS.items()}
        record["scoring_wrappers"] = components("scoring_wrappers", record.get("scoring_wrappers"))
        return Settings(**record["settings"]), record
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise _damaged(folder / RECORD, error) from error


def learned_by(folder: Path, trusted: bool = True) -> Learned:
    settings, record = read_record(folder)
    if "spaces" not in record:
        make = partial(make_envs, settings, trusted=trusted)
        envs = migrate.envs_of_format_1(settings.env_arguments, make, read_weights(folder / WEIGHTS)[0])
        record["spaces"] = stored_spaces.describe(envs.observation_space, envs.action_space)
        envs.close()
    try:
        vocabulary = stored_spaces.vocabulary_in(record["spaces"])
        spaces = stored_spaces.spaces_in(record["spaces"], vocabulary)
    except (ValueError, KeyError, TypeError, AttributeError, AssertionError, StopIteration) as error:
        raise _damaged(folder / RECORD, error) from error
    # The game of one's own files takes every size. Only a game that takes them is later given them.
    sizes = tw_envs.arguments_for(spaces, "TW/Game-v0", {})
    return Learned({**sizes, "vocabulary": vocabulary}, spaces)


def load_weights(folder: Path, model: BaseAlgorithm, file: str = WEIGHTS, *, as_a_start: bool = False) -> None:
    """A run that serves `as_a_start` of another need not have the same auxiliary losses."""
    settings, record = read_record(folder)
    if record["vocabulary"] != (ours := vocabulary_of(model.observation_space).hash):
        mend = "put back the games that it was trained on" if "files" in settings.env_arguments else "train it again"
        game, mend = ("this game", "start from a run on the same game") if as_a_start else (settings.env, mend)
        raise UsageError(
            f"The run in {folder} reads the vocabulary {record['vocabulary']}, but {game} has {ours}: {mend}."
        )
    weights, run = read_weights(folder / file)
    if run not in (None, record.get("run", run)):
        raise UsageError(f"{folder / WEIGHTS} belongs to another run than {folder / RECORD}: restore the right one.")
    wanted = weights_of(model)
    if as_a_start:
        losses = [{key: each[key] for key in each if key.startswith(_LOSS_WEIGHTS)} for each in (weights, wanted)]
        if first_misfit(*losses):
            weights = {key: value for key, value in weights.items() if key not in losses[0]} | losses[1]
    if misfit := first_misfit(weights, wanted):
        raise UsageError(
            f"{folder / WEIGHTS} was made for another network ({misfit}): "
            + ("give this run the same policy_kwargs and answerer." if as_a_start else "restore it, or train again.")
        )
    model.policy.load_state_dict({name.removeprefix("policy."): value for name, value in weights.items()})


def fits(folder: Path, model: BaseAlgorithm) -> bool:
    return first_misfit(to_share(read_weights(folder / WEIGHTS)[0]), to_share(weights_of(model))) is None


def to_share(weights: Weights) -> Weights:
    """Those that must fit, if one run is to start from another."""
    return {name: value for name, value in weights.items() if not name.startswith(_LOSS_WEIGHTS)}


def first_misfit(stored: Weights, wanted: Weights) -> str | None:
    for name in {**wanted, **stored}:
        if name not in stored or name not in wanted:
            return f"it {'lacks' if name in wanted else 'also has'} {name}"
        if stored[name].shape != wanted[name].shape:
            return f"its {name} has the shape {tuple(stored[name].shape)}, not {tuple(wanted[name].shape)}"
    return None


def weights_of(model: BaseAlgorithm) -> Weights:
    """Under their stored names."""
    weights = model.policy.state_dict()
    return {name if name.startswith("answerer.") else f"policy.{name}": value for name, value in weights.items()}


def _damaged(file: Path, error: Exception) -> UsageError:
    why = f"it lacks {error}" if isinstance(error, KeyError) else f"{type(error).__name__}: {error}"
    return UsageError(
        f"{file} is missing, damaged or from a newer release ({why}). "
        f"A run folder holds the {RECORD} and {WEIGHTS} that `tw-agents train` wrote: restore them or train again."
    )
