"""`novum demo`: a job on scikit-learn's handwritten digits, through the real service."""

import sys
import threading
import time
from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2
import numpy as np
from PIL import Image
from rich.progress import Progress
from sklearn.datasets import load_digits

from novum.app.auth import api_key, sign_in_link
from novum.app.commands.simulate import simulate
from novum.app.server import listen, server, where_the_key_is
from novum.app.terminal import print_result
from novum.worker.settings import Settings

IMAGES = 1000
NOVEL = ["0", "4", "7"]
RHO, TAU = 0.2, 0.5


def run(given: Namespace, settings: Settings) -> None:
    settings = settings.model_copy(update={"broker_url": None})  # So that the service runs the job itself.
    listener, service = listen("127.0.0.1", 0), server(settings, "warning")
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    thread = threading.Thread(target=service.run, args=([listener],))
    thread.start()
    try:
        headers = {"Authorization": f"Bearer {api_key(settings)}"}
        with httpx2.Client(base_url=url, headers=headers, timeout=60, trust_env=False) as client:
            job = _submit(client, settings)
            print_result(_wait(client, job), client.get(f"{job}/metrics").json())
        if sys.stdout.isatty():  # Anything else may be a log, which must not get the link's token.
            print(f"\nSee it at {sign_in_link(settings, url, job)}")
            print(f"That link signs you in, once. The API is described at {url}/docs. Ctrl-C stops the service.")
            print(where_the_key_is(settings))
            thread.join()
        else:
            print(f"\nTo see it, run `novum serve` and open http://127.0.0.1:8000/#{job}")
            print(where_the_key_is(settings))
    finally:
        service.should_exit = True
        thread.join()


def _submit(client: httpx2.Client, settings: Settings) -> str:
    digits = load_digits()
    with TemporaryDirectory() as temporary:
        clean, archive = Path(temporary, "digits"), Path(temporary, "survey.zip")
        for index, (pixels, digit) in enumerate(zip(digits.images[:IMAGES], digits.target, strict=False)):
            (clean / str(digit)).mkdir(parents=True, exist_ok=True)
            Image.fromarray(np.uint8(255 - pixels * 255 / 16)).save(clean / str(digit) / f"{index}.png")
        print("Handwritten digits (Alpaydin and Kaynak, UCI), filed by simulated collectors:")
        print(simulate(clean, archive, settings, novel=NOVEL, rho=RHO, tau=TAU, seed=0), flush=True)
        reply = client.post("/jobs", params={"name": "Handwritten digits"}, content=archive.read_bytes())
        return reply.raise_for_status().headers["Location"]


def _wait(client: httpx2.Client, job: str) -> list[dict]:
    with Progress(transient=True) as display:
        bar = display.add_task("queued", total=1)
        while (reply := client.get(f"{job}/clusters")).status_code == 202:
            state = reply.json()
            display.update(
                bar, description=state["waiting_for"] or state["stage"] or "starting", completed=state["progress"]
            )
            time.sleep(0.5)
    if reply.is_error:
        sys.exit(reply.json()["detail"])
    return reply.json()["clusters"]
