"""How a device array shows itself in Jupyter."""

import base64
import html
import io
from typing import TYPE_CHECKING

import numpy as np

from ..errors import format_bytes

if TYPE_CHECKING:
    from .device_array import DeviceArray

_EDGE = 256


def summary_html(array: "DeviceArray") -> str:
    facts = {"shape": array.shape, "dtype": array.dtype, "size": format_bytes(array.nbytes)}
    if array.size:
        facts |= {"min": array.min(), "max": array.max()}
    facts["device"] = array.runtime.device.name
    rows = "".join(f"<tr><th>{k}</th><td>{html.escape(str(v))}</td></tr>" for k, v in facts.items())
    picture = ""
    if array.size and array.ndim >= 2:
        png = base64.b64encode(_thumbnail(array)).decode()
        picture = f'<img alt="maximum projection" src="data:image/png;base64,{png}">'
    style = "display:flex;gap:1em;align-items:center"
    return f'<div style="{style}">{picture}<table>{rows}</table></div>'


def _thumbnail(array: "DeviceArray") -> bytes:
    """The maximum over all but the last two axes, thinned on the device."""
    from PIL import Image

    step = -(-max(array.shape[-2:]) // _EDGE)
    plane = np.asarray(array[..., ::step, ::step].max(tuple(range(array.ndim - 2))), np.float64)
    finite = plane[np.isfinite(plane)]
    low, high = (finite.min(), finite.max()) if finite.size else (0, 0)
    grey = np.nan_to_num((plane - low) / ((high - low) or 1)).clip(0, 1) * 255
    zoom = max(_EDGE // max(grey.shape), 1)
    file = io.BytesIO()
    Image.fromarray(grey.astype(np.uint8).repeat(zoom, 0).repeat(zoom, 1)).save(file, "PNG")
    return file.getvalue()
