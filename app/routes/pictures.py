"""Thumbnails and photos."""

from fastapi import APIRouter

router = APIRouter()
