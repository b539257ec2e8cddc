import io
from tempfile import TemporaryFile

import numpy as np
from surveys import as_zip, picture

from novum.intake.collection import open_collection
from novum.intake.limits import Limits
from novum.worker.encoding import BATCH, encode
from novum.worker.features import LocalFeatures
from novum.worker.progress import Tracker
from novum.worker.settings import Settings


class MeanColour:
    size = 8

    def __init__(self, key):
        self.key, self.images = key, 0

    def prepare(self, waiting):
        pass

    def __call__(self, pixels):
        self.images += len(pixels)
        return pixels.mean((1, 2)).astype(np.float16)


def encoded(files, encoder, store):
    with open_collection({"novel": io.BytesIO(as_zip(files))}, None, Limits()) as collection, TemporaryFile() as spool:
        return np.array(encode(collection.photos, encoder, Limits(), spool, Tracker(), store))


def test_an_image_is_encoded_once_for_each_encoder_whatever_its_name(tmp_path):
    store, first, other = LocalFeatures(Settings(data_dir=tmp_path)), MeanColour("first"), MeanColour("other")
    pictures = [picture("red", seed) for seed in range(2 * BATCH + 1)]
    files = {f"{i:03}.png": content for i, content in enumerate(pictures)}
    x = encoded(files | {"000 copy.png": pictures[0], "005 broken.png": b"?"}, first, store)
    assert (len(x), first.images) == (len(pictures) + 1, len(pictures))

    backwards = {f"{i:03}.jpg": content for i, content in enumerate(reversed(pictures))}
    assert (encoded(backwards, first, store) == x[:0:-1]).all()
    assert first.images == len(pictures)
    encoded(files, other, store)
    assert other.images == len(pictures)
