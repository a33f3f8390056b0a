"""Small TIFFs in the forms that acquisition programs write."""

import json
import struct

import numpy as np
import tifffile

_BYTE, _TEXT, _SHORT, _LONG, _FRACTION = 1, 2, 3, 4, 5


def _add_page(content, pixels, shape, tags):
    """Append a uint16 page, and return its offset and that of its link to the next.

    `tags` has (type, count, bytes) by code.
    """

    def number(kind, value):
        return kind, 1, struct.pack("<I", value)

    start, height, width = len(content), *shape
    content += pixels.astype("<u2").tobytes()
    tags = tags | {256: number(_LONG, width), 257: number(_LONG, height), 258: number(_SHORT, 16)}
    tags |= {262: number(_SHORT, 1), 273: number(_LONG, start), 278: number(_LONG, height)}
    tags |= {279: number(_LONG, 2 * height * width)}
    entries = b""
    for code, (kind, count, value) in sorted(tags.items()):
        if len(value) > 4:
            value, _ = (
                struct.pack("<I", len(content)),
                content.extend(value + b"\0" * (len(value) % 2)),
            )
        entries += struct.pack("<HHI4s", code, kind, count, value)
    offset = len(content)
    content += struct.pack("<H", len(tags)) + entries + bytes(4)
    return offset, len(content) - 4


def _text(text):
    return _TEXT, len(text.encode()) + 1, text.encode() + b"\0"


def save_micro_manager(path, planes, pixel=0.5, **summary):
    """`planes` has a plane for each (channel, slice, frame, position)."""
    summary = {"MicroManagerVersion": "2.0.1", "Frames": 1, "z-step_um": -2} | summary
    text = json.dumps(summary).encode().ljust(1000)
    content = bytearray(40) + text + bytes(8 + 20 * len(planes))
    per_cm = (_FRACTION, 1, struct.pack("<II", round(1e4 / (pixel or 1)), 1))
    tags = {270: _text("ImageJ=1.53\nunit=um\n"), 282: per_cm, 283: per_cm}
    tags |= {296: (_SHORT, 1, b"\3\0"), 51123: _text(json.dumps({"PixelSizeUm": pixel}))}
    index, link = struct.pack("<II", 3453623, len(planes)), 4
    for key, plane in planes.items():
        offset, next_link = _add_page(content, plane, plane.shape, tags)
        struct.pack_into("<I", content, link, offset)
        index, link = index + struct.pack("<5I", *key, offset), next_link
    content[:4] = b"II*\0"
    struct.pack_into("<II16xII", content, 8, 54773648, 1040, 2355492, len(text))
    content[1040 : 1040 + len(index)] = index
    path.write_bytes(content)


def save_stk(path, planes, z_step_nm=0, interval_ms=0):
    """With pixels of 0.25 µm."""
    content = bytearray(b"II*\0" + bytes(4)) + struct.pack("<III4s", 1, 4, 3, b"um\0")
    settings = struct.pack("<8I", 3, 1, 4, 8, 5, 8, 6, 16)  # is calibrated; X; Y; the unit
    rows = [(z_step_nm, 1000, *[2460000, 1 + n * interval_ms] * 2) for n in range(len(planes))]
    tags = {33628: (_LONG, 4, settings)}
    tags[33629] = (_FRACTION, len(planes), np.array(rows).astype("<u4").tobytes())
    struct.pack_into("<I", content, 4, _add_page(content, planes, planes.shape[1:], tags)[0])
    path.write_bytes(content)


def save_lsm(path, data):
    """PTZYX data of one channel, with voxels of 2 × 0.5 × 0.25 µm and frames 30 s apart."""
    info = np.zeros((), np.dtype(tifffile.TIFF.CZ_LSMINFO).newbyteorder("<"))
    info["MagicNumber"], info["StructureSize"], info["ScanType"] = 67127628, info.nbytes, 6
    for name, length in zip(["P", "Time", "Z", "Y", "X"], data.shape, strict=True):
        info[f"Dimension{name}"] = length
    info["DimensionChannels"], info["TimeIntervall"] = 1, 30
    info["VoxelSizeZ"], info["VoxelSizeY"], info["VoxelSizeX"] = 2e-6, 5e-7, 2.5e-7
    tag = (34412, _BYTE, info.nbytes, info.tobytes(), True)
    with tifffile.TiffWriter(path) as writer:
        for at, plane in enumerate(data.reshape(-1, *data.shape[-2:])):
            writer.write(plane, metadata=None, extratags=[tag] * (at == 0))
            writer.write(plane[:2, :2], metadata=None, subfiletype=1)


def save_metaseries(path, planes, **changing):
    """With pixels of 1.25 µm. `changing` has a value for each plane, by the property's name."""
    with tifffile.TiffWriter(path) as writer:
        for at, plane in enumerate(planes):
            props = {
                "spatial-calibration-state": ("bool", "on"),
                "_IllumSetting_": ("string", "FITC"),
            }
            props |= {f"spatial-calibration-{letter}": ("float", 1.25) for letter in "xy"}
            props |= {"spatial-calibration-units": ("string", "um")}
            props |= {name: (kind, values[at]) for name, (kind, values) in changing.items()}
            xml = "".join(f'<prop id="{k}" type="{t}" value="{v}"/>' for k, (t, v) in props.items())
            text = f"<MetaData><PlaneInfo>{xml}</PlaneInfo></MetaData>"
            writer.write(plane, description=text, software="MetaSeries", metadata=None)


def save_ome_set(folder, images, described_by=None, first_uuid=0):
    """`images` has, by name, a plane for each file's name. Voxels are 2 × 0.5 × 0.5 µm.

    Each file has the whole XML, unless it is `described_by` one of them or by a companion.
    """
    planes = {file: plane for image in images.values() for file, plane in image.items()}
    uuids = {file: f"urn:uuid:{at:032x}" for at, file in enumerate(planes, first_uuid)}
    height, width = next(iter(planes.values())).shape

    def xml(uuid, body):
        schema = "http://www.openmicroscopy.org/Schemas/OME/2016-06"
        return f'<?xml version="1.0"?><OME xmlns="{schema}" UUID="{uuid}">{body}</OME>'

    body = ""
    for at, (name, image) in enumerate(images.items()):
        body += f'<Image ID="Image:{at}" Name="{name}"><Pixels DimensionOrder="XYZCT" '
        body += f'Type="uint16" SizeT="1" SizeC="1" SizeZ="{len(image)}" SizeY="{height}" '
        body += f'SizeX="{width}" PhysicalSizeZ="2" PhysicalSizeY="0.5" PhysicalSizeX="0.5">'
        for z, file in enumerate(image):
            body += f'<TiffData FirstZ="{z}" PlaneCount="1">'
            body += f'<UUID FileName="{file}">{uuids[file]}</UUID></TiffData>'
        body += "</Pixels></Image>"
    if described_by and described_by not in planes:
        (folder / described_by).write_text(xml("urn:uuid:companion", body))
    for file, plane in planes.items():
        own = (
            body if described_by in (None, file) else f'<BinaryOnly MetadataFile="{described_by}"/>'
        )
        tifffile.imwrite(folder / file, plane, description=xml(uuids[file], own), metadata=None)
