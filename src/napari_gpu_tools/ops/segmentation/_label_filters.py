"""The host's side of label_filters.cl."""

from typing import Any

import numpy as np

from ...engine import Program, bits_of, kernels

BOOL = np.dtype(bool)


def filter_program(dtype: np.dtype[Any]) -> Program:
    return kernels("segmentation/label_filters", T=bits_of(dtype), LANES=16 // dtype.itemsize)
