"""The review page's static files."""

from fastapi import APIRouter

router = APIRouter()
