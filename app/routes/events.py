"""A job's progress, as server-sent events."""

from fastapi import APIRouter

router = APIRouter()
