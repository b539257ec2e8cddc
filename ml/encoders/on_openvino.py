"""Runs an encoder on the CPU."""

import sys
from contextlib import nullcontext
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from novum.ml import machine
from novum.ml.encoders.choice import EncoderChoice
from novum.ml.encoders.weights import fetch
from novum.ml.methods import Waiting

# OpenVINO and NNCF report usage to their makers as soon as they are imported, unless this package is missing.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino  # noqa: E402

# Activations are scaled to int8 at run time, this many at a time. That needs no calibration images, and DINOv2's
# outlying channels spoil only their own group.
INT8_GROUP = 128


class OpenVinoEncoder:
    """One image at a time on each core, so that an image's features never depend on its batch or on the cores."""

    def __init__(self, choice: EncoderChoice) -> None:
        self.choice, self.size, self.key = choice, choice.size, choice.key
        self.file = user_cache_path("novum", appauthor=False) / f"{choice.key}-{openvino.__version__[:6]}" / "model.xml"

    def prepare(self, waiting: Waiting) -> None:
        if not self.file.exists():
            with waiting(f"Fetching {self.choice.name} and compiling it. Later jobs on this machine skip this."):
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


def build(choice: EncoderChoice, file: Path) -> None:
    """Convert the network, and move it into place whole, since another worker may be doing the same."""
    import nncf
    import torch

    from novum.ml.encoders.network import Network

    example = torch.zeros(1, choice.size, choice.size, 3, dtype=torch.uint8)
    network = Network(fetch(choice.name, choice.revision), choice.size)
    model = openvino.convert_model(torch.export.export(network, (example,)))
    model.reshape(list(example.shape))
    if choice.precision == "int8":
        nncf.disable_logging()
        model = nncf.compress_weights(model, mode=nncf.CompressWeightsMode.INT8_ASYM)
    file.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=file.parent) as folder:
        built = Path(folder, file.name)
        openvino.save_model(model, built, compress_to_fp16=False)
        for suffix in (".bin", ".xml"):
            built.with_suffix(suffix).replace(file.with_suffix(suffix))
