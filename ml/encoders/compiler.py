"""Turns the network into an OpenVINO model, once for each machine."""

import io
import logging
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from PIL import Image
from sklearn.datasets import load_sample_images

from novum.ml.encoders.choice import EncoderChoice
from novum.ml.encoders.network import Network
from novum.ml.encoders.on_openvino import openvino  # First, since it silences NNCF too.
from novum.ml.encoders.weights import fetch

CALIBRATION_CROPS = 16
SMOOTHING = 0.5  # SmoothQuant's alpha. NNCF's default of 0.95 moves DINOv2's features several times as far.


def build(choice: EncoderChoice, file: Path) -> None:
    """Save the model as `file`, whole or not at all, since another worker may be doing the same."""
    example = torch.zeros(1, choice.size, choice.size, 3, dtype=torch.uint8)
    network = Network(fetch(choice.name, choice.revision), choice.size)
    model = openvino.convert_model(torch.export.export(network, (example,)))
    model.reshape(list(example.shape))
    if choice.precision == "int8":
        with redirect_stdout(io.StringIO()):
            model = to_int8(model, choice.size)
    file.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=file.parent) as folder:
        built = Path(folder, file.name)
        openvino.save_model(model, built, compress_to_fp16=False)
        for suffix in (".bin", ".xml"):
            built.with_suffix(suffix).replace(file.with_suffix(suffix))


def to_int8(model: Any, size: int) -> Any:
    """Fix the scales of the layers that follow a layer norm, and leave the others' to be found at run time.

    A layer norm bounds its output whatever the image, so a few stock photos calibrate it, and no user's photo leaves a
    trace in the cache. Fixed scales on the other layers, which see rare huge values, cost ten times the error.
    """
    logging.getLogger("torch.utils.cpp_extension").setLevel(logging.ERROR)  # NNCF makes it look for CUDA.
    import nncf

    nncf.disable_logging()
    operations = model.get_ordered_ops()
    others = [each.friendly_name for each in operations if not _follows_layer_norm(each)]
    if len(others) < len(operations):
        model = nncf.quantize(
            model,
            nncf.Dataset(_stock_crops(size)),
            subset_size=CALIBRATION_CROPS,
            model_type=nncf.ModelType.TRANSFORMER,
            ignored_scope=nncf.Scope(names=others, validate=False),
            advanced_parameters=nncf.AdvancedQuantizationParameters(
                disable_bias_correction=True, smooth_quant_alphas=nncf.AdvancedSmoothQuantParameters(matmul=SMOOTHING)
            ),
        )
    return nncf.compress_weights(model, mode=nncf.CompressWeightsMode.INT8_ASYM)


def _follows_layer_norm(operation: Any) -> bool:
    for expected in ("MatMul", "Add", "Multiply"):
        if operation.get_type_name() != expected:
            return False
        operation = operation.input_value(0).get_node()
    return operation.get_type_name() == "MVN"


def _stock_crops(size: int) -> list[np.ndarray]:
    """Squares from scikit-learn's two sample photos, some of them as coarse as a thumbnail."""
    rng, photos, crops = np.random.default_rng(0), load_sample_images().images, []
    for i in range(CALIBRATION_CROPS):
        photo, detail = photos[i % 2], (32, 64, size, size)[i // 2 % 4]
        side = rng.integers(100, len(photo))
        top, left = (rng.integers(extent - side) for extent in photo.shape[:2])
        crop = Image.fromarray(photo[top : top + side, left : left + side])
        crops.append(np.array(crop.resize((detail, detail)).resize((size, size)))[None])
    return crops
