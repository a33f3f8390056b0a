from pathlib import Path

import pytest

from napari_gpu_tools.batch.survey import guess_channel_pattern

GUIDS = [f"{n}0E0A3B2-1C4D-4E5F-8A9B-0C1D2E3F4A5B" for n in range(4)]


@pytest.mark.parametrize(
    ("names", "pattern"),
    [
        ("p_A1_s1_w1 p_A1_s1_w2 p_A1_s2_w1 p_A1_s2_w2", "p_A1_{part1}_w{channel}.tif"),
        ("C1-cell_1 C2-cell_1 C1-cell_2 C2-cell_2", "C{channel}-cell_{part1}.tif"),
        ("a_DAPI_1 a_GFP_1 a_DAPI_2 a_GFP_2 overview", "a_{channel}_{part1}.tif"),
        ("x_ch00 x_ch01", "x_ch{channel}.tif"),
        (
            " ".join(f"B0{n // 2}_w{n % 2 + 1}{guid}" for n, guid in enumerate(GUIDS)),
            "{part1}_w{channel:1}*.tif",
        ),
        ("well_1 well_2 well_3", None),
        ("{_w1 {_w2", None),
        ("alone", None),
    ],
)
def test_the_channels_part_of_the_names_is_guessed(names, pattern):
    files = [Path("/plate", f"{name}.tif") for name in names.split()]
    assert guess_channel_pattern(files) == pattern
