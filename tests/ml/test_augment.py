import numpy as np
import torch

from novum.ml import augment

CPU = torch.device("cpu")


def generator():
    return torch.Generator().manual_seed(0)


def ramps(count):
    """Images that run from black on the left to white on the right."""
    return torch.linspace(0, 1, 32).expand(count, 3, 32, 32)


def test_bytes_become_channels_last_images_between_0_and_1():
    images = augment.as_images(np.broadcast_to(np.uint8([0, 51, 255]), (2, 4, 4, 3)).copy(), CPU)
    assert images.is_contiguous(memory_format=torch.channels_last)
    torch.testing.assert_close(images[1, :, 2, 3], torch.tensor([0, 0.2, 1]))


def test_each_image_gets_its_own_crop_and_about_half_are_mirrored():
    views = augment.crop_and_flip(ramps(200), 16, 0.5, generator())
    span = views[:, 0, 0, -1] - views[:, 0, 0, 0]
    assert views.shape == (200, 3, 16, 16)
    assert 80 < (span < 0).sum() < 120
    assert 0.55 < span.abs().min() < 0.7 < 0.9 < span.abs().max()


def test_colour_distortion_leaves_some_images_alone_and_turns_about_a_fifth_grey():
    images = torch.tensor([0.6, 0.4, 0.2]).view(1, 3, 1, 1).expand(500, 3, 2, 2)
    colours = augment.distort_colours(images, generator())[:, :, 0, 0]
    assert 75 < (colours.std(dim=1) < 1e-4).sum() < 125
    assert 55 < ((colours - images[:, :, 0, 0]).abs().amax(dim=1) < 1e-4).sum() < 105


def test_grey_images_stay_grey_and_within_range():
    views = augment.distort_colours(ramps(50), generator())
    assert views.std(dim=1).max() < 1e-4
    assert 0 <= views.min() < views.max() <= 1
