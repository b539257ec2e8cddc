"""Identifies photos by a job."""

from fastapi import APIRouter

router = APIRouter()
