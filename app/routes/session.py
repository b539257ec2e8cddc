"""The page's sign-in."""

from fastapi import APIRouter

router = APIRouter()
