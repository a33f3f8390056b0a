"""The Workflow, Device and Macro recorder docks."""
