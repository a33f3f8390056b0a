site_name: napari-gpu-tools
site_description: GPU image processing for napari and Python
use_directory_urls: false  # so that the built pages also work without a server
theme:
  name: readthedocs
  navigation_depth: 2
hooks:
  - scripts/docs_reference.py
watch:
  - src
validation:
  anchors: warn

nav:
  - Overview: index.md
  - install.md
  - How to:
      - how-to/count-nuclei.md
      - how-to/nuclei-and-cytoplasm.md
      - how-to/segment-nuclei.md
      - how-to/classify-pixels.md
      - how-to/count-foci.md
      - how-to/keep-and-colour.md
      - how-to/track-nuclei.md
      - how-to/flatten-illumination.md
      - how-to/denoise.md
      - how-to/deconvolve.md
      - how-to/process-a-folder.md
  - Guide:
      - napari.md
      - results.md
      - batch.md
      - files.md
      - python.md
      - migration.md
  - Topics:
      - measurements.md
      - time.md
      - deconvolution.md
      - nuclei-model.md
      - nn.md
      - large-data.md
      - performance.md
  - Development:
      - architecture.md
      - adding-an-operation.md
  - Reference:  # made by the hook
      - reference/index.md
      - reference/filter.md
      - reference/segment.md
      - reference/transform.md
      - reference/measure.md
      - reference/learn.md
      - reference/other.md
