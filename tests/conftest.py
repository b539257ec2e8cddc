import os
import uuid
from pathlib import Path

import processes
import pytest
from hypothesis import settings as hypothesis_settings
from sqlalchemy import create_engine

hypothesis_settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
hypothesis_settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def own_settings(tmp_path_factory):
    """Keep the tests out of the developer's own installation."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("NOVUM_")]:
            patch.delenv(name)
        patch.setenv("NOVUM_DATA_DIR", str(tmp_path_factory.mktemp("data")))
        yield


@pytest.fixture(scope="session")
def postgres_server():
    with processes.postgres() as url:
        yield url


@pytest.fixture
def postgres(postgres_server):
    """The URL of an empty database."""
    name = f"test_{uuid.uuid4().hex}"
    engine = create_engine(f"{postgres_server}/postgres", isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
    engine.dispose()
    return f"{postgres_server}/{name}"


@pytest.fixture
def redis():
    with processes.redis() as url:
        yield url


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the sample files in ../shared are absent")
    return folder
