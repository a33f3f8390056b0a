"""Small files in the microscope makers' own formats.

Each has voxels of 2 × 0.5 × 0.5 µm, the channels DAPI and GFP, and frames 30 s apart, as far as
its format can say so. The data is uint16, with axes TCZYX.
"""

import io
import struct

import numpy as np
import tifffile

CHANNELS = ("DAPI", "GFP")


def save_czi(path, *scenes, without=()):
    """`without` lists the (t, c, z) that were never taken. The writer has no place for times."""
    from pylibCZIrw import czi

    with czi.create_czi(str(path)) as file:
        for scene, data in enumerate(scenes):
            for at in sorted(set(np.ndindex(data.shape[:3])) - set(without)):
                plane = dict(zip("TCZ", at, strict=True))
                file.write(data[at], (100 * scene - 40, 7), plane, scene=scene)
        names = dict(enumerate(CHANNELS))
        file.write_metadata(channel_names=names, scale_x=5e-7, scale_y=5e-7, scale_z=2e-6)


def save_nd2(path, *positions, frames_taken=None):
    data = np.stack(positions, 1).transpose(0, 1, 3, 4, 5, 2)  # TPZYXC
    times, count, depth, height, width, channels = data.shape
    frames = data.reshape(-1, height, width, channels)[:frames_taken]
    points = {f"i{at}": {"dPosName": f"well {at}", "dPosX": 0.0} for at in range(count)}
    loops = None
    for kind, settings in [
        (4, {"uiCount": depth, "dZStep": 2.0, "dZHigh": 2.0 * (depth - 1)}),
        (2, {"uiCount": count, "Points": points}),
        (1, {"uiCount": times, "dStart": 0.0, "dPeriod": 3e4, "dDuration": 0.0}),
    ]:
        inner = {"ppNextLevelEx": {"i0": loops}} if loops else {}
        loops = {"eType": kind, "uLoopPars": settings} | inner
    attributes = {"uiWidth": width, "uiWidthBytes": 2 * width * channels, "uiHeight": height}
    attributes |= {"uiComp": channels, "uiBpcInMemory": 16, "uiBpcSignificant": 16}
    probe = {"pFluorescentProbe": {"m_ExcitationSpectrum": {"uiCount": 0}}}
    planes = {f"a{at}": {"sDescription": name} | probe for at, name in enumerate(CHANNELS)}
    picture = {"bCalibrated": True, "dCalibration": 0.5, "dAspect": 1.0}
    picture["sPicturePlanes"] = {"uiCount": channels, "sPlaneNew": planes}
    stamps = np.arange(len(frames)) // (count * depth) * 30010.0
    chunks = {
        "ImageAttributesLV!": _variant(
            "SLxImageAttributes", attributes | {"uiSequenceCount": len(frames)}
        ),
        "ImageMetadataLV!": _variant("SLxExperiment", loops),
        "ImageMetadataSeqLV|0!": _variant("SLxPictureMetadata", picture),
        "CustomData|AcqTimesCache!": stamps.tobytes(),
    } | {f"ImageDataSeq|{at}!": bytes(8) + frame.tobytes() for at, frame in enumerate(frames)}

    def chunk(name, body, room):
        return struct.pack(f"<IIQ{room}s", 0x0ABECEDA, room, len(body), name.encode()) + body

    content, table = chunk("ND2 FILE SIGNATURE CHUNK NAME01!", b"Ver3.0".ljust(64, b"\0"), 32), b""
    for name, body in chunks.items():
        table += name.encode() + struct.pack("<QQ", len(content), len(body))
        content += chunk(name, body, 4072)
    table += b"ND2 CHUNK MAP SIGNATURE 0000001!" + struct.pack("<Q", len(content))
    path.write_bytes(content + chunk("ND2 FILEMAP SIGNATURE NAME 0001!", table, 32))


def _variant(name, value):
    """Nikon's binary form of nested settings."""
    kind = {bool: 1, int: 3, float: 6, str: 8, dict: 11}[type(value)]
    head = struct.pack("<BB", kind, len(name) + 1) + f"{name}\0".encode("utf-16-le")
    if isinstance(value, dict):
        items = b"".join(_variant(*item) for item in value.items())
        sizes = struct.pack("<IQ", len(value), len(head) + 12 + len(items))
        return head + sizes + items + bytes(8 * len(value))
    if isinstance(value, str):
        return head + f"{value}\0".encode("utf-16-le")
    return head + struct.pack({1: "<?", 3: "<I", 6: "<d"}[kind], value)


def save_lif(path, *images):
    """All are named "Series". An image with one more axis in front is a mosaic."""
    elements, blocks = "", b""
    for at, data in enumerate(images):
        data = np.ascontiguousarray(data)
        letters, text = "MTCZYX"[-data.ndim :], "<Channels>"
        for c, name in enumerate(CHANNELS):
            text += '<ChannelDescription DataType="0" ChannelTag="0" Resolution="16" Min="0" '
            text += 'NameOfMeasuredQuantity="" Max="1" Unit="" IsLUTInverted="0" BitInc="0" '
            text += f'LUTName="{name}" BytesInc="{c * data.strides[-4]}"/>'
        text += "</Channels><Dimensions>"
        steps = {"X": (1, 5e-7, "m"), "Y": (2, 5e-7, "m"), "Z": (3, -2e-6, "m")}
        steps |= {"T": (4, 30, "s"), "M": (10, 1, "")}
        for letter, count, stride in zip(letters, data.shape, data.strides, strict=True):
            if letter in steps:
                number, step, unit = steps[letter]
                text += f'<DimensionDescription DimID="{number}" NumberOfElements="{count}" '
                text += f'Origin="0" Length="{step * (count - 1)}" Unit="{unit}" BitInc="0" '
                text += f'BytesInc="{stride}"/>'
        elements += f'<Element Name="Series"><Data><Image><ImageDescription>{text}</Dimensions>'
        elements += "</ImageDescription></Image></Data>"
        elements += f'<Memory Size="{data.nbytes}" MemoryBlockID="{at}"/></Element>'
        blocks += struct.pack("<IIBQBI", 112, 16, 42, data.nbytes, 42, 1)
        blocks += str(at).encode("utf-16-le") + data.tobytes()
    xml = '<LMSDataContainerHeader Version="2"><Element Name="project">'
    xml += f"<Children>{elements}</Children></Element></LMSDataContainerHeader>"
    head = struct.pack("<IIBI", 112, 2 * len(xml) + 5, 42, len(xml))
    path.write_bytes(head + xml.encode("utf-16-le") + blocks)


def save_dv(path, data, order="<"):
    """Its channels are 450 and 525 nm."""
    times, channels, depth, height, width = data.shape
    stored = data.transpose(1, 0, 2, 3, 4)
    extended = np.zeros((*stored.shape[:3], 40), f"{order}f4")
    extended[..., 9] = 30 * np.arange(times)[:, None]
    header = bytearray(1024)
    for layout, offset, values in [
        ("4i", 0, (width, height, times * channels * depth, 6)),
        ("3f", 40, (0.5, 0.5, 2)),
        ("ih", 92, (extended.nbytes, -16224)),
        ("2h", 128, (8, 32)),
        ("2h", 180, (times, 0)),
        ("3h", 196, (channels, 450, 525)),
    ]:
        struct.pack_into(order + layout, header, offset, *values)
    path.write_bytes(header + extended.tobytes() + stored.astype(f"{order}u2").tobytes())


def save_ims(path, data):
    import h5py

    def set_text(group, **texts):
        for name, text in texts.items():
            group.attrs[name] = np.frombuffer(str(text).encode(), "S1")

    with h5py.File(path, "w") as file:
        for level, array in enumerate([data, data[..., ::2, ::2]]):
            for t, c in np.ndindex(array.shape[:2]):
                group = file.create_group(
                    f"DataSet/ResolutionLevel {level}/TimePoint {t}/Channel {c}"
                )
                group["Data"] = np.pad(array[t, c], (0, 3))
                set_text(
                    group,
                    **{f"ImageSize{a}": n for a, n in zip("ZYX", array.shape[2:], strict=True)},
                )
        image, times = (file.create_group(f"DataSetInfo/{name}") for name in ("Image", "TimeInfo"))
        set_text(image, Unit="nm")
        for at, step in enumerate((500, 500, 2000)):
            set_text(
                image, **{f"ExtMin{at}": -100, f"ExtMax{at}": step * data.shape[-1 - at] - 100}
            )
        for t in range(len(data)):
            set_text(
                times, **{f"TimePoint{t + 1}": f"2024-05-06 10:{t // 2:02}:{t % 2 * 30:02}.000"}
            )
        for c, name in enumerate(CHANNELS):
            set_text(file.create_group(f"DataSetInfo/Channel {c}"), Name=name)


def save_olympus(path, data):
    """An OIF and its folder, or an OIB, by the ending."""
    times, channels, depth, *_ = data.shape
    sections = {
        "ProfileSaveInfo": {"Name": "a", "Version": 1},
        "Axis 2 Parameters Common": {"AxisCode": "C", "MaxSize": channels},
        "Axis 3 Parameters Common": {
            "AxisCode": "Z",
            "MaxSize": depth,
            "Interval": 2e3,
            "PixUnit": "nm",
        },
        "Axis 4 Parameters Common": {
            "AxisCode": "T",
            "MaxSize": times,
            "Interval": 3e4,
            "PixUnit": "ms",
        },
        "Reference Image Parameter": {"WidthConvertValue": 0.5, "HeightConvertValue": 0.5},
    } | {f"Channel {c + 1} Parameters": {"DyeName": name} for c, name in enumerate(CHANNELS)}
    files = {}
    for t, c, z in np.ndindex(data.shape[:3]):
        tifffile.imwrite(buffer := io.BytesIO(), data[t, c, z])
        files[f"s_C{c + 1:03}Z{z + 1:03}T{t + 1:03}.tif"] = buffer.getvalue()
    if path.suffix == ".oif":
        path.write_bytes(_settings(sections))
        (folder := path.with_suffix(".oif.files")).mkdir()
        for name, content in files.items():
            (folder / name).write_bytes(content)
        return
    files = {"a.oif": _settings(sections)} | {f"Storage00001/{k}": v for k, v in files.items()}
    names = {f"Stream{at:05}": name for at, name in enumerate(files)}
    info = _settings({"OibSaveInfo": names | {"MainFileName": "Stream00000"}})
    path.write_bytes(_compound({"OibInfo.txt": info} | {k: files[v] for k, v in names.items()}))


def _settings(sections):
    text = ""
    for title, values in sections.items():
        text += f"[{title}]\r\n" + "".join(f"{key}={value}\r\n" for key, value in values.items())
    return f"\ufeff{text:2047}".encode("utf-16-le")


def _compound(streams):
    """Microsoft's compound file, with each stream in one sector of 4096 bytes."""
    size, end, free = 4096, 0xFFFFFFFE, 0xFFFFFFFF

    def entry(name, kind, right, child, sector, length):
        layout = "<64sHBBIII36xIQ"
        text = name.encode("utf-16-le")
        return struct.pack(layout, text, len(text) + 2, kind, 1, free, right, child, sector, length)

    directory = entry("Root Entry", 5, free, 1, end, 0)
    for at, name in enumerate(streams, 1):
        directory += entry(name, 2, at + 1 if at < len(streams) else free, free, at + 2, size)
    table = [0xFFFFFFFD, 2, end] + [end] * len(streams)
    header = bytes.fromhex("d0cf11e0a1b11ae1") + bytes(16)
    header += struct.pack("<5H6x10I", 62, 4, 0xFFFE, 12, 6, 2, 1, 1, 0, size, end, 0, end, 0, 0)
    content = header.ljust(512, b"\xff").ljust(size, b"\0")
    content += struct.pack(f"<{len(table)}I", *table).ljust(size, b"\xff")
    content += directory.ljust(2 * size, b"\0")
    return content + b"".join(stream.ljust(size, b"\0") for stream in streams.values())
