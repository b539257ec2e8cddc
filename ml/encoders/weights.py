"""Finds a model's files, on the Hugging Face hub or in a local folder."""

from hashlib import sha256
from pathlib import Path

from novum.ml.methods import UnsuitableCollection
from novum.ml.options import DEFAULT_ENCODER

PINNED = {DEFAULT_ENCODER: "4610ca143709d58a633b6397a74412c2c3842454"}
CONFIG, WEIGHTS, PREPROCESSOR = "config.json", "model.safetensors", "preprocessor_config.json"


def revision_of(name: str) -> str:
    """Return what tells this version of the model from any other: a commit, or a digest of a folder's files."""
    if name in PINNED:
        return PINNED[name]
    folder = fetch(name, "main")
    if not Path(name).is_dir():
        return folder.name
    return sha256((folder / CONFIG).read_bytes() + (folder / WEIGHTS).read_bytes()).hexdigest()


def fetch(name: str, revision: str) -> Path:
    """Return the folder with the model's files. A commit that is in the cache opens no connection."""
    from huggingface_hub import constants, errors, hf_hub_download

    constants.HF_HUB_DISABLE_TELEMETRY = True  # Or each download would describe this machine to the hub.
    folder = Path(name)
    try:
        if name in PINNED or not folder.is_dir():
            folder = Path(hf_hub_download(name, CONFIG, revision=revision)).parent
            for file in [WEIGHTS] if is_timm(folder) else [WEIGHTS, PREPROCESSOR]:
                hf_hub_download(name, file, revision=folder.name)
        for file in (CONFIG, WEIGHTS):
            (folder / file).stat()
    except (OSError, errors.HfHubHTTPError, errors.HFValidationError) as error:
        raise UnsuitableCollection(
            f"The model {name!r} could not be fetched ({str(error).splitlines()[0]}). It must be a timm or "
            f"transformers image model with {CONFIG} and {WEIGHTS}, and the first use needs to reach huggingface.co."
        ) from error
    return folder


def is_timm(folder: Path) -> bool:
    return '"pretrained_cfg"' in (folder / CONFIG).read_text(encoding="utf-8")
