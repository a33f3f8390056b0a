"""What every operation gets: the declaration, checks, axes, tiling and progress."""

from .composite import Composite, Part
from .declaration.layout import Kind, Layout
from .declaration.operation import Findings, Operation, Rows, Tile
from .functions import DECLARATIONS, declare
from .image import Image
from .interop.arrays import as_image
from .job import Job
from .progress import SILENT, Progress
from .rearrangement import Pick, Rearrangement
from .results import ResultVolume
from .series import Series
from .table_operation import TableOperation
from .tiling.boxes import Box, as_3d
from .tiling.runs import Run
from .tiling.volumes import ArrayVolume, Volume

__all__ = [
    "DECLARATIONS",
    "SILENT",
    "ArrayVolume",
    "Box",
    "Composite",
    "Findings",
    "Image",
    "Job",
    "Kind",
    "Layout",
    "Operation",
    "Part",
    "Pick",
    "Progress",
    "Rearrangement",
    "ResultVolume",
    "Rows",
    "Run",
    "Series",
    "TableOperation",
    "Tile",
    "Volume",
    "as_3d",
    "as_image",
    "declare",
]
