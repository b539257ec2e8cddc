"""Decisions, questions and refinement."""

from fastapi import APIRouter

router = APIRouter()
