"""The methods and their options."""

from fastapi import APIRouter

router = APIRouter()
