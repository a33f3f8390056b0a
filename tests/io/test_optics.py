"""The optics that files state."""

import numpy as np
import pytest
import tifffile

import napari_gpu_tools as gt
from support import real_image

CONFOCAL = {"kind": "confocal"}


def ome_tiff(path, objective, *channels):
    listed = [f'<Channel ID="Channel:{at}" {text}/>' for at, text in enumerate(channels)]
    xml = f"""<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06">
        <Instrument ID="Instrument:0">
        <Objective ID="Objective:0" LensNA="0.3"/><Objective ID="Objective:1" {objective}/>
        </Instrument><Image ID="Image:0"><ObjectiveSettings ID="Objective:1"/>
        <Pixels ID="Pixels:0" DimensionOrder="XYCZT" Type="uint8" SizeX="6" SizeY="5" SizeZ="1"
        SizeT="1" SizeC="{len(channels)}">{"".join(listed)}<TiffData/></Pixels></Image></OME>"""
    data = np.zeros((len(channels), 5, 6), np.uint8)
    tifffile.imwrite(path, data, description=xml, metadata=None, photometric="minisblack")
    return path


def test_each_channel_has_its_own_and_the_objective_in_use(tmp_path):
    path = ome_tiff(
        tmp_path / "a.tif",
        'LensNA="1.4" Immersion="Oil"',
        'Name="DAPI" EmissionWavelength="460" ExcitationWavelength="405"',
        'Name="GFP" EmissionWavelength="0.52" EmissionWavelengthUnit="um" '
        'ExcitationWavelength="488" AcquisitionMode="LaserScanningConfocalMicroscopy"',
    )
    lens = {"na": 1.4, "refractive_index": 1.515}
    assert gt.read_optics(path) == lens | {"wavelength": 0.46}
    green = gt.read_optics(path, channel="GFP")
    assert green == lens | CONFOCAL | {"wavelength": 0.52, "excitation": 0.488}
    assert gt.theoretical_psf(spacing=(0.1, 0.1), **green).sum() == pytest.approx(1)
    for channel in ("RFP", 2):
        with pytest.raises(ValueError, match=r"has no channel .* \['DAPI', 'GFP'\]"):
            gt.read_optics(path, channel=channel)


def test_stand_ins_and_junk_are_left_out(tmp_path):
    path = ome_tiff(tmp_path / "a.tif", 'LensNA="-1"', 'EmissionWavelength="n/a"')
    assert (gt.read_optics(path), gt.read(path).shape[-2:]) == ({}, (5, 6))
    path = ome_tiff(tmp_path / "b.tif", 'LensNA="1.2" Immersion="Air"', 'EmissionWavelength="0"')
    assert gt.read_optics(path) == {"na": 1.2}


@pytest.mark.parametrize(
    ("name", "wavelength", "na", "index", "more"),
    [
        ("3T-4C-3Z-2pos.czi", 0.465, 0.35, 1.000293, {}),
        ("cluster.nd2", 0.7, 0.95, 1, CONFOCAL | {"excitation": 0.561}),
        ("LeicaLASX_wavelength-sweep_example.lif", None, 1.3, 1.46, CONFOCAL | {"pinhole": 0.91}),
        ("38_Hoechst_Golgi_Mito_Lyso_CellMask_mixture.lsm", 0.6928, 1.4, 1.515, CONFOCAL),
        ("toxo.dv", 0.632, 1.35, None, {}),
        ("Projection-Mix_E07_s1_w1E94C24BD-45E4-450A-9919-257C714278F7.tif", 0.536, 0.75, 1, {}),
    ],
)
def test_real_files(name, wavelength, na, index, more):
    path = real_image(f"formats/{name}")
    if refusal := gt.io.formats.missing_extra(path):
        pytest.skip(refusal)
    expected = {"wavelength": wavelength, "na": na, "refractive_index": index} | more
    assert gt.read_optics(path, channel=-1) == {k: v for k, v in expected.items() if v}
