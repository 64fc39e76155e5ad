"""A report shows like beside like, and says what it compares."""

import csv
import io
import re
import shutil
from pathlib import Path

import matplotlib as mpl
import numpy as np
import pytest
from benchmarking import SUCCESS, invent, success_of, tables_of
from scipy import stats

from tw_agents.benchmark import picking, statistics
from tw_agents.benchmark.canvas import Canvas
from tw_agents.benchmark.comparison import compare
from tw_agents.benchmark.curves import Curves
from tw_agents.benchmark.families import Tasks
from tw_agents.benchmark.figures import Figures
from tw_agents.benchmark.folder import Folder
from tw_agents.benchmark.lettering import Lettering
from tw_agents.benchmark.published import published_for
from tw_agents.cli import main
from tw_agents.evaluation.leaks import leak_floor
from tw_agents.files import DATA
from tw_envs import UsageError

ROOT = Path(__file__).parents[2]
ODD_NAME = "=1+1 <b>&_x_ $a$|/../"
COIN = 'env = "TW/CoinCollector-v0"\nseeds = 2\n'
QAIT = 'env = "TW/QAit-v0"\nseeds = 2\nshaping = false\nenv_arguments.bonus = 0.1\n'
POOLS = "[tasks.few]\nenv_arguments.games = 10\n[tasks.many]\nenv_arguments.games = 100\n"


def artists(out):
    comparison = compare([str(out)])
    canvas = Canvas((agent for _, agent in comparison.groups), comparison.tasks)
    tasks = Tasks(comparison, canvas)
    return tasks, Figures(comparison, canvas, tasks), Curves(comparison, canvas, tasks)


def legend_of(figure):
    return [text.get_text().strip() for text in figure.legends[0].get_texts()]


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """One whole report, under settings of a user's that would break it."""
    text = COIN + POOLS + "[evaluations]\nnear.level = 2\nfar.level = 3\n[agents]\n"
    text += 'reinforce.trials = [{ options.learning_rate = 0.0 }, {}]\n"\U0001d49c".agent = "dqn"\n'
    text += f'"エージェント".agent = "dqn"\n"{ODD_NAME}".agent = "dqn"'
    out = invent(text, tmp_path_factory.mktemp("report") / "out", lambda job: 0.2 + job.trial / 2)
    users = {"text.usetex": True, "savefig.bbox": "tight", "pdf.use14corefonts": True}
    with mpl.rc_context(users), pytest.MonkeyPatch.context() as patch:
        patch.setattr("sys.stdout", io.TextIOWrapper(io.BytesIO(), "ascii"))
        main(["report", str(out)])
    return out


@pytest.mark.xdist_group("report")
class TestTheFiles:
    def test_trials_are_chosen_on_validation_and_names_stay_text(self, written):
        rows = list(csv.DictReader((written / "scores.csv").read_text("utf-8").splitlines()))
        chosen = {(row["agent"], row["trial"]): row["chosen"] for row in rows}
        assert [chosen[key] for key in [("reinforce", "0"), ("reinforce", "1"), ("'" + ODD_NAME, "0")]] == [
            "False",
            "True",
            "True",
        ]
        page, markdown, latex = (
            (written / name).read_text("utf-8") for name in ("report.html", "report.md", "tables.tex")
        )
        assert ("&lt;b&gt;&amp;_x_" in page, "<b>" in page, 'src="data:image/png' in page) == (True, False, True)
        assert r"\<b\>\&\_x\_ \$a\$\|" in markdown
        assert r"\&\_x\_ \$a\$" in latex
        assert all(part in markdown for part in ("(random)", "(ceiling)", "エージェント", "worst seed to the best"))
        still, moving, *_ = (line for line in markdown.splitlines() if "options.learn" in line or "agent's own" in line)
        assert ("rate=0.0 " in still, "chosen" in still, "chosen" in moving) == (True, False, True)

    def test_every_table_of_scores_states_its_games_and_step_limit(self, written):
        sections = (written / "report.md").read_text("utf-8").split("## ")[1:4]
        assert all("have 10 test games of at most 50 steps" in section for section in sections)
        assert all("10 test games of" in (written / name).read_text("utf-8") for name in ("report.html", "tables.tex"))

    def test_a_figure_is_one_column_wide_and_has_other_fonts_as_outlines(self, written):
        drawing = (written / "figure-level.svg").read_text("utf-8")
        assert all(part in drawing for part in ('width="237.6pt"', "ceiling", "random", "test level", "10 games"))
        fonts = re.findall(rb"/BaseFont /\w+\+(\S+)", content := (written / "figure-level.pdf").read_bytes())
        assert (set(fonts), b"/Type3" in content) == ({b"DejaVuSans"}, False)

    def test_only_the_figures_that_there_are_data_for_are_left(self, written, tmp_path):
        def figures(folder):
            return sorted({file.stem for file in folder.glob("figure-*")})

        out = shutil.copytree(written, tmp_path / "out")
        assert figures(out) == ["figure-curves", "figure-level", "figure-pool", "figure-profile"]
        main(["report", str(ROOT / "tests/stored/format-1/benchmark"), "--out", str(out)])
        assert figures(out) == ["figure-curves", "figure-profile"]


def test_a_name_without_glyphs_gets_another_font_or_a_number():
    lettering = Lettering(["plain", "\N{MATHEMATICAL SCRIPT CAPITAL A}", "\U0010fffd"])  # Matplotlib brings STIX
    assert len(lettering.families) > 1
    assert [lettering(name) for name in ("plain", "\U0001d49c", "\U0010fffd")] == ["plain", "\U0001d49c", "[1]"]
    assert "[1] is \U0010fffd" in lettering.note()


@pytest.mark.parametrize(
    "difference",
    [
        "shaping = { novelty = 0.1 }",
        "options.gamma = 0.1",
        'wrappers = ["own_parts:FadingBonus"]',
        'start_from = "coin-hard"',
        "n_envs = 3",
        "env_arguments.bonus = 0.5",
        "validation.level = 3",
    ],
)
def test_only_tasks_that_differ_in_their_pool_alone_are_joined(difference, tmp_path):
    tasks = [("odd", 10), ("plain", 100), ("plain", 10), ("odd", 100)]
    text = "".join(
        f"[tasks.{kind}-{n}]\nenv_arguments.games = {n}\n{difference * (kind == 'odd')}\n" for kind, n in tasks
    )
    families = artists(invent(COIN + text + "[agents.dqn]", tmp_path / "out"))[0].families
    assert families == [("odd", ["odd-10", "odd-100"]), ("plain", ["plain-10", "plain-100"])]


def test_pools_that_were_tested_on_other_sets_make_no_figure(tmp_path):
    text = POOLS.replace("= 10\n", '= 10\nevaluations = ["a"]\n') + 'evaluations = ["b"]\n'
    out = invent(COIN + text + "[evaluations]\na.level = 2\nb.level = 9\n[agents.dqn]", tmp_path / "out")
    assert artists(out)[1].against_pool() is None


def test_no_agent_passes_for_a_reference(tmp_path):
    out = invent(COIN + POOLS + '[agents]\nrandom.agent = "dqn"\n"(Ceiling)".agent = "dqn"', tmp_path / "out")
    agents = ["random (agent)", "(Ceiling) (agent)"]
    assert list(success_of(out)) == [*agents, "(random)", "(ceiling)"]
    _, figures, curves = artists(out)
    assert (
        legend_of(figures.against_pool().figure) == legend_of(curves.figure().figure) == [*agents, "random", "ceiling"]
    )


@pytest.mark.parametrize(
    ("evaluation", "labels"),
    [
        ("", ["DQN, published by Yuan et al. 2019, with 50 steps", "REINFORCE, published by Toledo et al."]),
        (
            "max_steps = 50",
            ["DQN, published by Yuan et al. 2019", "REINFORCE, published by Toledo et al., with 80 steps"],
        ),
        ('play = "sampled"', ["REINFORCE, published by Toledo et al."]),
        ("max_steps = 12", []),
        ("max_steps = 500", []),
        ("max_episode_steps = 12", []),
        ('variant = "strict"', []),
        ('map = "random"', []),
        ('split = "valid"', []),
        ('wrappers = ["own_parts:Clock"]', []),
    ],
)
def test_a_published_figure_stands_only_beside_its_like(evaluation, labels, tmp_path):
    out = invent(f"{QAIT}env_arguments.games = 10\n[agents.dqn]\n[evaluations.test]\n{evaluation}", tmp_path / "out")
    assert [label for label in success_of(out) if label.startswith(("DQN,", "REINFORCE,"))] == labels


@pytest.mark.parametrize(("candidates", "shown"), [("sampled", True), ("admissible", False)])
def test_the_quests_figures_need_the_papers_candidates(candidates, shown, tmp_path):
    text = f'env = "TW/QuestChoice-v0"\n[agents.cloning]\n[evaluations.test]\ncandidates = "{candidates}"'
    (run, *_) = compare([str(invent(text, tmp_path / "out"))]).runs
    assert bool(list(published_for(run))) == shown


def test_the_leak_meter_stands_beside_attribute_scores_in_every_table_and_figure(tmp_path):
    text = (
        QAIT
        + 'env_arguments.question = "attribute"\n'
        + POOLS
        + "[agents]\nppo = {}\ndqn.grid.options.gamma = [0.5, 0.9]"
    )
    out = invent(text, tmp_path / "out")
    for file in out.glob("results/references-*"):
        file.unlink()
    reading = f"{leak_floor('TW/QAit-v0', {'question': 'attribute'}):.3f}"
    unmarked = [title for title, table in tables_of(out).items() if reading not in f"{table.rows}{table.note}"]
    assert unmarked == ["The games of each set", "How each was trained"]
    _, figures, curves = artists(out)
    for figure in (figures.against_pool().figure, curves.figure().figure, *curves.pages()):
        assert "leak meter" in legend_of(figure)
    assert reading in figures.profiles().caption


def test_sufficient_information_stands_beside_every_qait_accuracy():
    tables = tables_of("cause")
    scores = [row[3:] for row in tables[SUCCESS].rows if row[0] == "QAit location" and not row[1].startswith("(")]
    trials = [row[6] for row in tables["Trials, and their scores on validation"].rows if row[0] == "QAit location"]
    cells = [cell for row in (*scores, trials) for cell in row if cell]
    assert len(cells) == 4 * 2 + 4 + 8
    assert all(re.search(r" \[\d\.\d{3}\]$", cell) for cell in cells)


def test_the_overall_table_compares_agents_on_the_same_tasks(tmp_path):
    out = invent(COIN + '[tasks.a]\nagents = ["dqn"]\n[tasks.b]\n[agents.dqn]\n[agents.ppo]', tmp_path / "out")
    rows = tables_of(out)["Success: interquartile mean over tasks and seeds"].rows
    assert [row[:2] for row in rows] == [["all 2", "dqn"], ["b", "dqn"], ["b", "ppo"]]


def test_pick_and_the_choice_of_a_trial_go_by_one_measure(tmp_path):
    def score(job):
        return 0.2 if job.settings.algorithm == "Cloning" else 0.6

    def validation(job):
        return {"accuracy": 0.9} if job.settings.algorithm == "Cloning" else {}

    text = 'env = "TW/QuestChoice-v0"\n[agents]\ncloning = {}\nppo.trials = [{ algorithm = "Cloning" }, {}]\n'
    out = invent("env_arguments.candidates = 'admissible'\n" + text, tmp_path / "out", score, validation)
    best = picking._best_of_each_task(Folder(out))["default"]
    assert (best["agent"], best["trial"], best["chosen"]) == ("ppo", 1, True)
    other = invent(COIN + "[agents]\ndqn = {}\nppo.validation.level = 1", tmp_path / "other")
    with pytest.raises(UsageError, match="validated on different games"):
        picking._best_of_each_task(Folder(other))
    peeking = invent(COIN + 'validation.split = "test"\n[agents.dqn]', tmp_path / "peeking")
    with pytest.raises(UsageError, match="validated on its test games"):
        picking._best_of_each_task(Folder(peeking))


def test_unfinished_trials_are_compared_on_the_seeds_that_they_share(tmp_path):
    scores = {(0, 0): 0.5, (0, 1): 1.0, (1, 0): 0.6, (1, 1): 0.0}
    text = COIN + "agents.dqn.grid.options.gamma = [0.5, 0.9]"
    out = invent(text, tmp_path / "out", lambda job: scores[job.trial, job.settings.seed])
    next(out.glob("results/*-t1-s1.json")).unlink()
    assert success_of(out)["dqn"] == {"test": "0.600"}


def test_statistics():
    assert statistics.mean([0.5]) == (0.5, None)
    assert statistics.mean([0.0, 1.0]) == (0.5, (0.0, 1.0))
    assert statistics.difference([1.0, 1.0], [0.0, 0.5]) == (0.75, (0.5, 1.0))
    # The first task: one tie and two wins in four pairs. The second: none.
    assert statistics.probability_of_improvement([[1, 3], [0, 0]], [[1, 2], [1, 1]]).value == (2.5 / 4 + 0) / 2
    shares, (low, high) = statistics.performance_profile([[0, 1], [1, 1, 1]], np.array([-1, 0, 1]))
    assert (shares.tolist(), low.tolist(), high.tolist()) == ([1, 0.75, 0], [1, 0.5, 0], [1, 1, 0])


@pytest.mark.parametrize("shape", [(1, 1), (1, 3), (2, 4), (10, 3), (7, 5)])
def test_the_interquartile_mean_is_the_trimmed_mean_of_all_runs(shape):
    scores = np.random.default_rng(0).random(shape)
    assert statistics.interquartile_mean(scores).value == pytest.approx(stats.trim_mean(scores, 0.25, None))


def test_the_bootstrap_keeps_to_each_task_and_tasks_weigh_the_same():
    estimate = statistics.interquartile_mean([[0.0] * 2, [1.0] * 6])
    assert [estimate.value, *estimate.interval] == pytest.approx([0.5] * 3)


def table_1(capsys, *sources):
    main(["qait-table", *map(str, sources)])
    printed = capsys.readouterr().out
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in printed.splitlines() if line.startswith("|")]
    return {tuple(row[:3]): row[3:] for row in rows[2:]}, printed


def test_qaits_table_has_the_papers_layout_and_shows_what_is_missing(capsys):
    rows, printed = table_1(capsys, "qait-paper")
    assert "8 of the 96 cells" in printed
    assert rows["500", "REINFORCE", "published, sampled, 80 steps"] == [
        *("0.948 [0.958]", "0.948 [0.892]", "0.466 [0.045]", "0.570 [0.588]", "0.836 [0.560]", "0.534 [0.044]")
    ]
    runs = compare(["qait-paper"]).groups["location, random map, 100 games", "dqn"]
    success = np.mean([run["scores"]["test, sampled"]["success"] for run in runs])
    cells = rows["100", "DQN", "ours, sampled"]
    assert [cell.split()[0] for cell in cells] == [*["missing"] * 3, f"{success:.3f}", *["missing"] * 2]
    assert all(0 < float(cell) < 1 for name in ("random play", "leak meter") for cell in rows["", name, "ours"])
    assert "0 of the 96 cells" in table_1(capsys, "sealed")[1]


def test_the_suite_of_qaits_table_fills_all_its_cells(tmp_path, capsys):
    text = (DATA / "suites/qait-table.toml").read_text()
    rows, printed = table_1(
        capsys, invent(text.replace(", [1e-3, 1e-4]]", "]").replace("seeds = 2", "seeds = 1"), tmp_path / "out")
    )
    assert "96 of the 96 cells" in printed
    assert [cell for key, row in rows.items() if "ours, " in key[2] for cell in row] == ["0.500 [0.250]"] * 192
