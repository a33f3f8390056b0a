import pytest

from napari_gpu_tools.io.formats import reading, writing


@pytest.fixture
def no_room(monkeypatch):
    """Every image is too large for the host's memory."""
    for module in (reading, writing):
        monkeypatch.setattr(module, "fits_host", lambda n_bytes: False)
