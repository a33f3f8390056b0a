"""What every format's reader provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

from ..stored import Stored


class Reader(ABC):
    """An open file. Whatever must be closed after it goes on the `stack`."""

    def __init__(self, path: Path, stack: ExitStack) -> None:
        self.path = path

    def names(self) -> Sequence[str | None]:
        """A name for each image, or None where the file gives none."""
        return [None]

    @abstractmethod
    def read(self, index: int) -> Stored:
        """One image. Its data is an array, or `Pixels` that are read once it is known how."""

    def read_positions(self) -> Stored | None:
        """All images along one axis, for files that `read` has always given in that form."""
        return None

    def files(self) -> Sequence[Path]:
        """The files that hold the images."""
        return [self.path]


Opener = Callable[[Path, ExitStack], Reader]
