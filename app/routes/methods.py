"""The methods and their options."""

from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

from novum.app.auth import AnyKey
from novum.app.options import options_of
from novum.ml.methods import METHODS

router = APIRouter(tags=["Jobs"])


class Method(BaseModel):
    name: str = Field(description="The value of the job option `method`.")
    summary: str
    options: dict[str, dict[str, Any]] = Field(description="The JSON schema of each other option that it takes.")


class Methods(BaseModel):
    methods: list[Method]


@router.get("/methods")
def list_methods(caller: AnyKey) -> Methods:
    """The discovery methods, the default first."""
    methods = [Method(name=name, summary=entry.summary, options=options_of(name)) for name, entry in METHODS.items()]
    for method in methods:
        del method.options["method"]
    return Methods(methods=methods)
