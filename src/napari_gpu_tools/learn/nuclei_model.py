"""The model of nuclei that comes with the package."""

from functools import cache
from pathlib import Path

from .load_model import load_model
from .model import SUFFIX, Model


@cache
def nuclei_model() -> Model:
    """The model that `segment_nuclei` uses by default, and a `start` for `train_nuclei`."""
    return load_model(Path(__file__).with_name(f"nuclei{SUFFIX}"))
