"""Facts about this machine. None is a timing, so whatever is chosen from them is chosen the same way twice."""

import ctypes
import math
import os
import sys
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from numpy._core._multiarray_umath import __cpu_features__

# Importing torch takes seconds, and a job on the CPU with a compiled encoder can do without it.
if TYPE_CHECKING:
    import torch

CGROUP = Path("/sys/fs/cgroup")


@cache
def has_cuda() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    import torch

    return torch.cuda.is_available()


def has_fast_int8() -> bool:
    """Say whether oneDNN may use AVX-512 VNNI. Without it, int8 is no faster than float32."""
    ceiling = os.environ.get("ONEDNN_MAX_CPU_ISA", "DEFAULT").upper()
    return __cpu_features__["AVX512VNNI"] and (
        ceiling in ("DEFAULT", "ALL") or ceiling.startswith(("AVX512_CORE_", "AVX10"))
    )


def device() -> "torch.device":
    import torch

    return torch.device("cuda" if has_cuda() else "cpu")


def cores() -> int:
    """Count the cores that this process may use, which in a container is fewer than the host has."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return math.ceil(min(allowed, cpu_quota(CGROUP)))


def cpu_quota(cgroup: Path) -> float:
    """Read the container's CPU limit in cores, from cgroups version 2 or 1. No limit is infinity."""
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        try:
            quota, period = " ".join((cgroup / name).read_text() for name in names).split()
        except OSError:
            continue
        return math.inf if quota in ("max", "-1") else int(quota) / int(period)
    return math.inf


def limit_threads() -> None:
    """Keep torch within `cores()`: by itself it starts a thread for each of the host's."""
    import torch

    torch.set_num_threads(min(torch.get_num_threads(), cores()))


def fast_dtype() -> "torch.dtype":
    """Return bfloat16 where `device()` has instructions for it, and float32 where it would be emulated."""
    import torch

    if device().type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        # The first call follows ATEN_CPU_CAPABILITY; the second reports the hardware alone.
        native = torch.backends.cpu.get_cpu_capability() == "AVX512" and torch.cpu.get_capabilities()["avx512_bf16"]
    return torch.bfloat16 if native else torch.float32
