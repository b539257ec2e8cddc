"""`novum fetch`."""

from argparse import ArgumentParser, Namespace
from contextlib import nullcontext

from novum.app.options import parse_options
from novum.worker.settings import Settings
lazy from novum.ml.encoders.choice import choose, load
lazy from novum.ml.encoders.weights import fetch
lazy from novum.ml.resnet import IMAGENET_WEIGHTS


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--image-size", nargs="+", default=[""], help="Compile for these sizes. Default: a job's.")
    parser.add_argument(
        "--backbone", nargs="*", default=["resnet18"], choices=["resnet18", "resnet50"], help="Default: resnet18."
    )


def run(given: Namespace, settings: Settings) -> None:
    sizes = [parse_options({"image_size": size}).image_size for size in given.image_size]
    for name in settings.allowed_encoders:
        for choice in (choose(name, size) for size in sizes):
            fetch(name, choice.revision)  # Even if it is compiled, for other sizes and later releases.
            load(choice).prepare(lambda message: nullcontext(print(message, flush=True)))
            print(f"Ready: {name} at {choice.size} pixels, in {choice.precision}.")
    for backbone in given.backbone:
        print(f"Ready: {backbone}, in {fetch(*IMAGENET_WEIGHTS[backbone])}.")
