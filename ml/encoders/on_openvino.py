"""Runs an encoder on the CPU."""

import sys
from contextlib import nullcontext
from functools import cached_property
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from novum.ml import machine
from novum.ml.encoders.choice import EncoderChoice
from novum.ml.methods import Waiting

# OpenVINO and NNCF report usage to their makers as soon as they are imported, unless this package is missing.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino as openvino  # noqa: E402

# Activations with no fixed scale get one at run time for each group of this many, so an outlier spoils only its own.
INT8_GROUP = 128


class OpenVinoEncoder:
    """One image at a time on each core, so that an image's features never depend on its batch or on the cores."""

    def __init__(self, choice: EncoderChoice) -> None:
        self.choice, self.size, self.key = choice, choice.size, choice.key
        self.file = user_cache_path("novum", appauthor=False) / f"{choice.key}-{openvino.__version__[:6]}" / "model.xml"

    def prepare(self, waiting: Waiting) -> None:
        if not self.file.exists():
            with waiting(f"Fetching {self.choice.name} and compiling it. Later jobs on this machine skip this."):
                from novum.ml.encoders.compiler import build

                build(self.choice, self.file)

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        rows: dict[int, np.ndarray] = {}

        def collect(request: Any, index: int) -> None:
            rows[index] = request.get_output_tensor().data[0].astype(np.float16)

        self.requests.set_callback(collect)
        for index, image in enumerate(pixels):
            self.requests.start_async(image[None], index)
        self.requests.wait_all()
        return np.stack([rows[index] for index in range(len(pixels))])

    @cached_property
    def requests(self) -> Any:
        self.prepare(lambda _: nullcontext())
        settings = {
            "NUM_STREAMS": machine.cores(),
            "INFERENCE_NUM_THREADS": machine.cores(),
            "ENABLE_CPU_PINNING": False,
            "INFERENCE_PRECISION_HINT": "f32",
            "DYNAMIC_QUANTIZATION_GROUP_SIZE": INT8_GROUP,
        }
        model = openvino.compile_model(self.file, "CPU", settings)
        model(np.zeros((1, self.size, self.size, 3), np.uint8))  # Two first calls at once can deadlock.
        return openvino.AsyncInferQueue(model, 2 * machine.cores())
