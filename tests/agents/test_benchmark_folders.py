"""A benchmark's folder loses nothing, and its report says what it compares."""

import csv
import json
import random
import re
import shutil
from concurrent.futures import Future
from pathlib import Path

import pytest
from benchmarking import SMALL_SUITE, SUCCESS, benchmark, in_this_process, invent, success_of, tables_of
from own_parts import snapshot

from tw_agents.benchmark import report, running
from tw_agents.benchmark.comparison import compare
from tw_agents.benchmark.folder import FORMAT, Folder
from tw_agents.benchmark.results import read_results, write_scores
from tw_agents.benchmark.suite import load_suite
from tw_agents.cli import main
from tw_agents.files import DATA
from tw_agents.runs import run_folder
from tw_envs import UsageError

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module", autouse=True)
def quickly():
    with in_this_process():
        yield


@pytest.fixture(scope="module")
def finished(tmp_path_factory, quickly):
    benchmark(SMALL_SUITE, out := tmp_path_factory.mktemp("finished") / "out")
    return out


@pytest.fixture
def out(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "out")


HARMLESS = [
    ("level = 2\n", "level = 3\n"),
    ("seeds = 1", "seeds = 2"),
    ("[agents.first]", "[agents.renamed]"),
    ("[evaluations.test]", "[evaluations.other]"),
    ("[agents.", '[agents.more]\nagent = "reinforce"\n[agents.'),
]
REFUSED = [
    *(
        f"[agents.bad]\n{line}"
        for line in [
            'algorithm = "DQN"',
            'agent = "reinforce"\noptions.gamma = 5',
            'agent = "reinforce"\noptions.policy_kwargs.width = "wide"',
            'agent = "reinforce"\nwrappers = ["nowhere:Bonus"]',
            'agent = "reinforce"\ncallbacks = ["own_parts:StopAfter"]',
            'agent = "reinforce"\nstart_from = "quest-choice"',
            'agent = "reinforce"\nstart_from = 5',
            'agent = "reinforce"\nanswerer = {}',
            'agent = "reinforce"\ngrid.options.gamma = 0.5',
            'agent = "reinforce"\ngrid.options.gamma = [0.5, 7]',
            'agent = "reinforce"\ntrials = 3',
            'agent = "reinforce"\ngrid.env_arguments.level = [2, 3]',
            'agent = "reinforce"\noptions.gamma = 2026-01-01',
            'agent = "reinforce"\nseeds = 10_000\ngrid.steps = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]',
        ]
    ),
    "[evaluations.bad]\ngames = 1_000_000_000_000",
    "[evaluations.bad]\nlevel = -1",
    '[evaluations.bad]\ncheckpoint = "first"',
    '[evaluations.bad]\nimitation = "perhaps"',
    '[evaluations.bad]\nwrappers = ["tw_envs.wrappers:DiscreteActions"]',
    "[tasks.default]\nagents = []",
    "[tasks.default]\nevaluations = []",
    "[tasks.default]\nseeds = { nobody = 2 }",
    '[tasks.default]\nstart_from = ["x"]',
    '[tasks.default]\n[tasks.wider]\nstart_from = "default"\noptions.policy_kwargs.width = 8',
    '[tasks.default]\n[tasks.more]\nstart_from = "default"\nseeds = 3',
]


@pytest.mark.parametrize("mistake", REFUSED)
def test_any_refused_edit_leaves_the_folder_byte_for_byte(mistake, out, capsys):
    before, text, generator = snapshot(out), SMALL_SUITE, random.Random(mistake)
    for old, new in generator.sample(HARMLESS, generator.randint(1, 3)):
        text = text.replace(old, new, 1)
    for folder in (out, out.with_name("new")):
        with pytest.raises(SystemExit, match="2"):
            benchmark(text + mistake, folder)
        assert capsys.readouterr().err.splitlines()[-1].strip().startswith("tw-agents: error: ")
    assert snapshot(out) == before
    assert not out.with_name("new").exists()


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (SMALL_SUITE.replace("first", "second"), "another.toml"),
        ('env = "TW/QuestChoice-v0"\n[agents.ppo]', "suite.toml"),
    ],
)
def test_another_suite_is_refused(out, text, name, capsys):
    before = snapshot(out)
    with pytest.raises(SystemExit):
        benchmark(text, out, name=name)
    assert "holds another suite, 'suite'" in capsys.readouterr().err
    assert snapshot(out) == before
    benchmark('title = "A better title"' + SMALL_SUITE, out)


def test_the_references_follow_the_sets_whatever_the_agent_is_called(out):
    assert success_of(out)["(ceiling)"] == {"test": "1.000"}
    assert read_results(Folder(out))[0]["scores"]["test"]["games"] == 4
    benchmark(SMALL_SUITE.replace("first", "renamed").replace("level = 2\n", "level = 30\n"), out)
    assert success_of(out)["(ceiling)"] == {"test": "0.000"}


def test_an_old_score_stays_on_disk_but_out_of_the_report_until_it_is_taken_again(out, monkeypatch):
    before = snapshot(out / "results").keys()
    monkeypatch.setattr(running, "run_jobs", lambda jobs, *_: {job.name: "killed" for job in jobs})
    with pytest.raises(SystemExit):
        benchmark(SMALL_SUITE.replace("level = 2\n", "level = 3\n"), out)
    assert (read_results(Folder(out)), snapshot(out / "results").keys()) == ([], before)


def test_agents_that_played_other_games_get_another_column(out):
    benchmark(SMALL_SUITE + '[agents.patient]\nagent = "reinforce"\nvalidation.max_steps = 9', out)
    rows = success_of(out)
    assert [[bool(cell) for cell in rows[agent].values()] for agent in ("first", "patient", "(ceiling)")] == [
        [True, False],
        [False, True],
        [True, False],
    ]
    assert list(rows["first"]) == ["test", "test (max_steps=9)"]
    assert "Success: probability of improvement" not in tables_of(out)


def test_validations_size_does_not_shrink_the_test(out):
    benchmark(SMALL_SUITE.replace("games = 4\n", ""), out)
    (result,) = read_results(Folder(out))
    assert (result["validation"]["games"], result["scores"]["test"]["games"]) == (4, 100)


def test_the_last_checkpoint_is_scored_beside_the_one_that_was_best_on_validation(tmp_path, monkeypatch):
    opened, load = [], run_folder.load
    monkeypatch.setattr(run_folder, "load", lambda *run, **how: opened.append(how["checkpoint"]) or load(*run, **how))
    text = 'keep = "best"' + SMALL_SUITE.replace("validations = 1", "validations = 4")
    benchmark(text + '[evaluations.last]\ngames = 4\ncheckpoint = "last"', tmp_path / "out")
    (result,) = read_results(Folder(tmp_path / "out"))
    assert opened == ["kept", "last"]
    assert [each.get("checkpoint") for each in result["evaluations"].values()] == [None, "last"]
    assert result["validation"]["success"] == max(row["success"] for row in result["curve"])
    assert success_of(tmp_path / "out")["(ceiling)"] == {"test": "1.000", "last": "1.000"}


def test_the_references_alone_are_scored_for_the_chosen_task_alone(tmp_path):
    benchmark(SMALL_SUITE + "[tasks.a]\n[tasks.b]", tmp_path / "out", "--references", "--task", "b")
    assert list((tmp_path / "out/results").iterdir()) == [Folder(tmp_path / "out").references_file("b")]


def test_only_the_trial_that_the_tuning_seeds_chose_runs_on_the_other_seeds(tmp_path, capsys):
    text = SMALL_SUITE.replace('"reinforce"', '"reinforce"\ngrid.options.gamma = [0.5, 0.7, 0.9]')
    text += '[agents.untuned]\nagent = "reinforce"'
    out = invent(text, tmp_path / "out", validation=lambda job: {"success": float(job.trial == 1)})
    text = text.replace("seeds = 1", "seeds = 3\ntuning_seeds = 1")
    benchmark(text, out)
    runs = [(each["agent"], each["trial"], each["settings"]["seed"]) for each in read_results(Folder(out))]
    assert [run[1:] for run in runs if run[0] == "first"] == [(0, 0), (1, 0), (1, 1), (1, 2), (2, 0)]
    assert [run[1:] for run in runs if run[0] == "untuned"] == [(0, 0), (0, 1), (0, 2)]
    assert compare([str(out)]).unfinished == 0
    trials = tables_of(out)["Trials, and their scores on validation"].rows
    assert [(row[4], row[6], row[-1]) for row in trials] == [
        ("1", "0.000", ""),
        ("1", "1.000", "chosen"),
        ("1", "0.000", ""),
    ]
    capsys.readouterr()
    benchmark(text, tmp_path / "new")
    assert "8 runs, of which 0 are finished" in capsys.readouterr().out
    results = [each for each in read_results(Folder(tmp_path / "new")) if each["agent"] == "first"]
    assert (len(results), [each["settings"]["seed"] for each in results if each["chosen"]]) == (5, [0, 1, 2])


@pytest.mark.parametrize("folder", sorted(ROOT.glob("tests/stored/*/benchmark")), ids=lambda path: path.parent.name)
def test_a_stored_folder_gives_the_scores_that_it_gave(folder, tmp_path):
    write_scores(results := read_results(Folder(folder)), tmp_path)
    now, then = (list(csv.DictReader((each / "scores.csv").read_text().splitlines())) for each in (tmp_path, folder))
    assert [old.items() <= new.items() for old, new in zip(then, now, strict=True)] == [True] * len(results)
    assert {"(random)", "(ceiling)"} < success_of(folder).keys()


def test_all_kept_results_are_in_the_newest_format():
    assert {json.loads(file.read_bytes())["format"] for file in DATA.glob("results/*/**/*.json")} == {FORMAT}


def test_kept_results_of_the_first_format_are_continued_without_their_runs(tmp_path, capsys):
    out = shutil.copytree(ROOT / "tests/stored/format-1/benchmark", tmp_path / "out")
    shutil.rmtree(out / "runs")
    kept = snapshot(out / "results")
    text = """
        title = "A stored benchmark"
        env = "TW/CoinCollector-v0"
        seeds = 1
        env_arguments = { level = 3, games = 100, max_steps = 10 }
        validations = 2
        agents.brief = { agent = "reinforce", steps = 8, n_envs = 2, options.n_episodes = 2 }
        [agents.reinforce]
        steps = 30_000
        options = { learning_rate = [0.01, 0.001], batch_size = 128, policy_kwargs.width = 16 }
        grid.options.policy_kwargs.features_extractor_kwargs = [{ embedding_dim = 8, mention_dim = 16 }]
    """
    benchmark(text, out)
    assert [run.name.split("-")[1] for run in (out / "runs").iterdir()] == ["brief"]
    assert kept.items() <= snapshot(out / "results").items()
    assert success_of(out)["reinforce"] == {"test": "0.990"}
    before = snapshot(out)
    with pytest.raises(SystemExit):
        benchmark(text + "[evaluations.test]\nlevel = 4", out)
    assert "but not its weights" in capsys.readouterr().err
    assert snapshot(out) == before


@pytest.mark.parametrize("key", ["task", "settings", "scores", "evaluations", "curve", "steps_done", "validation"])
def test_a_result_without_one_of_its_keys_is_named(out, key, capsys):
    (file,) = out.glob("results/default-*")
    file.write_text(json.dumps({name: value for name, value in json.loads(file.read_text()).items() if name != key}))
    with pytest.raises(SystemExit):
        main(["report", str(out), "--out", str(out / "report")])
    assert re.search(f"{file.name} is damaged.*it lacks '{key}'", capsys.readouterr().err)
    assert not (out / "report").exists()


def test_nobody_is_told_to_delete_a_newer_releases_result(out):
    (file,) = out.glob("results/default-*")
    file.write_text(json.dumps({"format": FORMAT + 1}))
    with pytest.raises(UsageError, match=r"is from a newer release .*: upgrade tw-envs\.$"):
        read_results(Folder(out))


def test_links_in_a_received_folder_lead_no_writing_out_of_it(out, tmp_path, capsys):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    (elsewhere / "thesis").write_text("mine")
    for name in (".scores.csv.draft", "report.md"):
        (out / name).symlink_to(elsewhere / "thesis")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(report, "_draw", lambda _: report._Pictures({}, {}, ""))
        main(["report", str(out)])
    shutil.rmtree(out / "runs")
    (out / "runs").symlink_to(elsewhere)
    with pytest.raises(SystemExit):
        benchmark(SMALL_SUITE.replace("seeds = 1", "seeds = 2"), out)
    assert "is a link that leads out" in capsys.readouterr().err
    assert snapshot(elsewhere) == {elsewhere / "thesis": b"mine"}


def test_a_failed_pick_leaves_nothing_behind(out, tmp_path, monkeypatch):
    command = ["pick", str(out), "--out", str(tmp_path / "best/runs")]
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "copyfile", lambda *_: open(tmp_path / "no/such/file"))  # noqa: SIM115
        with pytest.raises(SystemExit):
            main(command)
    assert not (tmp_path / "best").exists()
    main(command)
    assert sorted(file.name for file in tmp_path.glob("best/runs/*/*")) == ["run.json", "weights.safetensors"]


def test_a_cancelled_job_is_a_failure_with_a_cause_and_so_are_its_followers(tmp_path):
    (tmp_path / "suite.toml").write_text(SMALL_SUITE + '[tasks.a]\n[tasks.b]\nstart_from = "a"')
    (cancelled := Future()).cancel()
    first, second = running.run_jobs(
        load_suite(str(tmp_path / "suite.toml")).jobs, lambda *_: cancelled, ["cpu"]
    ).values()
    assert ("was cancelled" in first, "which failed" in second) == (True, True)


def test_the_plan_counts_episodes_and_says_when_it_takes_days(tmp_path, capsys):
    endless = SMALL_SUITE.replace("steps = 16", "steps = 10_000_000_000").replace("level = 2,", "level = 9,")
    benchmark(endless, tmp_path / "out", "--plan")
    assert "This suite takes days" in capsys.readouterr().out
    benchmark("episodes = 1_000" + endless, tmp_path / "out", "--plan")
    printed = capsys.readouterr().out
    assert ("about 4,000 (1,000 episodes)" in printed, "days" in printed) == (True, False)
    assert not (tmp_path / "out").exists()


def test_a_game_of_ones_own_enters_a_suite_and_its_report_imports_nothing(tmp_path, monkeypatch):
    benchmark('env = "own_parts:Own/Corridor-v0"\nseeds = 1\nsteps = 8\nn_envs = 8\n[agents.ppo]', tmp_path / "out")
    monkeypatch.setattr("tw_envs.registry.import_module", lambda name: pytest.fail(f"{name} was imported"))
    assert list(success_of(tmp_path / "out")) == ["ppo", "(random)"]
    assert "2 training games" in tables_of(tmp_path / "out")[SUCCESS].note


def test_the_example_of_an_exploration_bonus_is_paid_in_training_alone(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples/exploration")
    text = (ROOT / "examples/exploration/suite.toml").read_text()
    smaller = ["steps=400", "n_envs=4", "validations=1", "validation.games=4", "env_arguments.max_steps=20"]
    text = text.replace("0.3, ", "") + "[evaluations.test]\ngames = 4"
    benchmark(text, tmp_path / "out", "--seeds", "1", *(f"--set={each}" for each in smaller))
    plain, bonus = csv.DictReader((tmp_path / "out/scores.csv").read_text().splitlines())
    assert (plain["wrappers"], bonus["wrappers"]) == ("", "count_bonus:CountBonus(weight=1.0)")
    rewards = [result["curve"][-1]["training_reward"] for result in read_results(Folder(tmp_path / "out"))]
    assert rewards[0] < 0.5 < 1 < rewards[1]
    assert bonus["return"] == bonus["success"]  # the bonus is not paid in scoring
