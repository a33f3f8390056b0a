"""One viewer's workflow, and the layers that show it."""

import weakref
from typing import Any

from .features import LayerFeatures
from .regions import Regions
from .session import Session, unwrapped
from .tables import Tables

__all__ = ["Session", "regions_of", "session_of", "unwrapped"]

_sessions: "weakref.WeakKeyDictionary[Any, tuple[Session, LayerFeatures, Tables]]" = (
    weakref.WeakKeyDictionary()
)


def session_of(viewer: Any) -> Session:
    """The viewer's session, which all its widgets share."""
    viewer = unwrapped(viewer)
    if viewer not in _sessions:
        session = Session(viewer)
        _sessions[viewer] = (session, LayerFeatures(session), Tables(viewer, session))
    return _sessions[viewer][0]


_regions: "weakref.WeakKeyDictionary[Any, Regions]" = weakref.WeakKeyDictionary()


def regions_of(viewer: Any) -> Regions:
    """What keeps crops and regions following their shapes, though the dock is closed."""
    viewer = unwrapped(viewer)
    if viewer not in _regions:
        _regions[viewer] = Regions(session_of(viewer))
    return _regions[viewer]
