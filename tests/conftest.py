import os
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock
from households import write_data

os.environ["OMP_NUM_THREADS"] = "1"


def pytest_addoption(parser):
    parser.addoption("--learning-seeds", type=int, default=1, help="run each test of learning on this many seeds")


def pytest_generate_tests(metafunc):
    if "learning_seed" in metafunc.fixturenames:
        metafunc.parametrize("learning_seed", range(metafunc.config.getoption("learning_seeds")), scope="module")


@pytest.fixture(scope="session", autouse=True)
def private_game_cache(tmp_path_factory):
    """One cache for all of a run's workers, so that each game compiles once."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TW_ENVS_CACHE", str(shared / "games"))
        yield


@pytest.fixture(scope="session", autouse=True)
def alfworld_data(tmp_path_factory):
    """Small games of our own stand in for ALFWorld's."""
    folder = write_data(tmp_path_factory.mktemp("alfworld"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ALFWORLD_DATA", str(folder))
        yield folder


@pytest.fixture(scope="session")
def own_games(private_game_cache):
    """A folder of games from `tw-make`, with a space and an accent in its name."""
    folder = Path(os.environ["TW_ENVS_CACHE"]).with_name("mes jeux é")
    recipes = {
        "short": "custom --world-size 2 --nb-objects 3 --quest-length 2",
        "cooking": "tw-cooking --recipe 2 --take 2 --go 6 --open --cook --cut",
    }
    with FileLock(folder.with_suffix(".lock")):
        for name, recipe in recipes.items():
            if not (folder / f"{name}.z8").exists():
                options = [*recipe.split(), "--seed", "1", "--silent", "--output", folder / f"{name}.z8"]
                subprocess.run([sys.executable, Path(sys.executable).with_name("tw-make"), *options], check=True)
    return folder


@pytest.fixture
def needed(env_id, request):
    """The arguments without which this id cannot be made."""
    if env_id == "TW/ALFWorld-v0":
        return {"data": request.getfixturevalue("alfworld_data")}
    return {"files": request.getfixturevalue("own_games")} if env_id == "TW/Game-v0" else {}
