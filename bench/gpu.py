"""Checks and times the CUDA paths, with no network and nothing of Novum installed. Python 3.12 is enough.

PYTHONPATH=.typing python bench/gpu.py [--cpu]

The networks have random weights, which cost the same arithmetic. --cpu only tries this script itself.
"""

import sys
import time
from dataclasses import replace
from tempfile import TemporaryDirectory

import numpy as np
import timm
import torch

from novum.ml.encoders.choice import EncoderChoice, choose
from novum.ml.encoders.on_torch import TorchEncoder
from novum.ml.hpdn import method as hpdn
from novum.ml.labels import given_matrix
from novum.ml.monitor import Monitor
from novum.ml.options import Options

ON_CUDA = "--cpu" not in sys.argv
IMAGES = 4096 if ON_CUDA else 8


def check(claim: str, holds: bool) -> None:
    print(f"{'ok' if holds else 'FAILED':<7}{claim}", flush=True)
    if not holds:
        sys.exit(1)


def close(features: np.ndarray, reference: np.ndarray) -> bool:
    return bool(np.linalg.norm(features.astype("f4") - reference) < 0.02 * np.linalg.norm(reference.astype("f4")))


def check_encoder(choice: EncoderChoice) -> None:
    pixels = np.random.default_rng(0).integers(256, size=(IMAGES, choice.size, choice.size, 3), dtype=np.uint8)
    encoder, reference = TorchEncoder(choice), TorchEncoder(replace(choice, precision="float32"))
    reference.device = torch.device("cpu")
    check(f"{choice.precision} agrees with float32 on the CPU", close(encoder(pixels[:8]), reference(pixels[:8])))
    for batch in (64, 256, 1024) if ON_CUDA else (4,):
        encoder(pixels[:batch])
        start = time.perf_counter()
        features = np.concatenate([encoder(pixels[at : at + batch]) for at in range(0, IMAGES, batch)])
        print(f"{IMAGES / (time.perf_counter() - start):,.0f} images a second in batches of {batch}")
    if ON_CUDA:
        torch.cuda.empty_cache()
        torch.cuda.set_per_process_memory_fraction(6e8 / torch.cuda.mem_get_info()[1])
        check("a batch that does not fit is halved", close(encoder(pixels), features) and encoder.most_at_once < 1024)
        torch.cuda.set_per_process_memory_fraction(1.0)


def check_hpdn() -> None:
    pixels = np.random.default_rng(0).integers(256, size=(IMAGES, 32, 32, 3), dtype=np.uint8)
    given = given_matrix([[row % 3] for row in range(IMAGES)], 2)
    options = Options(method="hpdn", preset="paper", novel_classes=2, pretrain_epochs=1, fit_epochs=1)
    plan, runs = hpdn.plan(options, images=IMAGES, side=32), []
    for _ in range(2):
        start = time.perf_counter()
        runs.append(hpdn.discover(pixels, given, plan, Monitor()).labels)
    print(f"HPDN on {IMAGES:,} images, an epoch a stage: {time.perf_counter() - start:.1f} s")
    check("HPDN gives the same labels twice", np.array_equal(*runs))


if __name__ == "__main__":
    if ON_CUDA:
        check("CUDA is available", torch.cuda.is_available())
        print(torch.cuda.get_device_name())
    with TemporaryDirectory() as folder:
        timm.models._hub.save_for_hf(timm.create_model("vit_small_patch14_dinov2"), folder, safe_serialization=True)
        check_encoder(choose(folder))
    check_hpdn()
