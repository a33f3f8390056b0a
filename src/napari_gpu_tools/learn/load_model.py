"""Opening a saved model."""

import os
from pathlib import Path

from ._classifier import Classifier
from ._denoiser import Denoiser
from ._model_file import decode
from ._nuclei import NucleiModel
from .model import Model

_KINDS: list[type[Model]] = [Classifier, Denoiser, NucleiModel]


def load_model(path: str | os.PathLike[str]) -> Model:
    """Open a file that ``model.save(path)`` wrote.

    It holds only numbers and settings, so opening one runs no code of its own.

    Raises
    ------
    ValueError
        If it is no model, is damaged, or comes from a newer version.
    """
    path = Path(path).expanduser()
    try:
        kind, settings, arrays = decode(path)
        if not isinstance(settings, dict):
            raise ValueError("it is damaged: its settings cannot be read")
        for known in _KINDS:
            if kind == known.kind:
                return known(settings, arrays)
        raise ValueError(
            f"this napari-gpu-tools knows no model of the kind {kind!r:.40}. Upgrade it"
        )
    except ValueError as error:
        raise ValueError(f"Cannot load {path}: {error}") from None
