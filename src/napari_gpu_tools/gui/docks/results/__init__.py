"""The Results dock: a table, its plots and a line profile."""

from .dock import ResultsDock
from .listing import Listing

__all__ = ["Listing", "ResultsDock"]
