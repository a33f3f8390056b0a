"""The napari plugin: thin views on the live workflow and the engine."""
