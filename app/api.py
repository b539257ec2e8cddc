"""Puts the API together, with a worker of its own unless there is a broker."""

from importlib.metadata import version

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from novum.app.auth import Throttle, keyring
from novum.app.dependencies import StillWorking, answer_with_progress
from novum.app.guards import guard
from novum.app.identify import Turns
from novum.app.operations import lifespan
from novum.app.problems import ANYWHERE, answer_with_problems, documented
from novum.app.routes import (
    events,
    exports,
    identify,
    inbox,
    jobs,
    methods,
    metrics,
    models,
    page,
    pictures,
    probes,
    results,
    review,
    session,
    uploads,
)
from novum.worker.settings import Settings

KEYED = (jobs, events, results, review, pictures, exports, identify, models, uploads, inbox, methods, metrics, session)


def create_app(settings: Settings) -> FastAPI:
    """Build the API on a database that is already migrated."""
    app = FastAPIOffline(
        title="Novum",
        summary="Novel-class discovery under unreliable labels.",
        version=version("novum"),
        lifespan=lifespan,
        redoc_url=None,  # ReDoc loads its logo from elsewhere,
        swagger_ui_parameters={"validatorUrl": None},  # and Swagger UI would call a validator.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.settings, app.state.store = settings, settings.store()
    app.state.keyring = keyring(settings, app.state.store)
    app.state.throttle = Throttle(settings.max_requests_per_minute)
    app.state.turns = Turns(settings)
    guard(app, settings.cors_origins)
    answer_with_problems(app)
    app.add_exception_handler(StillWorking, answer_with_progress)
    for part in KEYED:
        app.include_router(part.router, responses=documented(*ANYWHERE))
    app.include_router(probes.router)
    app.include_router(page.router)
    return app
