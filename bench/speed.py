"""The figures of docs/speed.md: python -m bench.speed [CASE ...]. Run nothing else meanwhile. Linux only."""

import re
from argparse import ArgumentParser
from pathlib import Path

from bench import peer
from novum.ml import machine
lazy from bench.pictures import exports, in_place
lazy from bench.scale import many_images, many_vectors, two_workers
lazy from bench.training import epoch


def main() -> None:
    cases = {
        "peer": lambda: peer.beside_the_peer(arguments.inputs, every_interface=not arguments.command_only),
        "small": peer.small_job,
        "review": lambda: in_place(),
        "exports": lambda: exports(),
        "images": lambda: many_images(arguments.image_size),
        "vectors": lambda: many_vectors(),
        "workers": lambda: two_workers(),
        "training": lambda: epoch(),
        "limit": peer.limit,
    }
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", choices=cases, help="Default: all.")
    parser.add_argument("--inputs", nargs="+", choices=peer.INPUTS, default=list(peer.INPUTS), help="For `peer`.")
    parser.add_argument("--command-only", action="store_true", help="Leave HTTP and the library out of `peer`.")
    parser.add_argument("--image-size", default="", help="For `images`. A smaller one makes it quicker.")
    arguments = parser.parse_args()

    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"{''.join(processor[:1])}, {machine.cores()} cores, AVX-512 VNNI in use: {machine.has_fast_int8()}")
    for name in arguments.cases or cases:
        print(f"== {name}", flush=True)
        cases[name]()


if __name__ == "__main__":
    main()
