import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def ptc_dir():
    if not os.environ.get("PTC_DIR"):
        pytest.skip("PTC_DIR is not set")
    return Path(os.environ["PTC_DIR"])


@pytest.fixture(scope="session")
def starter_model():
    from ml import neural
    from ml.recipes import load_recipe

    return neural.train(load_recipe("starter"), [])
