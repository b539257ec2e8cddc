"""Resumable uploads, by the tus protocol."""

from fastapi import APIRouter

router = APIRouter()
