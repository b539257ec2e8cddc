"""Runs an encoder on CUDA. On the CPU it is the slow reference that the other runtime is checked against."""

from functools import cached_property

import numpy as np
import torch

from novum.ml import machine
from novum.ml.encoders.choice import EncoderChoice
from novum.ml.encoders.network import Network
from novum.ml.encoders.weights import fetch
from novum.ml.methods import Waiting


class TorchEncoder:
    def __init__(self, choice: EncoderChoice) -> None:
        self.choice, self.size, self.key = choice, choice.size, choice.key
        self.device = machine.device()
        self.most_at_once = 1024

    def prepare(self, waiting: Waiting) -> None:
        if "network" not in vars(self):
            with waiting(f"Loading {self.choice.name}, which is fetched on its first use."):
                self.network.eval()

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        images = torch.from_numpy(pixels)
        if self.device.type == "cuda":
            images = images.pin_memory()
        while True:
            try:
                return torch.cat([self._encode(batch) for batch in images.split(self.most_at_once)]).cpu().numpy()
            except torch.OutOfMemoryError:
                if self.most_at_once == 1:
                    raise
                self.most_at_once = max(min(self.most_at_once, len(images)) // 2, 1)

    @cached_property
    def network(self) -> Network:
        return Network(fetch(self.choice.name, self.choice.revision), self.size).to(self.device)

    def _encode(self, batch: torch.Tensor) -> torch.Tensor:
        network, half = self.network, self.choice.precision == "float16"
        with torch.inference_mode(), torch.autocast(self.device.type, torch.float16, enabled=half):
            return network(batch.to(self.device, non_blocking=True)).half()
