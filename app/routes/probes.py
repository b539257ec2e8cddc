"""Says whether the service is up."""

from fastapi import APIRouter

router = APIRouter(tags=["Probes"])


@router.get("/health")
async def health() -> dict[str, str]:
    return {"status": "ok"}
