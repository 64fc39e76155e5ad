import os

import pytest

os.environ["OMP_NUM_THREADS"] = "1"


@pytest.fixture(scope="session", autouse=True)
def private_game_cache(tmp_path_factory):
    """One cache for all of a run's workers, so that each game compiles once."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TW_ENVS_CACHE", str(shared / "games"))
        yield
