"""Observations from field apps."""

from fastapi import APIRouter

router = APIRouter()
