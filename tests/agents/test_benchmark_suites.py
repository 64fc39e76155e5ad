"""A suite's file, and what a command selects of it."""

import pytest
from benchmarking import SMALL_SUITE, benchmark, in_this_process, suite_of

from tw_agents.benchmark.suite import Selection, built_in_suites, load_suite
from tw_envs import UsageError

SUITE = """
env = "tw_envs:TW/CoinCollector-v0"
seeds = 2
steps = 64
n_envs = 4
validations = 2
env_arguments = { level = 2, games = 20, max_steps = 4 }

[agents.reinforce]
options.n_episodes = 4
trials = [{ options = { learning_rate = 0.0 } }, {}]

[agents.value]
agent = "dqn"

[evaluations.test]
games = 30
"""


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("steps =", "setps =", "key='setps' is not valid"),
        ("seeds = 2", "seeds = 2\ntuning_seeds = 0", "tuning_seeds=0 is not valid"),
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
    with in_this_process(), pytest.raises(SystemExit, match="2"):
        benchmark(SUITE.replace(old, new), tmp_path / "out")
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out/runs").exists()


def test_a_test_gets_the_size_of_neither_validation_nor_the_training_pool(tmp_path):
    suite = (
        SUITE.replace("seeds = 2", "validation = { games = 50 }")
        + '[evaluations.seen]\nsplit = "train"\n[evaluations.new]'
    )
    (tmp_path / "suite.toml").write_text(suite)
    sets = load_suite(str(tmp_path / "suite.toml")).jobs[0].evaluations
    assert {name: each.get("games") for name, each in sets.items()} == {"test": 30, "seen": 20, "new": None}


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


def test_a_task_goes_on_from_another_agent_only_if_its_parent_has_one(tmp_path):
    def jobs(parents_agents):
        agents = '[agents.second]\nagent = "reinforce"\n[agents.third]\nagent = "reinforce"\n'
        tasks = f'[tasks.a]\nagents = {parents_agents}\n[tasks.b]\nstart_from = "a"\nagents = ["third"]'
        (tmp_path / "suite.toml").write_text(SMALL_SUITE + agents + tasks)
        return load_suite(str(tmp_path / "suite.toml")).jobs

    parent, child = jobs(["first"])
    assert child.settings.start_from == parent.name
    with pytest.raises(UsageError, match="no run of this agent"):
        jobs(["first", "second"])


def test_a_grid_is_crossed_with_the_trials_and_seeds_can_differ_by_pairing(tmp_path):
    text = SMALL_SUITE.replace(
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
        SMALL_SUITE.replace("seeds = 1", "seeds = 10_000") + "".join(f"[tasks.t{n}]\n" for n in range(200))
    )
    with pytest.raises(UsageError, match="at most 100,000 runs"):
        load_suite(str(tmp_path / "suite.toml"))


@pytest.mark.parametrize("choice", ['keep = "best"', "trials = [{}, { steps = 8 }]"])
def test_nothing_is_chosen_on_the_test_games(choice, tmp_path):
    with pytest.raises(UsageError, match="chosen on the test games"):
        suite_of(
            SMALL_SUITE.replace("games = 4", 'split = "test"', 1).replace("agent =", f"{choice}\nagent ="), tmp_path
        )


def test_an_evaluation_does_not_take_over_validations_split(tmp_path):
    (tmp_path / "suite.toml").write_text(SMALL_SUITE.replace("games = 4", 'split = "valid"', 1))
    assert load_suite(str(tmp_path / "suite.toml")).jobs[0].evaluations["test"]["split"] == "test"


def test_a_learner_of_ones_own_gets_the_tasks_terms_and_none_of_the_suites_options(tmp_path):
    text = SMALL_SUITE + '[tasks.a]\nseeds = { first = 2 }\n[tasks.b]\nstart_from = "a"\nsteps = 32\n[tasks.c]'
    jobs = suite_of(text, tmp_path, Selection(["mine:Learner"], tasks=["b"])).jobs
    assert [(job.task, job.agent, job.settings.steps) for job in jobs] == [
        ("a", "mine:Learner", 16),
        ("b", "mine:Learner", 32),
    ]
    assert [(job.settings.algorithm, job.settings.options) for job in jobs] == [("mine:Learner", {})] * 2
    assert jobs[1].settings.start_from == jobs[0].name


def test_a_learner_like_one_of_the_suites_has_its_settings_and_trials(tmp_path):
    theirs = suite_of(SUITE, tmp_path, Selection(["reinforce"], changes={"options": {"gamma": 0.3}})).jobs
    selection = Selection(["mine:Learner"], "reinforce", "mine", changes={"options": {"gamma": 0.3}})
    ours = suite_of(SUITE, tmp_path, selection).jobs
    assert [vars(job.settings) for job in ours] == [
        vars(job.settings) | {"algorithm": "mine:Learner"} for job in theirs
    ]
    assert [(job.agent, job.settings.options["gamma"]) for job in ours] == [("mine", 0.3)] * 4


@pytest.mark.parametrize(
    ("selection", "message"),
    [
        (Selection(["ppo"]), "write module:Class for a learner of your own, or choose from reinforce, value"),
        (Selection(["value"], like="reinforce"), "describe a learner of your own"),
        (Selection(["a:A", "b:B"], name="both"), "describe a learner of your own"),
        (Selection(["a:A"], name="value"), "none of the suite's agents has"),
        (Selection(["a:A"], like="nobody"), "--like='nobody'"),
        (Selection(tasks=["nowhere"]), "--task='nowhere'"),
        (Selection(seeds=0), "seeds=0"),
        (Selection(changes={"setps": 1}), "'setps' is not valid"),
    ],
)
def test_a_bad_selection_is_refused(selection, message, tmp_path):
    with pytest.raises(UsageError, match=message):
        suite_of(SUITE, tmp_path, selection)


def test_a_suite_with_a_version_holds_every_agent_to_its_terms(tmp_path):
    with pytest.raises(UsageError, match=r"agent 'value' would run task 'default' on other terms \(steps\)"):
        suite_of('version = "v1"' + SUITE.replace('"dqn"', '"dqn"\nsteps = 65'), tmp_path)
    with pytest.raises(UsageError, match="keeps no score"):
        suite_of('measure = "normalised_score"' + SUITE, tmp_path)
