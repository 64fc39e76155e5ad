"""A benchmark's folder loses nothing, and its report says what it compares."""

import csv
import io
import json
import random
import re
import shutil
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path

import pytest
from own_parts import RightHere, snapshot

from tw_agents.benchmark import plan, running
from tw_agents.benchmark.folder import Folder
from tw_agents.benchmark.lettering import Lettering
from tw_agents.benchmark.results import read_results
from tw_agents.benchmark.suite import load_suite
from tw_agents.benchmark.tables import make_tables
from tw_agents.cli import main
from tw_agents.files import DATA
from tw_envs import UsageError

ROOT = Path(__file__).parents[2]
SUITE = """
env = "TW/CoinCollector-v0"
seeds = 1
steps = 16
n_envs = 2
validations = 1
validation = { games = 4 }
env_arguments = { level = 2, max_steps = 4 }
options = { n_episodes = 2 }

[agents.first]
agent = "reinforce"

[evaluations.test]
level = 2
"""


@pytest.fixture(scope="module", autouse=True)
def quickly():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(running, "open_executor", contextmanager(lambda *_: (yield RightHere(), 1)))
        patch.setattr(plan, "_TRIAL_SECONDS", 0.01)
        yield


def benchmark(text, out, *options, name="suite.toml"):
    (out.parent / name).write_text(text, "utf-8")
    main(["benchmark", str(out.parent / name), "--out", str(out), *options])


def tables_of(path):
    return {table.title: table for table in make_tables(Folder(path), read_results(Folder(path)))}


def success_of(path):
    table = tables_of(path)["Success: mean (95% interval)"]
    return {row[1]: dict(zip(table.header[3:], row[3:], strict=True)) for row in table.rows}


@pytest.fixture(scope="module")
def finished(tmp_path_factory, quickly):
    benchmark(SUITE, out := tmp_path_factory.mktemp("finished") / "out")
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
            'agent = "reinforce"\noptions.gamma = 2026-01-01',
            'agent = "reinforce"\nseeds = 10_000\ngrid.steps = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]',
        ]
    ),
    "[evaluations.bad]\ngames = 1_000_000_000_000",
    "[evaluations.bad]\nlevel = -1",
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
    before, text, generator = snapshot(out), SUITE, random.Random(mistake)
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
        (SUITE.replace("first", "second"), "another.toml"),
        ('env = "TW/QuestChoice-v0"\n[agents.ppo]', "suite.toml"),
    ],
)
def test_another_suite_is_refused(out, text, name, capsys):
    before = snapshot(out)
    with pytest.raises(SystemExit):
        benchmark(text, out, name=name)
    assert "holds another suite, 'suite'" in capsys.readouterr().err
    assert snapshot(out) == before
    benchmark('title = "A better title"' + SUITE, out)


def test_the_references_follow_the_sets_whatever_the_agent_is_called(out):
    assert success_of(out)["(ceiling)"] == {"test": "1.000"}
    benchmark(SUITE.replace("first", "renamed").replace("level = 2\n", "level = 30\n"), out)
    assert success_of(out)["(ceiling)"] == {"test": "0.000"}


def test_an_old_score_stays_on_disk_but_out_of_the_report_until_it_is_taken_again(out, monkeypatch):
    before = snapshot(out / "results").keys()
    monkeypatch.setattr(running, "run_jobs", lambda jobs, *_: {job.name: "killed" for job in jobs})
    with pytest.raises(SystemExit):
        benchmark(SUITE.replace("level = 2\n", "level = 3\n"), out)
    assert (read_results(Folder(out)), snapshot(out / "results").keys()) == ([], before)


def test_agents_that_played_other_games_get_another_column(out):
    benchmark(SUITE + '[agents.patient]\nagent = "reinforce"\nvalidation.max_steps = 9', out)
    rows = success_of(out)
    assert [[bool(cell) for cell in rows[agent].values()] for agent in ("first", "patient", "(ceiling)")] == [
        [True, False],
        [False, True],
        [True, False],
    ]
    assert list(rows["first"]) == ["test", "test (max_steps=9)"]
    assert "Success: probability of improvement" not in tables_of(out)


def test_every_table_of_scores_states_its_games_and_step_limit(out):
    main(["report", str(out)])
    sections = (out / "report.md").read_text().split("## ")[1:4]
    assert all("has 4 test games of at most 4 steps" in section for section in sections)
    assert all("4 test games of at most 4" in (out / name).read_text() for name in ("report.html", "tables.tex"))


def test_an_evaluation_does_not_take_over_validations_split(tmp_path):
    (tmp_path / "suite.toml").write_text(SUITE.replace("games = 4", 'split = "valid"'))
    assert load_suite(str(tmp_path / "suite.toml")).jobs[0].evaluations["test"]["split"] == "test"


def test_the_overall_table_compares_agents_on_the_same_tasks():
    rows = tables_of(DATA / "results/coin-paper")["Success: interquartile mean over tasks and seeds"].rows
    assert [row[0] for row in rows if row[1] == "reinforce"][1:] == ["medium, 500 games"]
    assert [row[0] for row in rows if row[1] == "reinforce, discount 0.9"] == ["medium, 500 games"]


def test_sufficient_information_stands_beside_every_qait_accuracy():
    tables = tables_of(DATA / "results/cause")
    for title in ("Success: mean (95% interval)", "Trials, and their scores on validation"):
        rows = [row for row in tables[title].rows if row[0] == "QAit location" and not row[1].startswith("(")]
        cells = [cell for row in rows for cell in row[3:] if re.match(r"\d\.\d{3}", cell)]
        assert cells
        assert all(re.search(r" \[\d\.\d{3}\]$", cell) for cell in cells)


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
        agents.brief = { agent = "reinforce", steps = 64 }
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


@pytest.mark.parametrize("key", ["task", "settings", "scores", "evaluations", "curve", "steps_done", "cpu_seconds"])
def test_a_result_without_one_of_its_keys_is_named(out, key, capsys):
    (file,) = out.glob("results/default-*")
    file.write_text(json.dumps({name: value for name, value in json.loads(file.read_text()).items() if name != key}))
    with pytest.raises(SystemExit):
        main(["report", str(out), "--out", str(out / "report")])
    assert re.search(f"{file.name} is damaged.*it lacks '{key}'", capsys.readouterr().err)
    assert not (out / "report").exists()


def test_links_in_a_received_folder_lead_no_writing_out_of_it(out, tmp_path, capsys):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    (elsewhere / "thesis").write_text("mine")
    for name in (".scores.csv.draft", "report.md"):
        (out / name).symlink_to(elsewhere / "thesis")
    main(["report", str(out)])
    shutil.rmtree(out / "runs")
    (out / "runs").symlink_to(elsewhere)
    with pytest.raises(SystemExit):
        benchmark(SUITE.replace("seeds = 1", "seeds = 2"), out)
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
    (tmp_path / "suite.toml").write_text(SUITE + '[tasks.a]\n[tasks.b]\nstart_from = "a"')
    (cancelled := Future()).cancel()
    first, second = running.run_jobs(
        load_suite(str(tmp_path / "suite.toml")).jobs, lambda *_: cancelled, ["cpu"]
    ).values()
    assert ("was cancelled" in first, "which failed" in second) == (True, True)


def test_a_task_goes_on_from_another_agent_only_if_its_parent_has_one(tmp_path):
    def jobs(parents_agents):
        agents = '[agents.second]\nagent = "reinforce"\n[agents.third]\nagent = "reinforce"\n'
        tasks = f'[tasks.a]\nagents = {parents_agents}\n[tasks.b]\nstart_from = "a"\nagents = ["third"]'
        (tmp_path / "suite.toml").write_text(SUITE + agents + tasks)
        return load_suite(str(tmp_path / "suite.toml")).jobs

    parent, child = jobs(["first"])
    assert child.settings.start_from == parent.name
    with pytest.raises(UsageError, match="no run of this agent"):
        jobs(["first", "second"])


def test_a_grid_is_crossed_with_the_trials_and_seeds_can_differ_by_pairing(tmp_path):
    text = SUITE.replace(
        '"reinforce"', '"reinforce"\nseeds = 2\ntrials = [{}, { steps = 8 }]\ngrid."options.gamma" = [0.1, 0.2]'
    )
    (tmp_path / "suite.toml").write_text(text + "[tasks.a]\n[tasks.b]\nseeds = { first = [7] }\n[tasks.c]\nseeds = 3")
    jobs = load_suite(str(tmp_path / "suite.toml")).jobs
    tried = [(job.trial, job.settings.steps, job.settings.options["gamma"]) for job in jobs if job.task == "b"]
    assert tried == [(0, 16, 0.1), (1, 16, 0.2), (2, 8, 0.1), (3, 8, 0.2)]
    seeds = {task: {job.settings.seed for job in jobs if job.task == task} for task in "abc"}
    assert seeds == {"a": {0, 1}, "b": {7}, "c": {0, 1, 2}}


def test_a_suite_of_millions_of_runs_is_refused_by_its_count(tmp_path):
    (tmp_path / "suite.toml").write_text(
        SUITE.replace("seeds = 1", "seeds = 10_000") + "".join(f"[tasks.t{n}]\n" for n in range(200))
    )
    with pytest.raises(UsageError, match="at most 100,000 runs"):
        load_suite(str(tmp_path / "suite.toml"))


def test_the_plan_counts_episodes_and_says_when_it_takes_days(tmp_path, capsys):
    endless = SUITE.replace("steps = 16", "steps = 10_000_000_000").replace("level = 2,", "level = 9,")
    benchmark(endless, tmp_path / "out", "--plan")
    assert "This suite takes days" in capsys.readouterr().out
    benchmark("episodes = 1_000" + endless, tmp_path / "out", "--plan")
    printed = capsys.readouterr().out
    assert ("about 4,000 (1,000 episodes)" in printed, "days" in printed) == (True, False)
    assert not (tmp_path / "out").exists()


def test_a_name_without_glyphs_gets_another_font_or_a_number(monkeypatch):
    lettering = Lettering(["plain", "\N{MATHEMATICAL SCRIPT CAPITAL A}", "\U0010fffd"])  # Matplotlib brings STIX
    assert len(lettering.families) > 1
    assert [lettering(name) for name in ("plain", "\U0001d49c", "\U0010fffd")] == ["plain", "\U0001d49c", "[1]"]
    assert "[1] is \U0010fffd" in lettering.note()


@pytest.mark.filterwarnings("error:Glyph")
def test_chinese_and_japanese_names_leave_no_empty_boxes(tmp_path, monkeypatch):
    benchmark(SUITE.replace("first", '"エージェント"') + '[tasks."硬币"]', tmp_path / "out")
    monkeypatch.setattr("sys.stdout", io.TextIOWrapper(io.BytesIO(), "ascii"))
    main(["report", str(tmp_path / "out")])
    assert "硬币" in (tmp_path / "out/report.md").read_text("utf-8")


def test_the_report_draws_the_figures_that_the_suite_has_data_for(tmp_path):
    pools = "[evaluations.far]\nlevel = 3\n" + "".join(f"[tasks.t{n}]\nenv_arguments.games = {n}\n" for n in (1, 10))
    benchmark(SUITE + pools, tmp_path / "out")
    main(["report", str(tmp_path / "out")])
    names = [f"figure-{name}.{ending}" for name in ("curves", "level", "pool") for ending in ("pdf", "svg")]
    assert sorted(file.name for file in tmp_path.glob("out/figure-*")) == names
    drawing = (tmp_path / "out/figure-level.svg").read_text()
    assert all(part in drawing for part in ('width="237.6pt"', "ceiling", "random", "test level", "10 games"))
    assert all(part in (tmp_path / "out/figure-curves.svg").read_text() for part in ("ceiling", "random"))
    assert "from the worst seed to the best" in (tmp_path / "out/report.md").read_text()
    main(["report", str(ROOT / "tests/stored/format-1/benchmark"), "--out", str(tmp_path / "out")])
    assert sorted(file.name for file in tmp_path.glob("out/figure-*")) == names[:2]


def test_a_game_of_ones_own_enters_a_suite_and_its_report_imports_nothing(tmp_path, monkeypatch):
    benchmark('env = "own_parts:Own/Corridor-v0"\nseeds = 1\nsteps = 64\n[agents.reinforce]', tmp_path / "out")
    monkeypatch.setattr("tw_envs.registry.import_module", lambda name: pytest.fail(f"{name} was imported"))
    assert list(success_of(tmp_path / "out")) == ["reinforce", "(random)"]
    assert "2 training games" in tables_of(tmp_path / "out")["Success: mean (95% interval)"].note


def test_the_example_of_an_exploration_bonus_is_paid_in_training_alone(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples/exploration")
    text = (ROOT / "examples/exploration/suite.toml").read_text()
    for old, new in {
        "seeds = 3": "seeds = 1",
        "150_000": "3_500",
        "validations = 5": "validations = 1",
        "0.3, ": "",
    }.items():
        assert old in text
        text = text.replace(old, new)
    benchmark(text, tmp_path / "out")
    plain, bonus = csv.DictReader((tmp_path / "out/scores.csv").read_text().splitlines())
    assert (plain["wrappers"], bonus["wrappers"]) == ("", "count_bonus:CountBonus(weight=1.0)")
    rewards = [result["curve"][-1]["training_reward"] for result in read_results(Folder(tmp_path / "out"))]
    assert rewards[0] < 0.5 < 1 < rewards[1]
    assert bonus["return"] == bonus["success"]  # the bonus is not paid in scoring
