"""Suites, the benchmark's executors and its report."""

import csv
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time

import dask
import gymnasium as gym
import pytest
from distributed import Client, LocalCluster
from filelock import FileLock

from tw_agents.benchmark import plan, statistics
from tw_agents.benchmark.suite import built_in_suites, load_suite
from tw_agents.cli import main
from tw_agents.files import DATA

ODD_NAME = "=1+1 <b>&_x_ $a$|/../"
SUITE = f"""
env = "tw_envs:TW/CoinCollector-v0"
seeds = 2
steps = 1500
n_envs = 16
validations = 2
env_arguments = {{ level = 2, games = 20, max_steps = 4 }}

[agents.reinforce]
trials = [{{ options = {{ learning_rate = 0.0 }} }}, {{}}]

[agents."{ODD_NAME}"]
agent = "dqn"

[evaluations.test]
games = 30
"""


def benchmark(suite, out, *options):
    main(["benchmark", str(suite), "--out", str(out), "--workers", "1", *options])


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture(scope="module", autouse=True)
def brief_plan():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(plan, "_TRIAL_SECONDS", 0.01)
        yield


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("benchmark")
    (folder / "suite.toml").write_text(SUITE)
    benchmark(folder / "suite.toml", folder / "out")
    return folder


def scores(out):
    return (out / "scores.csv").read_bytes()


pytestmark = pytest.mark.xdist_group("benchmark")


def test_after_sigkill_the_same_command_gives_the_same_scores(finished, tmp_path):
    program = "from tw_agents import cli; from tw_agents.benchmark import plan; plan._TRIAL_SECONDS = 0.01"
    command = [sys.executable, "-c", f"{program}; cli.main()", "benchmark", finished / "suite.toml"]
    with subprocess.Popen([*command, "--out", tmp_path, "--workers", "2"], stderr=subprocess.DEVNULL) as process:
        try:
            wait_for(lambda: len(list(tmp_path.glob("runs/*/run.json"))) >= 4)
        finally:
            process.kill()
    kept = {file: file.stat().st_mtime_ns for file in tmp_path.glob("results/*.json")}
    assert not (tmp_path / "scores.csv").exists()
    benchmark(finished / "suite.toml", tmp_path)
    assert scores(tmp_path) == scores(finished / "out")
    assert {file: file.stat().st_mtime_ns for file in kept} == kept


def test_a_finished_folder_needs_no_torch(finished):
    program = "import sys; from tw_agents.cli import main; main(); print('torch' in sys.modules)"
    arguments = ["benchmark", finished / "suite.toml", "--out", finished / "out"]
    assert subprocess.check_output([sys.executable, "-c", program, *arguments], text=True).endswith("False\n")


def test_dask_gives_the_same_scores_though_a_worker_is_killed(finished, tmp_path):
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        # The workers fork from the server that `finished` started, which has imported torch.
        dask.config.set({"distributed.worker.multiprocessing-method": "forkserver"}),
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **options) as cluster,
        Client(cluster) as client,
    ):
        assert client.submit(gym.make, "tw_envs:TW/CoinCollector-v0").result().reset()[1].keys() == {"game"}
        victim = next(iter(client.run(os.getpid).values()))

        def kill_midway():
            wait_for(lambda: len(list(tmp_path.glob("runs/*/run.json"))) >= 3)
            os.kill(victim, signal.SIGKILL)

        killer = threading.Thread(target=kill_midway)
        killer.start()
        benchmark(finished / "suite.toml", tmp_path, "--scheduler", cluster.scheduler_address)
        killer.join()
        assert victim not in client.run(os.getpid).values()
    assert scores(tmp_path) == scores(finished / "out")


def test_a_failing_run_stops_no_other_and_own_classes_are_found(tmp_path):
    (tmp_path / "my_agents.py").write_text(
        "import os, stable_baselines3\n"
        "class Fragile(stable_baselines3.A2C):\n"
        "    def learn(self, total_timesteps, **options):\n"
        "        if 'log_interval' in options and self.seed == 0: os._exit(3)\n"
        "        if 'log_interval' in options and self.seed == 1: raise OSError(28, 'No space left on device')\n"
        "        return super().learn(total_timesteps, **options)\n"
    )
    head = SUITE.partition("[agents")[0].replace("seeds = 2", "seeds = 3").replace("1500", "100")
    (tmp_path / "suite.toml").write_text(head + '[agents.mine]\nalgorithm = "my_agents:Fragile"\n')
    with pytest.raises(SystemExit, match=r"(?s)2 of 3 runs failed.*s0: BrokenProcessPool.*s1: OSError.*No space left"):
        benchmark(tmp_path / "suite.toml", tmp_path / "out")
    assert [file.name[-7:] for file in tmp_path.glob("out/results/default*")] == ["s2.json"]
    assert [row["seed"] for row in csv.DictReader(scores(tmp_path / "out").decode().splitlines())] == ["2"]


def test_a_changed_suite_and_a_second_command_are_refused(finished, tmp_path, capsys):
    (tmp_path / "suite.toml").write_text(SUITE.replace("1500", "1600"))
    before = scores(finished / "out")
    with pytest.raises(SystemExit):
        benchmark(tmp_path / "suite.toml", finished / "out")
    assert "under other settings (steps)" in capsys.readouterr().err
    with FileLock(finished / "out/.lock"), pytest.raises(SystemExit):
        benchmark(finished / "suite.toml", finished / "out")
    assert "Another command" in capsys.readouterr().err
    assert scores(finished / "out") == before


def test_changed_evaluations_are_taken_again_without_training(finished, tmp_path):
    out = shutil.copytree(finished / "out", tmp_path / "out")
    weights = {file: file.stat().st_mtime_ns for file in out.glob("runs/*/weights.safetensors")}
    (tmp_path / "suite.toml").write_text(SUITE.replace("games = 30", "games = 7").replace("seeds = 2", "seeds = 1"))
    benchmark(tmp_path / "suite.toml", out)
    assert [row["games"] for row in csv.DictReader(scores(out).decode().splitlines())] == ["7"] * 3
    assert {file: file.stat().st_mtime_ns for file in weights} == weights


def test_the_report_chooses_trials_on_validation_and_keeps_names_as_text(finished, tmp_path):
    main(["report", str(finished / "out"), "--out", str(tmp_path)])
    rows = list(csv.DictReader(scores(tmp_path).decode().splitlines()))
    assert [(row["agent"], row["trial"], row["chosen"]) for row in rows[::2]] == [
        ("reinforce", "0", "False"),
        ("reinforce", "1", "True"),
        ("'" + ODD_NAME, "0", "True"),
    ]
    page, markdown, latex = ((tmp_path / name).read_text() for name in ("report.html", "report.md", "tables.tex"))
    assert "&lt;b&gt;&amp;_x_" in page
    assert "<b>" not in page
    assert 'src="data:image/png' in page
    assert r"\<b\>\&\_x\_ \$a\$\|" in markdown
    assert r"\&\_x\_ \$a\$" in latex
    assert all(part in markdown for part in ("(random)", "(ceiling)", "probability of improvement"))
    still, moving = (line for line in markdown.splitlines() if "options.learning" in line or "agent's own" in line)
    assert "rate=0.0 " in still
    assert ("chosen" in still, "chosen" in moving) == (False, True)


def test_a_result_stores_its_seed_settings_and_versions(finished):
    result = json.loads(next(finished.glob("out/results/default-reinforce-*-t0-s1.json")).read_text())
    assert (result["settings"]["seed"], result["settings"]["options"]) == (1, {"learning_rate": 0.0})
    assert result["versions"]["gymnasium"] == gym.__version__


def test_a_published_figure_stands_under_its_own_way_of_play(tmp_path):
    main(["report", str(DATA / "results/cause"), "--out", str(tmp_path)])
    table = (tmp_path / "report.md").read_text().split("## ")[1]
    header, *rows = ([cell.strip() for cell in line.split("|")] for line in table.splitlines() if "|" in line)
    columns = {row[2].partition(",")[0]: header[max(i for i, cell in enumerate(row) if cell)] for row in rows}
    assert (columns["Rainbow"], columns["REINFORCE"]) == ("greedy", "sampled")


def test_pick_copies_the_run_that_did_best_on_validation(finished, tmp_path):
    main(["pick", str(finished / "out"), "--out", str(tmp_path)])
    last = [json.loads(file.read_text())["curve"][-1]["success"] for file in finished.glob("out/runs/*/run.json")]
    assert json.loads((tmp_path / "default/run.json").read_text())["curve"][-1]["success"] == max(last) > min(last)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("steps =", "setps =", "key='setps' is not valid"),
        ("games = 30", "gaems = 30", "'gaems' is not valid"),
        ('agent = "dqn"', 'agent = "cloning"', "agent='cloning' is not valid"),
        ('agent = "dqn"', 'algorithm = "stable_baselines3:DQN"', "cannot be trained with agent"),
        ('agent = "dqn"', 'algorithm = "nowhere:Agent"', "'nowhere:Agent' cannot be imported"),
        ('agent = "dqn"', 'algorithm = "json:loads"', "subclass of SB3's BaseAlgorithm"),
        ('agent = "dqn"', 'algorithm = "sb3_contrib:TRPO"\noptions.n_steps = 8', "cannot be trained with agent"),
        ("learning_rate = 0.0", "learning_rat = 0.0", "option='learning_rat'"),
        ("seeds = 2", "seeds = 0", "seeds=0"),
        ("seeds = 2", "seeds = = 2", "line 3"),
        ('env = "tw_envs:TW/CoinCollector-v0"', "", "choose from 'TW/CoinCollector-v0'"),
    ],
)
def test_a_bad_suite_is_refused_before_anything_trains(tmp_path, capsys, old, new, message):
    (tmp_path / "suite.toml").write_text(SUITE.replace(old, new))
    with pytest.raises(SystemExit, match="2"):
        benchmark(tmp_path / "suite.toml", tmp_path / "out")
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out/runs").exists()


def test_only_a_training_evaluation_gets_the_training_pool(tmp_path):
    suite = (
        SUITE.replace("seeds = 2", "validation = { games = 50 }")
        + '[evaluations.seen]\nsplit = "train"\n[evaluations.new]'
    )
    (tmp_path / "suite.toml").write_text(suite)
    sets = load_suite(str(tmp_path / "suite.toml")).jobs[0].evaluations
    assert {name: each["games"] for name, each in sets.items()} == {"test": 30, "seen": 20, "new": 50}


def test_a_suite_saved_on_windows_is_the_same_suite(tmp_path):
    (tmp_path / "plain.toml").write_text(SUITE)
    (tmp_path / "windows.toml").write_bytes(("\ufeff" + SUITE.replace("\n", " \r\n")).encode())
    assert load_suite(str(tmp_path / "windows.toml")).jobs == load_suite(str(tmp_path / "plain.toml")).jobs


@pytest.mark.parametrize("name", built_in_suites())
def test_built_in_suites_load_and_papers_have_a_full_form(name):
    assert load_suite(name).jobs
    if name.endswith("-paper"):
        assert "not the published protocol" in load_suite(name).protocol
        assert {job.settings.preset for job in load_suite(name, full=True).jobs} == {"paper"}


def test_statistics():
    assert statistics.mean([0.5]) == (0.5, None)
    assert statistics.mean([0.0, 1.0]) == (0.5, (0.0, 1.0))
    assert statistics.difference([1.0, 1.0], [0.0, 0.5]) == (0.75, (0.5, 1.0))
    assert statistics.interquartile_mean([[0, 1, 2, 3], [4, 5, 6, 100]]).value == 3.5
    # The first task: one tie and two wins in four pairs. The second: none.
    assert statistics.probability_of_improvement([[1, 3], [0, 0]], [[1, 2], [1, 1]]).value == (2.5 / 4 + 0) / 2
