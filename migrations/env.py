"""Runs on the connection that `novum.store.database.migrate` hands over, or on NOVUM_DATABASE_URL under `alembic`."""

import os
from contextlib import nullcontext

from alembic import context

from novum.store.database import connect
from novum.store.tables.base import Base

given = context.config.attributes.get("connection")
with nullcontext(given) if given else connect(os.environ["NOVUM_DATABASE_URL"]).begin() as connection:
    context.configure(connection=connection, target_metadata=Base.metadata, render_as_batch=True)
    context.run_migrations()
