"""Named models: one address for a field app."""

from fastapi import APIRouter

router = APIRouter()
