import io
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image
from sklearn.datasets import load_sample_images
from surveys import KNOWN, NOVEL, picture

from novum.ml import machine
from novum.ml.encoders.choice import choose
from novum.ml.encoders.on_openvino import OpenVinoEncoder
from novum.ml.encoders.on_torch import TorchEncoder
from novum.ml.encoders.weights import fetch, revision_of
from novum.ml.methods import UnsuitableCollection
from novum.ml.options import DEFAULT_ENCODER

SIZE = 56
PIXELS = np.stack([photo[at::6, at::9][:SIZE, :SIZE] for photo in load_sample_images().images for at in (0, 60, 90)])


def on(runtime, name=DEFAULT_ENCODER):
    return runtime(replace(choose(name, SIZE), precision="float32"))


def error(features, reference):
    """The squared error, as a share of how much the images differ."""
    features, reference = features.astype(float), reference.astype(float)
    return np.square(features - reference).sum() / np.square(reference - reference.mean(0)).sum()


@pytest.mark.parametrize(("precision", "bound"), [("float32", 1e-4), ("int8", 0.05)])
def test_openvino_agrees_with_torch(precision, bound):
    if precision == "int8" and not machine.has_fast_int8():
        pytest.skip("this processor is never given int8")
    # At the size that jobs use, and on pictures unlike the ones that int8 is calibrated on.
    choice = replace(choose(DEFAULT_ENCODER), precision=precision)
    pictures = [Image.open(io.BytesIO(picture(colour))) for colour in KNOWN + NOVEL]
    pixels = np.stack([image.resize((choice.size, choice.size)) for image in pictures])
    reference = TorchEncoder(replace(choice, precision="float32"))(pixels)
    assert error(OpenVinoEncoder(choice)(pixels), reference) < bound


def test_an_images_features_do_not_depend_on_its_batch():
    encoder = OpenVinoEncoder(choose(DEFAULT_ENCODER, SIZE))
    assert (encoder(PIXELS)[3] == encoder(PIXELS[3:4])[0]).all()


def test_the_same_weights_give_the_same_features_from_timm_and_from_transformers():
    side = 518  # At any other side, the two libraries resample the position embedding differently.
    pixels = np.stack(
        [np.asarray(Image.fromarray(photo).resize((side, side))) for photo in load_sample_images().images]
    )
    ours, theirs = (
        replace(choose(name, side), precision="float32") for name in (DEFAULT_ENCODER, "facebook/dinov2-small")
    )
    assert error(OpenVinoEncoder(theirs)(pixels), TorchEncoder(ours)(pixels)) < 1e-3


def test_a_convolutional_model_loads_from_a_folder(tmp_path):
    name = "timm/resnet18.a1_in1k"
    folder = shutil.copytree(fetch(name, "main"), tmp_path / "model")
    assert error(on(OpenVinoEncoder, str(folder))(PIXELS), on(TorchEncoder, name)(PIXELS)) < 1e-4
    before = revision_of(str(folder))
    (folder / "model.safetensors").write_bytes(b"other weights")
    assert revision_of(str(folder)) != before


def test_a_folder_without_a_model_is_named(tmp_path):
    with pytest.raises(UnsuitableCollection, match=r"config\.json"):
        choose(str(tmp_path))


def test_a_batch_that_does_not_fit_is_halved():
    def room_for_two(_, inputs):
        if len(inputs[0]) > 2:
            raise torch.OutOfMemoryError

    encoder = on(TorchEncoder)
    whole = encoder(PIXELS)
    encoder.network.register_forward_pre_hook(room_for_two)
    assert error(encoder(PIXELS), whole) < 1e-4


def test_int8_follows_the_ceiling_that_onednn_is_given(monkeypatch):
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", "AVX2")
    assert choose(DEFAULT_ENCODER).precision != "int8"
