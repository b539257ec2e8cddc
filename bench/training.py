"""An epoch of HPDN's noisy fit beside a plain torchvision loop."""

import time
from tempfile import TemporaryFile

import torch
from torchvision import datasets, transforms

from bench.inputs import survey
from novum.intake.collection import open_collection
from novum.intake.limits import Limits
from novum.ml.hpdn import method
from novum.ml.hpdn.noisy_fit import noisy_fit
from novum.ml.hpdn.settings import Settings
from novum.ml.labels import given_matrix
from novum.ml.monitor import Monitor
from novum.ml.options import Options
from novum.worker.encoding import encode
from novum.worker.progress import Tracker


def epoch() -> None:
    """The same network, frozen blocks, size, batch, optimiser and augmentation. Each side's second epoch counts."""
    folder = survey("produce") / "known"
    plan = method.plan(Options(method="hpdn", image_size=128, fit_epochs=1), images=1024, side=348)
    settings = Settings.from_plan(plan)
    augment = [
        transforms.RandomResizedCrop(settings.image_size, (settings.fit.min_area, 1)),
        transforms.RandomHorizontalFlip(),
        transforms.ToTensor(),
    ]
    images = datasets.ImageFolder(folder, transforms.Compose(augment))
    backbone = method.new_backbone(settings).to(memory_format=torch.contiguous_format).train()
    plain = torch.nn.Sequential(backbone, torch.nn.Linear(backbone.width, len(images.classes)))
    optimizer = torch.optim.AdamW([weight for weight in plain.parameters() if weight.requires_grad])
    for _ in range(2):
        start = time.perf_counter()
        for batch, labels in torch.utils.data.DataLoader(images, settings.fit.batch_size, True, num_workers=1):
            torch.nn.functional.cross_entropy(plain(batch), labels).backward()
            optimizer.step()
            optimizer.zero_grad()
        theirs = time.perf_counter() - start

    with open_collection({"known": folder}, folder, Limits()) as collection, TemporaryFile() as spool:
        start = time.perf_counter()
        pixels = encode(collection.usable(), method.encoder(plan), Limits(), spool, Tracker())
        decoding = time.perf_counter() - start
        given = given_matrix([[images.class_to_idx[p.classes[0]]] for p in collection.usable()], len(images.classes))
        backbone = method.new_backbone(settings)
        for _ in range(2):
            start = time.perf_counter()
            noisy_fit(backbone, pixels, given, settings, Monitor())
            ours = time.perf_counter() - start
    print(f"  {len(images):,} images in {settings.precision}: ImageFolder {theirs:.1f} s, Novum {ours:.1f} s an epoch")
    print(f"  {theirs / ours:.1f} times as fast, after {decoding:.1f} s of decoding once")
