import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["GAZERIG_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def shared():
    """The folder of real photos, recordings and peers' models, which belong to others."""
    folder = os.environ.get("GAZERIG_SHARED")
    if not folder or not Path(folder, "data").is_dir():
        pytest.skip("GAZERIG_SHARED names no folder of outside data")
    return Path(folder)
