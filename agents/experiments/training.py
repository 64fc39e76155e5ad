"""Trains one run into its folder, and can take it up again exactly where it stopped."""

import gc
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch as th
from filelock import FileLock, Timeout
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger, configure
from tqdm import tqdm

import tw_envs

from ..algorithms.cloning import Cloning
from ..algorithms.dqn import WordDQN
from ..evaluation.callbacks import EvalCurve
from ..evaluation.scoring import score
from ..expectations.aliasing import has_memory
from ..qait.answerer import Answerer
from . import checkpoint, run_folder
from .learners import make_answerer, make_envs, make_model
from .settings import Settings

TEMPERATURES = (0.003, 0.01, 0.03, 0.1, 0.3)


@dataclass
class Training:
    """All that a run carries from one update to the next."""

    settings: Settings
    model: BaseAlgorithm
    curve: EvalCurve
    answerer: Answerer | None
    episodes: int = 0
    cpu_seconds: float = 0.0
    notes: dict[str, Any] = field(default_factory=dict)

    def save(self, folder: Path, finished: bool) -> None:
        notes = {
            "finished": finished,
            **self.notes,
            "cpu_seconds": round(self.cpu_seconds, 1),
            "curve": self.curve.rows,
        }
        run_folder.save(folder, self.settings, self.model, self.answerer, **notes)


def build(settings: Settings, device: str = "auto") -> Training:
    th.set_num_threads(1)  # the networks are too small to gain from more, and results then repeat exactly
    model = make_model(settings, make_envs(settings), device)
    model.set_logger(Logger(None, []))  # SB3's default leaves a folder behind for each `learn`
    answerer = make_answerer(settings, model)
    every = max(1, settings.steps // settings.validations)
    imitates = isinstance(model, Cloning)
    sets = {name: {**each, "imitation": imitates} for name, each in settings.validation_sets().items()}
    probes = has_memory(model) and "quest" in tw_envs.default_arguments(settings.env)
    return Training(settings, model, EvalCurve(settings.env, sets, every, aliasing=probes), answerer)


def train(
    settings: Settings,
    folder: Path,
    device: str = "auto",
    progress_bar: bool = False,
    checkpoint_seconds: float = 60,
    siblings: Path | None = None,
    **notes: Any,
) -> None:
    """Does nothing if the folder holds this run, finished. After Ctrl-C the folder loads as a model.

    `settings.start_from` is looked for in `siblings` first.
    """
    training = build(settings, device)
    training.notes = notes
    if (start := settings.start_from) is not None:
        source = siblings / start if siblings and (siblings / start).is_dir() else run_folder.find(start)
        run_folder.load_weights(source, training.model, training.answerer)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / ".lock", timeout=0):
            if not _is_finished(settings, folder):
                _run(checkpoint.restore(folder) or training, folder, progress_bar, checkpoint_seconds)
    except Timeout:
        raise ValueError(f"Another process is training in {folder}: wait for it, or choose another folder.") from None


def _is_finished(settings: Settings, folder: Path) -> bool:
    if not (folder / run_folder.RECORD).exists():
        return False
    _, record = run_folder.read_record(folder)
    if changed := settings.differences(record["settings"]):
        raise ValueError(f"{folder} holds another run (it differs in {', '.join(changed)}): choose another folder.")
    return bool(record.get("finished"))


def _run(training: Training, folder: Path, progress_bar: bool, checkpoint_seconds: float) -> None:
    settings, model = training.settings, training.model
    model.set_logger(configure(str(folder / "tensorboard"), ["tensorboard"]))
    training.save(folder, finished=False)
    gc.freeze()  # or the collector keeps walking through all that torch has imported
    bar = tqdm(total=settings.steps, initial=model.num_timesteps, unit="step", mininterval=1, disable=not progress_bar)
    keeper = _Keeper(training, folder, bar, checkpoint_seconds)
    with bar, _first_interrupt_calls(keeper.stop_soon):
        callbacks = [training.answerer, training.curve, keeper]
        try:
            model.learn(
                settings.steps - model.num_timesteps,
                callback=[callback for callback in callbacks if callback is not None],
                log_interval=100 if isinstance(model, WordDQN | Cloning) else 1,
                reset_num_timesteps=False,
            )
            if isinstance(model, WordDQN):
                choose_temperature(model, settings)
        except KeyboardInterrupt:
            training.save(folder, finished=False)
            raise
        finally:
            gc.unfreeze()
            model.logger.close()
            if model.env is not None:
                model.env.close()
    training.save(folder, finished=True)
    checkpoint.discard(folder)


@contextmanager
def _first_interrupt_calls(action: Callable[[], None]) -> Iterator[None]:
    """Only between updates can a run be checkpointed, so the first Ctrl-C waits for that. A second does not."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def on_interrupt(*_: Any) -> None:
        signal.signal(signal.SIGINT, usual)
        action()

    usual = signal.signal(signal.SIGINT, on_interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)


def choose_temperature(model: WordDQN, settings: Settings) -> None:
    """Give sampled play the temperature that does best on validation."""

    def success_at(temperature: float) -> float:
        model.temperature = temperature
        scores = score(model, settings.env, deterministic=False, split="valid", **settings.held_out_arguments())
        return scores["success"]

    model.temperature = max(TEMPERATURES, key=success_at)


class _Keeper(BaseCallback):
    """Counts episodes and time, moves the progress bar, and saves between updates."""

    def __init__(self, training: Training, folder: Path, bar: Any, checkpoint_seconds: float) -> None:
        super().__init__()
        self._training, self._folder, self._bar, self._checkpoint_seconds = (training, folder, bar, checkpoint_seconds)
        self._saved_at = time.monotonic()
        self._is_stopping = False
        self._cpu_offset = training.cpu_seconds - time.process_time()

    def stop_soon(self) -> None:
        self._is_stopping = True

    def _on_rollout_start(self) -> None:
        if self._is_stopping or time.monotonic() - self._saved_at >= self._checkpoint_seconds:
            self._training.save(self._folder, finished=False)
            checkpoint.store(self._folder, self._training)
            self._saved_at = time.monotonic()
        if self._is_stopping:
            raise KeyboardInterrupt

    def _on_step(self) -> bool:
        training = self._training
        training.episodes += int(self.locals["dones"].sum())
        training.cpu_seconds = self._cpu_offset + time.process_time()
        if training.curve.rows:
            self._bar.set_postfix_str(f"validation {training.curve.rows[-1]['success']:.3f}", refresh=False)
        self._bar.update(min(self.num_timesteps, training.settings.steps) - self._bar.n)
        return training.settings.episodes is None or training.episodes < training.settings.episodes
