"""What users install, and what they stored with earlier releases."""

import csv
import platform
import shutil
import subprocess
import sys
import venv
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
from playing import CHOICE, COIN, MAPS, QUESTIONS, make

import tw_agents
import tw_envs.cli
from tw_agents.cli import main
from tw_agents.evaluation.scoring import score
from tw_agents.runs import run_folder

ROOT = Path(__file__).parents[1]
STORED = ROOT / "tests/stored/format-1"  # never rewrite these: add a folder for a new format
RECORDS = [f"qait-{question}-{map}{variant}" for question in QUESTIONS for map in MAPS for variant in ("", "-strict")]
# Each shipped model, and the suite that trains it.
SHIPPED = dict.fromkeys([*RECORDS, "coin-hard", "quest-choice", "quest-words"], "records")
SHIPPED |= {f"qait-attribute-{map}-sealed": "sealed" for map in MAPS}
SHIPPED |= {f"cooking-{level}": "cooking" for level in (1, 2, 3, 4)}


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_model_is_small_and_plays_well(name):
    folder = run_folder.find(name)
    settings, record = run_folder.read_record(folder)
    assert sum(file.stat().st_size for file in folder.iterdir()) < 2e6
    assert record["command"].startswith(f"tw-agents benchmark {SHIPPED[name]} ")
    games = 10 if SHIPPED[name] == "cooking" else 40  # cooking games take long to make
    arguments = settings.held_out_arguments() | {"split": "valid", "games": games}
    assert score(tw_agents.load(name), settings.env, **arguments)["success"] >= 0.85


def test_a_stored_run_plays_as_it_did():
    (folder,) = STORED.glob("benchmark/runs/*")
    assert score(tw_agents.load(folder), COIN, deterministic=True, level=3, games=20)["success"] == 0.9


def test_a_stored_benchmark_reports_as_it_did(tmp_path):
    main(["report", str(STORED / "benchmark"), "--out", str(tmp_path)])
    now, then = (
        next(csv.DictReader((folder / "scores.csv").read_text().splitlines()))
        for folder in (tmp_path, STORED / "benchmark")
    )
    assert then.items() <= now.items()


def test_stored_demonstrations_and_vocabularies_open():
    shown = tw_envs.Demonstrations.load(STORED / "demonstrations.npz")
    assert shown.lengths.tolist() == [11, 4]
    assert tw_agents.Cloning("HistoryPolicy", make(CHOICE), shown, batch_size=1).learn(1).num_timesteps in (11, 4)
    assert tw_envs.Vocabulary.load(STORED / "vocabulary.json").encode("go north") == [3, 4]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    source = tmp_path_factory.mktemp("source")
    for folder in ("tw_envs", "agents", "data"):
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__", "*.so"))
    for name in ("pyproject.toml", "setup.py", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    pip("wheel", "--no-deps", "-w", source / "dist", source)
    return next(source.glob("dist/*.whl"))


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", "-q", *arguments], check=True)


@pytest.mark.xdist_group("wheel")
def test_the_wheel_works_outside_the_checkout(wheel, tmp_path):
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
    sources = [file for folder in ("tw_envs", "agents", "data") for file in (wheel.parents[1] / folder).rglob("*")]
    assert {file.name for file in sources if file.is_file()} <= {file.name for file in (tmp_path / "site").rglob("*")}
    program = "import tw_agents.files; print(tw_agents.load('coin-hard').num_timesteps > 0, tw_agents.files.DATA)"
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path / "site", text=True)
    assert printed.startswith(f"True {tmp_path}")
    assert any((tmp_path / "site").rglob("_lstm_kernel.*")) == (platform.machine() == "x86_64")


@pytest.mark.xdist_group("wheel")
@pytest.mark.parametrize(("order", "removed"), [(1, "tw-envs"), (-1, "openai-agents")])
def test_it_lives_beside_the_openai_agents_sdk(wheel, tmp_path, order, removed):
    """Neither brings its dependencies, so each is judged by its files."""
    venv.create(tmp_path)
    (site,) = tmp_path.glob("lib/*/site-packages")
    packages = {"tw-envs": wheel, "openai-agents": "openai-agents"}
    files = {}
    for name in list(packages)[::order]:
        pip("--python", tmp_path / "bin/python", "install", "--no-deps", "--no-compile", packages[name])
        (installed,) = metadata.distributions(name=name, path=[str(site)])
        files[name] = {file.locate(): file.read_binary() for file in installed.files}
    assert site / "agents/__init__.py" in files["openai-agents"]
    assert not files["tw-envs"].keys() & files["openai-agents"].keys()
    pip("--python", tmp_path / "bin/python", "uninstall", "--yes", removed)
    assert not any(file.exists() for file in files.pop(removed))
    assert all(file.read_bytes() == content for kept in files.values() for file, content in kept.items())


@pytest.mark.parametrize(
    ("module", "use", "extra"),
    [
        ("minari", lambda: tw_envs.cli.main(["record", COIN, "--minari", "coin/oracle-v0"]), "minari"),
        ("distributed", lambda: main(["benchmark", "smoke", "--out", "out", "--scheduler", "127.0.0.1:1"]), "dask"),
    ],
)
def test_a_missing_extra_names_the_install_command(module, use, extra, monkeypatch, tmp_path, capsys):
    monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit):
        use()
    assert f'pip install ".[{extra}]"' in capsys.readouterr().err
