import io
import os
from dataclasses import replace
from tempfile import TemporaryFile

import numpy as np
from PIL import Image
from surveys import as_folder, as_zip, picture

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


def test_a_large_file_in_a_folder_is_read_again_only_when_it_has_changed(tmp_path):
    store, encoder = LocalFeatures(Settings(data_dir=tmp_path / "data")), MeanColour("mean")
    pixels = np.random.default_rng(0).integers(0, 100, (600, 600, 3), np.uint8)
    file = as_folder({"a.bmp": b""}, tmp_path / "photos") / "a.bmp"

    def brightness_and_reads():
        reads = []
        with open_collection({"novel": file.parent}, None, Limits()) as collection, TemporaryFile() as spool:
            [photo] = collection.photos
            load = photo.member.load
            photo.member = replace(photo.member, load=lambda count: reads.append(count) or load(count))
            return round(float(encode([photo], encoder, Limits(), spool, Tracker(), store).mean()), -1), len(reads)

    Image.fromarray(pixels).save(file)
    assert [brightness_and_reads(), brightness_and_reads()] == [(50, 1), (50, 0)]

    before = file.stat()
    pixels[:300] += 100  # The end of a BMP.
    Image.fromarray(pixels).save(file)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert brightness_and_reads() == (100, 1)
