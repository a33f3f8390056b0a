"""How a device array shows itself in Jupyter."""

import base64
import html
import io

import numpy as np

from ..errors import format_bytes
from ..integers import ceil_div
from .reductions import reduce
from .storage import Storage

_EDGE = 256


def summary_html(array: Storage) -> str:
    facts = {"shape": array.shape, "dtype": array.dtype, "size": format_bytes(array.nbytes)}
    if array.size:
        facts |= {end: reduce(array, end, None, False) for end in ("min", "max")}
    facts["device"] = array.runtime.device.name
    rows = "".join(f"<tr><th>{k}</th><td>{html.escape(str(v))}</td></tr>" for k, v in facts.items())
    picture = ""
    if array.size and array.ndim >= 2:
        png = base64.b64encode(_thumbnail(array)).decode()
        picture = f'<img alt="maximum projection" src="data:image/png;base64,{png}">'
    style = "display:flex;gap:1em;align-items:center"
    return f'<div style="{style}">{picture}<table>{rows}</table></div>'


def _thumbnail(array: Storage) -> bytes:
    """The maximum over all but the last two axes, thinned on the device."""
    from PIL import Image

    step = ceil_div(max(array.shape[-2:]), _EDGE)
    leading = tuple(range(array.ndim - 2))
    plane = np.asarray(reduce(array[..., ::step, ::step], "max", leading, False), np.float64)
    finite = plane[np.isfinite(plane)]
    low, high = (finite.min(), finite.max()) if finite.size else (0, 0)
    grey = np.nan_to_num((plane - low) / ((high - low) or 1)).clip(0, 1) * 255
    zoom = max(_EDGE // max(grey.shape), 1)
    file = io.BytesIO()
    Image.fromarray(grey.astype(np.uint8).repeat(zoom, 0).repeat(zoom, 1)).save(file, "PNG")
    return file.getvalue()
