"""One viewer's workflow, and the layers that show it."""

from .session import Session, session_of, unwrapped

__all__ = ["Session", "session_of", "unwrapped"]
