from pathlib import Path

import napari_gpu_tools as gt

HERE = Path(__file__).parent
KERNEL = gt.read(HERE / "macro-kernel.fixed.tif")


def process(image):
    image = gt.as_image(image, axes="TYX", spacing=0.5, unit="µm")
    labels = gt.label(gt.threshold(gt.convolve(image, KERNEL), value=50))
    table = gt.measure(labels, spacing=image.spacing)
    return {"labels": labels, "table": table, "level": gt.threshold_value(image)}
