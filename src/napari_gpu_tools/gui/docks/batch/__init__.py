"""The Batch tab: a form that runs a workflow on a folder, and a review of what came out."""

from .page import BatchPage

__all__ = ["BatchPage"]
