name: napari-gpu-tools
display_name: GPU Tools
