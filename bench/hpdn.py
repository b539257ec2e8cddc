"""The figures of docs/hpdn.md.

python -m bench.hpdn accuracy cifar10.zip --novel dog frog horse ship truck
python -m bench.hpdn speed
python -m bench.hpdn kmeans
"""

import argparse
import time
import zipfile
from pathlib import Path, PurePosixPath

import numpy as np
import torch
from PIL import Image, ImageOps
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances_argmin
from sklearn.preprocessing import normalize

from novum.ml import machine
from novum.ml.hpdn import method
from novum.ml.hpdn.extract import embed, extract
from novum.ml.hpdn.kmeans import prototypical_kmeans
from novum.ml.hpdn.noisy_fit import noisy_fit
from novum.ml.hpdn.settings import CORE_GFLOPS, Settings, seconds
from novum.ml.labels import given_matrix, in_pile
from novum.ml.metrics import novel_hits
from novum.ml.monitor import Monitor
from novum.ml.noise import misfile
from novum.ml.options import Options

RHO, TAU = 0.4, 0.5


def describe(settings: Settings) -> str:
    return f"{settings.image_size} px, {settings.precision}, {settings.pretrain.epochs} + {settings.fit.epochs} epochs"


def accuracy(archive: Path, novel: list[str], seed: int, image_size: int | None) -> None:
    """Misfile a zip of `<class>/<image>`, run the default preset, and score the pile after each stage of training."""
    with zipfile.ZipFile(archive) as members:
        names = sorted(name for name in members.namelist() if not name.endswith("/"))
        images = [Image.open(members.open(name)).convert("RGB") for name in names]
    folders = [PurePosixPath(name).parent.name for name in names]
    known = sorted(set(folders) - set(novel))
    truth = np.array([(known + novel).index(folder) for folder in folders])
    filed = misfile(truth, len(known), len(known) + len(novel), RHO, TAU, seed)
    given = given_matrix([[label] for label in filed], len(known))
    pile = in_pile(given)

    options = Options(novel_classes=len(novel), seed=seed, image_size=image_size)
    side = int(np.median([min(image.size) for image in images]))
    settings = Settings.from_plan(method.plan(options, images=len(images), side=side))
    pixels = np.stack([ImageOps.fit(image, (settings.stored_size,) * 2) for image in images])
    print(f"{describe(settings)}. Novel images in the pile: {np.mean(truth[pile] >= len(known)):.1%}")
    backbone, monitor = method.new_backbone(settings), Monitor()

    def score(stage: str) -> None:
        features, _ = extract(backbone, torch.nn.Identity(), pixels[pile], settings, monitor)
        points = embed(features, features.mean(axis=0), settings)
        labels = len(known) + pairwise_distances_argmin(points, method.cluster(points, settings, monitor)[0])
        print(f"{stage:<20} ACC {novel_hits(labels, truth[pile], len(known)).mean():.1%}", flush=True)

    score("ImageNet weights")
    method.pretrain(backbone, pixels, settings, monitor)
    score("after SimCLR")
    noisy_fit(backbone, pixels, given, settings, monitor)
    score("after the noisy fit")


def speed() -> None:
    """Check the cost model: plan for 5,000 images of 32 px, and time that plan's network stages on 512 of them."""
    settings = Settings.from_plan(method.plan(Options(), images=5000, side=32))
    backbone, monitor = method.new_backbone(settings), Monitor()
    for images in (64, 512):  # The first round pays for imports and for compiling kernels.
        pixels = np.random.default_rng(0).integers(256, size=(images, 32, 32, 3), dtype=np.uint8)
        given = given_matrix([[row % 6] for row in range(images)], 5)
        start = time.perf_counter()
        method.pretrain(backbone, pixels, settings, monitor)
        head, _ = noisy_fit(backbone, pixels, given, settings, monitor)
        extract(backbone, head, pixels, settings, monitor)
    gflops = images * settings.gflop_an_image() / (time.perf_counter() - start) / torch.get_num_threads()
    print(f"{describe(settings)}, planned for {seconds(settings, 5000):.0f} s")
    print(f"{gflops:.0f} GFLOP/s a thread, where the cost model assumes {CORE_GFLOPS[settings.precision]}")


def kmeans() -> None:
    """Time 100 epochs on 25,000 x 512 features whose classes overlap, so that Lloyd's steps are not all trivial."""
    for k in (5, 20):
        rng = np.random.default_rng(0)
        truth = rng.integers(k, size=25_000)
        # Like real features, these vary in a few directions far more than in the rest.
        scales = np.arange(1, 513) ** -0.5
        x = normalize((0.7 * rng.normal(size=(k, 512))[truth] + rng.normal(size=(len(truth), 512))) * scales)
        x = x.astype(np.float32)
        start = time.perf_counter()
        prototypes, _ = prototypical_kmeans(x, k, batch_size=128, epochs=100, beta=0.05, seed=0, monitor=Monitor())
        elapsed = time.perf_counter() - start
        ours = novel_hits(pairwise_distances_argmin(x, prototypes), truth, 0).mean()
        plain = novel_hits(KMeans(k, random_state=0).fit_predict(x), truth, 0).mean()
        print(f"K = {k}: {elapsed:.1f} s, ACC {ours:.1%} (plain K-means: {plain:.1%})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(required=True)
    commands.add_parser("kmeans", help=kmeans.__doc__).set_defaults(run=kmeans)
    commands.add_parser("speed", help=speed.__doc__).set_defaults(run=speed)
    command = commands.add_parser("accuracy", help=accuracy.__doc__)
    command.add_argument("archive", type=Path)
    command.add_argument("--novel", nargs="+", required=True)
    command.add_argument("--seed", type=int, default=0, help="of the noise and of the method")
    command.add_argument("--image-size", type=int)
    command.set_defaults(run=accuracy)
    arguments = vars(parser.parse_args())
    machine.limit_threads()
    arguments.pop("run")(**arguments)
