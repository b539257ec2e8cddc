import os
import uuid
from pathlib import Path

import pytest
import servers
from hypothesis import settings as hypothesis_settings

from novum.store.database import migrate
from novum.worker.settings import Settings

hypothesis_settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
hypothesis_settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def own_settings(tmp_path_factory):
    """Keep the tests out of the developer's own installation."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("NOVUM_", "AWS_"))]:
            patch.delenv(name)
        patch.setenv("NOVUM_DATA_DIR", str(tmp_path_factory.mktemp("data")))
        patch.setenv("NOVUM_LOG_LEVEL", "warning")
        yield


@pytest.fixture(scope="session")
def postgres_server():
    with servers.postgres() as server:
        yield server.url


@pytest.fixture
def postgres(postgres_server):
    """The URL of an empty database."""
    return servers.new_database(postgres_server)


@pytest.fixture
def redis():
    with servers.redis() as server:
        yield server.url


@pytest.fixture(scope="session")
def s3_server(own_settings):
    with servers.seaweed() as server, pytest.MonkeyPatch.context() as patch:
        for name, value in server.environment.items():
            patch.setenv(name, value)
        yield server


@pytest.fixture
def s3(s3_server):
    """The settings for an empty store in S3."""
    return {"storage_url": f"{s3_server.url}/{uuid.uuid4().hex}"}


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the sample files in ../shared are absent")
    return folder


@pytest.fixture(params=["sqlite", "postgres"])
def settings(request, tmp_path):
    url = request.getfixturevalue("postgres") if request.param == "postgres" else None
    return Settings(data_dir=tmp_path, database_url=url)


@pytest.fixture
def store(settings):
    store = settings.store()
    migrate(store.sessions.kw["bind"])
    yield store
    store.sessions.kw["bind"].dispose()
