"""What every operation gets: the declaration, checks, axes, tiling and progress."""

from .declaration.operation import Layout, Operation, Tile
from .functions import DECLARATIONS, declare
from .image import Image, as_image
from .job import Job
from .progress import SILENT, Progress
from .results import ResultVolume
from .tiling.boxes import Box, as_3d
from .tiling.volumes import ArrayVolume, Frame, Volume

__all__ = [
    "DECLARATIONS",
    "SILENT",
    "ArrayVolume",
    "Box",
    "Frame",
    "Image",
    "Job",
    "Layout",
    "Operation",
    "Progress",
    "ResultVolume",
    "Tile",
    "Volume",
    "as_3d",
    "as_image",
    "declare",
]
