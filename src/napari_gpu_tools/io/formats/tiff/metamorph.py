"""What MetaMorph's STK and the MetaSeries TIFF of MetaMorph and ImageXpress say of an image."""

from typing import Any

import numpy as np

from ...optics import channel_optics
from ...stored import UNKNOWN, Stored

_LONGEST_STEP = 1000  # µm. tifffile reads a step downwards as an unsigned number, far past this.


def describe_stk(stored: Stored, stk: dict[str, Any]) -> None:
    if stk.get("SpatialCalibration"):
        step = float(stk["ZDistance"][-1]) if "Z" in stored.axes else 0
        unit = stk.get("CalibrationUnits")
        sizes = {"Z": step if step < _LONGEST_STEP else 0}
        sizes |= {letter: stk.get(f"{letter}Calibration", 0) for letter in "YX"}
        stored.calibrate(sizes, {"Z": "um", "Y": unit, "X": unit})
    settings = {one["name"]: one["value"] for one in stk.get("PlaneProperty", [])}
    stored.name_channels([settings.get("_IllumSetting_")])
    if "T" in stored.axes and (times := stk.get("DatetimeCreated")) is not None:
        stored.set_times((times - times[0]) / np.timedelta64(1, "s"))


def describe_metaseries(stored: Stored, series: Any) -> None:
    from tifffile.tifffile import metaseries_description_metadata

    texts = [page.aspage().description for page in series]
    planes = [
        metaseries_description_metadata(text).get("PlaneInfo", {})
        for text in texts
        if text.startswith("<MetaData>")
    ]
    first, sizes = planes[0], {}
    names = [plane.get("_IllumSetting_") for plane in planes]
    if stored.axes == f"{UNKNOWN}YX" and len(planes) == len(texts):
        steps = np.diff([plane.get("z-position", 0) for plane in planes])
        times = [plane.get("acquisition-time-local") for plane in planes]
        if len(set(names)) == len(names):
            stored.axes = "CYX"
        elif steps.all() and np.allclose(steps, steps.mean(), rtol=0.2, atol=0):
            stored.axes, sizes["Z"] = "ZYX", f"{steps.mean():.6g}"
        elif len(set(names)) == 1 and not steps.any() and len(set(times)) == len(times):
            stored.axes = "TYX"
            stored.set_times([(time - times[0]).total_seconds() for time in times])
    stored.name_channels(names if stored.axes == "CYX" else dict.fromkeys(names))
    stored.optics = [
        channel_optics(
            na=one.get("_MagNA_"), index=one.get("_MagRI_"), emission=one.get("wavelength")
        )
        for one in (planes if stored.axes == "CYX" else [first])
    ]
    if first.get("spatial-calibration-state"):
        unit = first.get("spatial-calibration-units")
        sizes |= {letter: first.get(f"spatial-calibration-{letter.lower()}") for letter in "YX"}
        stored.calibrate(sizes, {"Z": "um", "Y": unit, "X": unit})
