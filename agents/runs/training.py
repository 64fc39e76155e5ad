"""Trains one run into its folder, and can take it up again exactly where it stopped."""

import gc
import shutil
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger, configure
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from tqdm import tqdm

from tw_envs import UsageError

from ..evaluation.aliasing import is_worth_probing
from ..evaluation.callbacks import EvalCurve
from ..evaluation.scoring import main_score, score
from ..files import check_inside
from ..qait.answerer import Answerer
from . import checkpoint, games, run_folder
from .devices import one_thread
from .learners import make_answerer, make_callbacks, make_envs, make_model
from .settings import Component, Settings, Table
from .weights import read_weights

TEMPERATURES = (0.003, 0.01, 0.03, 0.1, 0.3)
_LOGS, _LOCK = "tensorboard", ".lock"


@dataclass
class Training:
    """All that a run carries from one update to the next."""

    settings: Settings
    model: BaseAlgorithm
    curve: EvalCurve
    answerer: Answerer | None
    episodes: int = 0
    cpu_seconds: float = 0.0
    notes: Table = field(default_factory=dict)
    callbacks: list[BaseCallback] = field(default_factory=list)  # the user's
    scoring_wrappers: list[Component] = field(default_factory=list)

    def save(self, folder: Path, finished: bool) -> None:
        notes = {
            "finished": finished,
            **self.notes,
            "scoring_wrappers": self.scoring_wrappers,
            "cpu_seconds": round(self.cpu_seconds, 1),
            "curve": self.curve.rows,
        }
        run_folder.save(folder, self.settings, self.model, **notes)


def build(settings: Settings, device: str = "auto", learned: run_folder.Learned | None = None) -> Training:
    """Refuses settings that cannot work. The game and the network are made to fit what a stored run has `learned`."""
    games.check_games(settings)
    envs = make_envs(settings, learned and learned.arguments)
    if learned and learned.spaces and learned.spaces.observation_space == envs.observation_space:
        envs.observation_space = learned.spaces.observation_space  # it tells whether the candidates were read
    model = make_model(settings, envs, device)
    model.set_logger(Logger(None, []))  # SB3's default leaves a folder behind for each `learn`
    answerer, callbacks = make_answerer(settings, model), make_callbacks(settings)
    if settings.wrappers:
        checkpoint.check_storable("wrappers", model.env)
    checkpoint.check_storable("callbacks", callbacks)
    needed = games.wrappers_that_change_spaces(settings)
    imitates = getattr(model, "imitates", False)
    sets = {
        name: {
            **games.scoring_arguments(each, needed),
            "imitation": imitates and games.has_oracle(settings.env, {"split": "valid", **each}),
        }
        for name, each in settings.validation_sets().items()
    }
    every = max(1, settings.steps // settings.validations)
    every_episodes = settings.episodes and max(1, settings.episodes // settings.validations)
    probes = not needed and is_worth_probing(model, settings.env)
    curve = EvalCurve(
        settings.env, sets, every, aliasing=probes, keep_best=settings.keep == "best", every_episodes=every_episodes
    )
    return Training(settings, model, curve, answerer, callbacks=callbacks, scoring_wrappers=needed)


def build_from(settings: Settings, device: str, source: Path | None) -> Training:
    """With the weights of the run in `source`, in its words, and with its sizes if the weights need them."""
    if source is None:
        return build(settings, device)
    arguments, spaces = run_folder.learned_by(source)
    sized = {name: value for name, value in arguments.items() if not settings.env_arguments.get(name)}
    training = build(
        settings, device, run_folder.Learned({key: sized[key] for key in sized.keys() & {"vocabulary"}}, spaces)
    )
    if not run_folder.fits(source, training.model):
        training = build(settings, device, run_folder.Learned(sized, spaces))
    run_folder.load_weights(source, training.model, as_a_start=True)
    return training


def start_of(settings: Settings, siblings: Path | None = None) -> Path | None:
    if (start := settings.start_from) is None:
        return None
    return siblings / start if siblings and (siblings / start).is_dir() else run_folder.find(start)


def train(
    settings: Settings,
    folder: Path,
    device: str = "auto",
    progress_bar: bool = False,
    checkpoint_seconds: float = 60,
    siblings: Path | None = None,
    should_stop: Callable[[], bool] = lambda: False,
    **notes: Any,
) -> None:
    """Does nothing if the folder holds this run, finished. After Ctrl-C the folder loads as a model.

    `settings.start_from` is looked for in `siblings` first. What is refused leaves the folder as it was.
    `should_stop` is asked between updates, and acts as Ctrl-C does.
    """
    settings.digest()
    check_inside(folder, [folder / _LOGS, folder / _LOCK])
    with one_thread():
        # A new run is built before its folder is made, and a bad setting is named before a clash with the folder.
        goes_on = _holds(settings, folder) and checkpoint.find(folder) is not None
        if _holds(settings, folder) and _is_finished(settings, folder):
            return
        new = None if goes_on else build_from(settings, device, start_of(settings, siblings))
        _is_finished(settings, folder)
        with _own_folder(folder):
            if not _is_finished(settings, folder):
                training = _resume(settings, folder, device) or new
                assert training is not None
                training.notes = training.notes | notes
                _run(training, folder, progress_bar, checkpoint_seconds, should_stop)


def _holds(settings: Settings, folder: Path) -> bool:
    return (folder / run_folder.RECORD).exists() and run_folder.read_record(folder)[0] == settings


def _is_finished(settings: Settings, folder: Path) -> bool:
    """Refuses a folder that holds anything of another run."""
    stored, about = checkpoint.find(folder), checkpoint.about(folder)
    if not (folder / run_folder.RECORD).exists():
        weights = folder / run_folder.WEIGHTS
        if stored is not None or (weights.exists() and read_weights(weights)[1] != settings.digest()):
            raise UsageError(
                f"{folder} holds {'a checkpoint' if stored else 'weights'} but no {run_folder.RECORD}, which says "
                "what run this is: restore it, or choose another folder."
            )
        return False
    _, record = run_folder.read_record(folder)
    if changed := settings.differences(record["settings"]):
        if record["steps_done"] == 0 and stored is None:  # it never began, so nothing is lost
            return False
        raise UsageError(f"{folder} holds another run (it differs in {', '.join(changed)}): choose another folder.")
    if not record.get("finished") and about and about.run != record["run"]:
        raise UsageError(f"{folder / checkpoint.FILE} belongs to another run: delete it to start this one afresh.")
    return bool(record.get("finished"))


@contextmanager
def _own_folder(folder: Path) -> Iterator[None]:
    """Locks the folder. A mistake that shows only once training starts leaves no run behind to block the next try."""
    ours = [folder / name for name in (run_folder.RECORD, run_folder.WEIGHTS, _LOGS, _LOCK)]
    new_files = [path for path in ours if not path.exists()]
    new_folders = [path for path in (folder, *folder.parents) if not path.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / _LOCK, timeout=0):
            yield
    except Timeout:
        raise UsageError(f"Another process is training in {folder}: wait for it, or choose another folder.") from None
    except UsageError:
        if checkpoint.find(folder) is None:
            for path in new_files:
                shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
            with suppress(OSError):
                for path in new_folders:
                    path.rmdir()
        raise


def _resume(settings: Settings, folder: Path, device: str) -> Training | None:
    if checkpoint.find(folder) is None:
        return None
    training = build(settings, device, run_folder.learned_by(folder))
    if not checkpoint.restore(folder, training):
        steps = training.model.num_timesteps
        training.notes["restarted_at"] = [*training.notes.get("restarted_at", []), steps]
        print(
            f"The games' code has changed since the checkpoint in {folder} was written. The run goes on from its "
            f"weights, optimiser and replay at step {steps:,}, with new episodes, wrappers and callbacks.",
            file=sys.stderr,
        )
    return training


def _run(
    training: Training, folder: Path, progress_bar: bool, checkpoint_seconds: float, should_stop: Callable[[], bool]
) -> None:
    settings, model = training.settings, training.model
    model.set_logger(configure(str(folder / _LOGS), ["tensorboard"]))
    training.save(folder, finished=False)
    gc.freeze()  # or the collector keeps walking through all that torch has imported
    bar = tqdm(total=settings.steps, initial=model.num_timesteps, unit="step", mininterval=1, disable=not progress_bar)
    keeper = _Keeper(training, folder, bar, checkpoint_seconds, should_stop)
    with bar, _first_interrupt_calls(keeper.stop_soon), divergence_named():
        callbacks = [training.answerer, *training.callbacks, training.curve, keeper]
        try:
            model.learn(
                settings.steps - model.num_timesteps,
                callback=[callback for callback in callbacks if callback is not None],
                log_interval=1 if isinstance(model, OnPolicyAlgorithm) else 100,  # rollouts, or else episodes
                reset_num_timesteps=False,
            )
            choose_temperature(model, settings, training.scoring_wrappers)
            if training.curve.best_row is not None:
                run_folder.save_last_weights(folder, settings, model)
                model.policy.load_state_dict(training.curve.best_weights)
                training.notes["kept"] = training.curve.best_row
                choose_temperature(model, settings, training.scoring_wrappers)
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
def divergence_named() -> Iterator[None]:
    """A stock policy whose output is NaN fails in torch's check of a distribution, which does not say why."""
    try:
        yield
    except (ValueError, RuntimeError) as error:
        if not str(error).startswith(("Expected parameter logits", "Expected parameter probs", "probability tensor")):
            raise
        raise UsageError("Training diverged: lower the learning rate or the rewards.") from error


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


def choose_temperature(model: Any, settings: Settings, wrappers: Sequence[Component] = ()) -> None:
    """Give sampled play the temperature that does best on validation, if the model has one."""
    if not hasattr(model, "temperature"):
        return
    arguments = games.scoring_arguments({"split": "valid", **settings.held_out_arguments()}, wrappers)

    def score_at(temperature: float) -> float:
        model.temperature = temperature
        return main_score(score(model, settings.env, deterministic=False, **arguments))

    model.temperature = max(TEMPERATURES, key=score_at)


class _Keeper(BaseCallback):
    """Counts episodes and time, moves the progress bar, and saves between updates."""

    def __init__(
        self, training: Training, folder: Path, bar: Any, checkpoint_seconds: float, should_stop: Callable[[], bool]
    ) -> None:
        super().__init__()
        self._training, self._folder, self._bar, self._checkpoint_seconds = (training, folder, bar, checkpoint_seconds)
        self._saved_at = time.monotonic()
        self._is_stopping, self._should_stop = False, should_stop
        self._cpu_offset = training.cpu_seconds - time.process_time()

    def stop_soon(self) -> None:
        self._is_stopping = True

    def _on_rollout_start(self) -> None:
        self._is_stopping = self._is_stopping or self._should_stop()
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
            latest = training.curve.rows[-len(training.curve.sets)]
            self._bar.set_postfix_str(f"validation {main_score(latest):.3f}", refresh=False)
        self._bar.update(min(self.num_timesteps, training.settings.steps) - self._bar.n)
        return training.settings.episodes is None or training.episodes < training.settings.episodes
