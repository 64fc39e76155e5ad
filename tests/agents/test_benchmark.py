"""The benchmark's executors: processes that are killed, that crash, and that are cancelled."""

import csv
import json
import multiprocessing
import shutil
import signal
import subprocess
import sys
import time

import dask
import gymnasium as gym
import pytest
from benchmarking import in_this_process
from distributed import Client, LocalCluster
from filelock import FileLock

from tw_agents.benchmark import executors, plan, running
from tw_agents.cli import main

pytestmark = pytest.mark.xdist_group("benchmark")

SUITE = """
env = "tw_envs:TW/CoinCollector-v0"
seeds = 2
steps = 96
n_envs = 4
validations = 1
validation = { games = 4 }
env_arguments = { level = 2, games = 20, max_steps = 4 }
callbacks = ["accidents:Killer"]
agents.reinforce.options.n_episodes = 4
agents.dqn.options = { learning_starts = 64, batch_size = 8 }
evaluations.test.games = 30
"""
# The accidents come at set points of a run, so that no test has to watch the clock.
ACCIDENTS = """
import os, pathlib, signal
from stable_baselines3 import A2C
from stable_baselines3.common.callbacks import BaseCallback

class Killer(BaseCallback):
    def _on_step(self):
        if (order := pathlib.Path("kill")).exists() and self.model.seed == 1 and self.n_calls == 10:
            order.unlink()
            os.kill(os.getpid(), signal.SIGKILL)
        return True

class Fragile(A2C):
    def learn(self, *arguments, **options):
        if self.seed == 0: os._exit(3)
        if self.seed == 1: raise OSError(28, "No space left on device")
        return super().learn(*arguments, **options)
"""
# All processes fork from the one server that local jobs use, so torch is imported once.
COMMAND_IN_ONE_PROCESS = """
import benchmarking, tw_agents.cli
with benchmarking.in_this_process():
    tw_agents.cli.main(arguments)
"""


def benchmark(suite, out, *options):
    main(["benchmark", str(suite), "--out", str(out), "--workers", "1", *options])


def scores(out):
    return (out / "scores.csv").read_bytes()


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("benchmark")
    (folder / "suite.toml").write_text(SUITE)
    (folder / "accidents.py").write_text(ACCIDENTS)
    with in_this_process():
        benchmark(folder / "suite.toml", folder / "out")
    return folder


@pytest.fixture(autouse=True)
def here(finished, tmp_path, monkeypatch):
    monkeypatch.setattr(plan, "show_plan", lambda *_: None)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def forkserver():
    executors.LocalProcesses(1).shutdown()  # it tells the server what to import
    return multiprocessing.get_context("forkserver")


@pytest.fixture(scope="module")
def client(forkserver):
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        dask.config.set({"distributed.worker.multiprocessing-method": "forkserver"}),
        LocalCluster(n_workers=1, threads_per_worker=1, processes=True, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


def test_after_sigkill_the_same_command_gives_the_same_scores(finished, forkserver, tmp_path):
    (tmp_path / "kill").touch()
    arguments = ["benchmark", str(finished / "suite.toml"), "--out", str(tmp_path)]
    process = forkserver.Process(target=exec, args=(COMMAND_IN_ONE_PROCESS, {"arguments": arguments}))
    process.start()
    process.join()
    assert (process.exitcode, (tmp_path / "scores.csv").exists()) == (-signal.SIGKILL, False)
    kept = {file: file.stat().st_mtime_ns for file in tmp_path.glob("results/*-s?.json")}
    benchmark(finished / "suite.toml", tmp_path, "--workers", "2")
    assert scores(tmp_path) == scores(finished / "out")
    assert [file.stat().st_mtime_ns for file in kept] == [*kept.values()] != []


def test_a_job_dies_with_its_command():
    """The pipe closes only once every process that holds it has ended, and a job that outlived the command prints."""
    job = "import os, time; os.kill(command, 9); time.sleep(600); print('the job went on')"
    program = (
        "import multiprocessing, os; from tw_agents.benchmark.executors import LocalProcesses\n"
        "pool = LocalProcesses(1)\n"
        f"multiprocessing.set_forkserver_preload([]); pool.submit(exec, {job!r}, {{'command': os.getpid()}}).result()"
    )
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, check=False)
    assert (ended.returncode, ended.stdout) == (-signal.SIGKILL, b"")


def test_a_finished_folder_needs_no_torch(finished):
    program = "import sys; from tw_agents.cli import main; main(); print('torch' in sys.modules)"
    arguments = ["benchmark", finished / "suite.toml", "--out", finished / "out"]
    assert subprocess.check_output([sys.executable, "-c", program, *arguments], text=True).endswith("False\n")


def test_dask_gives_the_same_scores_though_a_worker_is_killed(finished, client, tmp_path):
    assert client.submit(gym.make, "tw_envs:TW/CoinCollector-v0").result().reset()[1].keys() == {"game"}
    (tmp_path / "kill").touch()
    benchmark(finished / "suite.toml", tmp_path, "--scheduler", client.scheduler.address)
    assert not (tmp_path / "kill").exists()
    assert scores(tmp_path) == scores(finished / "out")


@pytest.mark.parametrize("where", ["local", "dask"])
def test_ctrl_c_stops_the_runs_even_if_only_the_command_gets_it(where, finished, request, tmp_path, monkeypatch):
    def interrupted(jobs, submit, devices):
        future = submit(jobs[0], devices[0])
        while not (future.done() or any(tmp_path.glob("runs/*/run.json"))):
            time.sleep(0.01)
        raise KeyboardInterrupt

    monkeypatch.setattr(running, "run_jobs", interrupted)
    client = request.getfixturevalue("client") if where == "dask" else None
    options = ["--scheduler", client.scheduler.address] if client else []
    with pytest.raises(SystemExit, match="130"):
        benchmark(finished / "suite.toml", tmp_path, "--set", "steps=1000000", *options)
    (run,) = tmp_path.glob("runs/*")
    with FileLock(run / ".job.lock"):
        assert not json.loads((run / "run.json").read_text())["finished"]
    assert client is None or client.submit(abs, -1).result() == 1


def test_a_failing_run_stops_no_other_and_own_classes_are_found(finished, tmp_path):
    with pytest.raises(SystemExit, match=r"(?s)2 of 3 runs failed.*s0: BrokenProcessPool.*s1: OSError.*No space left"):
        benchmark(finished / "suite.toml", tmp_path, "--agent", "accidents:Fragile", "--seeds", "3")
    assert [file.name[-7:] for file in tmp_path.glob("results/default*")] == ["s2.json"]
    assert [row["seed"] for row in csv.DictReader(scores(tmp_path).decode().splitlines())] == ["2"]


def test_a_changed_suite_and_a_second_command_are_refused(finished, capsys):
    before = scores(finished / "out")
    with pytest.raises(SystemExit):
        benchmark(finished / "suite.toml", finished / "out", "--set", "steps=100")
    assert "under other settings (steps)" in capsys.readouterr().err
    with FileLock(finished / "out/.lock"), pytest.raises(SystemExit):
        benchmark(finished / "suite.toml", finished / "out")
    assert "Another command" in capsys.readouterr().err
    assert scores(finished / "out") == before


def test_changed_evaluations_are_taken_again_without_training(finished, tmp_path):
    out = shutil.copytree(finished / "out", tmp_path / "out")
    weights = {file: file.stat().st_mtime_ns for file in out.glob("runs/*/weights.safetensors")}
    (tmp_path / "suite.toml").write_text(SUITE.replace("games = 30", "games = 7").replace("seeds = 2", "seeds = 1"))
    with in_this_process():
        benchmark(tmp_path / "suite.toml", out)
    assert [row["games"] for row in csv.DictReader(scores(out).decode().splitlines())] == ["7"] * 2
    assert {file: file.stat().st_mtime_ns for file in weights} == weights


def test_a_result_stores_its_seed_settings_and_versions(finished):
    result = json.loads(next(finished.glob("out/results/default-reinforce-*-t0-s1.json")).read_text())
    assert (result["settings"]["seed"], result["settings"]["options"]["n_episodes"]) == (1, 4)
    assert result["versions"]["gymnasium"] == gym.__version__
