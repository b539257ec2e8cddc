"""The settings, from environment variables."""

import re
from dataclasses import fields
from pathlib import Path
from typing import Literal

from platformdirs import user_data_path
from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict
lazy from sqlalchemy import Engine
lazy from sqlalchemy.orm import sessionmaker

from novum.intake.choices import Choices
from novum.intake.limits import Limits
from novum.ml.options import DEFAULT_ENCODER, Options
lazy from novum.store.database import connect, migrate
lazy from novum.store.files import Files
lazy from novum.store.jobs import Store


def choices(options: Options) -> Choices:
    """Return the options that say how a source is read."""
    return Choices(**{choice.name: getattr(options, choice.name) for choice in fields(Choices)})


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="NOVUM_", env_ignore_empty=True, hide_input_in_errors=True)

    data_dir: Path = Field(default_factory=lambda: user_data_path("novum", appauthor=False))
    api_key: SecretStr | None = None
    database_url: str | None = Field(default=None, repr=False)
    broker_url: str | None = Field(default=None, repr=False)
    storage_url: str | None = Field(default=None, repr=False)
    lease_seconds: float = Field(default=20, ge=1, le=24 * 3600)
    shard_images: PositiveInt = 250
    encoders: str = ""
    alive_file: Path | None = None
    log_level: Literal["info", "warning", "error"] = "info"
    cors_origins: str = ""
    upload_expiry_seconds: PositiveFloat = 7 * 24 * 3600

    max_job_seconds: PositiveFloat = 3 * 24 * 3600
    max_job_memory_bytes: PositiveInt | None = None
    max_requests_per_minute: PositiveInt = 60_000
    max_stored_bytes: PositiveInt = 10**13
    max_queued_jobs: PositiveInt = 1000

    max_upload_bytes: PositiveInt = 10**12
    max_unpacked_bytes: PositiveInt = Limits.unpacked_bytes
    max_files: PositiveInt = Limits.files
    max_file_bytes: PositiveInt = Limits.file_bytes
    max_pixels: PositiveInt = Limits.pixels
    max_expansion: PositiveInt = Limits.expansion
    max_table_bytes: PositiveInt = Limits.table_bytes
    max_table_rows: PositiveInt = Limits.table_rows
    max_table_cells: PositiveInt = Limits.table_cells

    @field_validator("storage_url")
    @classmethod
    def _known_storage(cls, url: str | None) -> str | None:
        if url and not re.fullmatch(r"file:///.+|s3://[\w.-]+(/[^?#]*)?", url):
            raise ValueError("write file:///folder or s3://bucket/folder, with credentials in the AWS_ variables")
        return url

    @property
    def limits(self) -> Limits:
        return Limits(**{limit.name: getattr(self, f"max_{limit.name}") for limit in fields(Limits)})

    @property
    def allowed_encoders(self) -> list[str]:
        return [DEFAULT_ENCODER, *filter(None, map(str.strip, self.encoders.split(",")))]

    def folder(self, name: str) -> Path:
        """Return a folder inside the data folder that only its owner can enter."""
        path = self.data_dir.expanduser().resolve() / name
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        return path

    def engine(self, lease_seconds: float = 0) -> Engine:
        return connect(self.database_url or f"sqlite:///{self.folder('database') / 'novum.db'}", lease_seconds)

    def upgrade_database(self) -> None:
        engine = self.engine()
        migrate(engine)
        engine.dispose()

    def files(self) -> Files:
        return Files(self.storage_url or self.folder("files").as_uri(), self.folder("scratch"))

    def store(self, *, for_worker: bool = False) -> Store:
        engine = self.engine(self.lease_seconds if for_worker else 0)
        return Store(sessionmaker(engine, expire_on_commit=False), self.files())
