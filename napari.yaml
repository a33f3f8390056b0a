# Written by scripts/write-manifest.
name: napari-gpu-tools
display_name: GPU Tools
contributions:
  commands:
  - id: napari-gpu-tools.workflow
    title: Workflow
    python_name: napari_gpu_tools.gui.dock:WorkflowDock
  - id: napari-gpu-tools.device
    title: Device
    python_name: napari_gpu_tools.gui.device:DeviceDock
  - id: napari-gpu-tools.affine_transform_widget
    title: Affine transform
    python_name: napari_gpu_tools.gui.widgets:affine_transform
  - id: napari-gpu-tools.affine_transform
    title: Affine transform (function)
    python_name: napari_gpu_tools.gui.functions:affine_transform
  - id: napari-gpu-tools.closing_widget
    title: Closing
    python_name: napari_gpu_tools.gui.widgets:closing
  - id: napari-gpu-tools.closing
    title: Closing (function)
    python_name: napari_gpu_tools.gui.functions:closing
  - id: napari-gpu-tools.dilate_widget
    title: Dilate
    python_name: napari_gpu_tools.gui.widgets:dilate
  - id: napari-gpu-tools.dilate
    title: Dilate (function)
    python_name: napari_gpu_tools.gui.functions:dilate
  - id: napari-gpu-tools.erode_widget
    title: Erode
    python_name: napari_gpu_tools.gui.widgets:erode
  - id: napari-gpu-tools.erode
    title: Erode (function)
    python_name: napari_gpu_tools.gui.functions:erode
  - id: napari-gpu-tools.erode_labels_widget
    title: Erode labels
    python_name: napari_gpu_tools.gui.widgets:erode_labels
  - id: napari-gpu-tools.erode_labels
    title: Erode labels (function)
    python_name: napari_gpu_tools.gui.functions:erode_labels
  - id: napari-gpu-tools.gaussian_blur_widget
    title: Gaussian blur
    python_name: napari_gpu_tools.gui.widgets:gaussian_blur
  - id: napari-gpu-tools.gaussian_blur
    title: Gaussian blur (function)
    python_name: napari_gpu_tools.gui.functions:gaussian_blur
  - id: napari-gpu-tools.label_widget
    title: Label
    python_name: napari_gpu_tools.gui.widgets:label
  - id: napari-gpu-tools.label
    title: Label (function)
    python_name: napari_gpu_tools.gui.functions:label
  - id: napari-gpu-tools.non_local_means_widget
    title: Non-local means
    python_name: napari_gpu_tools.gui.widgets:non_local_means
  - id: napari-gpu-tools.non_local_means
    title: Non-local means (function)
    python_name: napari_gpu_tools.gui.functions:non_local_means
  - id: napari-gpu-tools.opening_widget
    title: Opening
    python_name: napari_gpu_tools.gui.widgets:opening
  - id: napari-gpu-tools.opening
    title: Opening (function)
    python_name: napari_gpu_tools.gui.functions:opening
  - id: napari-gpu-tools.threshold_widget
    title: Threshold
    python_name: napari_gpu_tools.gui.widgets:threshold
  - id: napari-gpu-tools.threshold
    title: Threshold (function)
    python_name: napari_gpu_tools.gui.functions:threshold
  - id: napari-gpu-tools.threshold_value_widget
    title: Threshold value
    python_name: napari_gpu_tools.gui.widgets:threshold_value
  - id: napari-gpu-tools.threshold_value
    title: Threshold value (function)
    python_name: napari_gpu_tools.gui.functions:threshold_value
  - id: napari-gpu-tools.top_hat_widget
    title: Top-hat
    python_name: napari_gpu_tools.gui.widgets:top_hat
  - id: napari-gpu-tools.top_hat
    title: Top-hat (function)
    python_name: napari_gpu_tools.gui.functions:top_hat
  - id: napari-gpu-tools.sample_nuclei
    title: Nuclei (3D phantom)
    python_name: napari_gpu_tools.gui.samples:nuclei
  - id: napari-gpu-tools.sample_beads
    title: Beads and their PSF (3D)
    python_name: napari_gpu_tools.gui.samples:beads
  - id: napari-gpu-tools.read_tiff
    title: Open a calibrated TIFF
    python_name: napari_gpu_tools.gui.reader:get_reader
  widgets:
  - command: napari-gpu-tools.workflow
    display_name: Workflow
  - command: napari-gpu-tools.device
    display_name: Device
  - command: napari-gpu-tools.affine_transform_widget
    display_name: Affine transform
  - command: napari-gpu-tools.closing_widget
    display_name: Closing
  - command: napari-gpu-tools.dilate_widget
    display_name: Dilate
  - command: napari-gpu-tools.erode_widget
    display_name: Erode
  - command: napari-gpu-tools.erode_labels_widget
    display_name: Erode labels
  - command: napari-gpu-tools.gaussian_blur_widget
    display_name: Gaussian blur
  - command: napari-gpu-tools.label_widget
    display_name: Label
  - command: napari-gpu-tools.non_local_means_widget
    display_name: Non-local means
  - command: napari-gpu-tools.opening_widget
    display_name: Opening
  - command: napari-gpu-tools.threshold_widget
    display_name: Threshold
  - command: napari-gpu-tools.threshold_value_widget
    display_name: Threshold value
  - command: napari-gpu-tools.top_hat_widget
    display_name: Top-hat
  - command: napari-gpu-tools.affine_transform
    display_name: Affine transform (function)
    autogenerate: true
  - command: napari-gpu-tools.closing
    display_name: Closing (function)
    autogenerate: true
  - command: napari-gpu-tools.dilate
    display_name: Dilate (function)
    autogenerate: true
  - command: napari-gpu-tools.erode
    display_name: Erode (function)
    autogenerate: true
  - command: napari-gpu-tools.erode_labels
    display_name: Erode labels (function)
    autogenerate: true
  - command: napari-gpu-tools.gaussian_blur
    display_name: Gaussian blur (function)
    autogenerate: true
  - command: napari-gpu-tools.label
    display_name: Label (function)
    autogenerate: true
  - command: napari-gpu-tools.non_local_means
    display_name: Non-local means (function)
    autogenerate: true
  - command: napari-gpu-tools.opening
    display_name: Opening (function)
    autogenerate: true
  - command: napari-gpu-tools.threshold
    display_name: Threshold (function)
    autogenerate: true
  - command: napari-gpu-tools.threshold_value
    display_name: Threshold value (function)
    autogenerate: true
  - command: napari-gpu-tools.top_hat
    display_name: Top-hat (function)
    autogenerate: true
  submenus:
  - id: napari-gpu-tools/filter
    label: GPU Tools
  - id: napari-gpu-tools/measure
    label: GPU Tools
  - id: napari-gpu-tools/segment
    label: GPU Tools
  - id: napari-gpu-tools/transform
    label: GPU Tools
  menus:
    napari/layers/transform:
    - submenu: napari-gpu-tools/transform
    napari/layers/filter:
    - submenu: napari-gpu-tools/filter
    napari/layers/segment:
    - submenu: napari-gpu-tools/segment
    napari/layers/measure:
    - submenu: napari-gpu-tools/measure
    napari-gpu-tools/transform:
    - command: napari-gpu-tools.affine_transform_widget
    napari-gpu-tools/filter:
    - command: napari-gpu-tools.closing_widget
    - command: napari-gpu-tools.dilate_widget
    - command: napari-gpu-tools.erode_widget
    - command: napari-gpu-tools.gaussian_blur_widget
    - command: napari-gpu-tools.non_local_means_widget
    - command: napari-gpu-tools.opening_widget
    - command: napari-gpu-tools.top_hat_widget
    napari-gpu-tools/segment:
    - command: napari-gpu-tools.erode_labels_widget
    - command: napari-gpu-tools.label_widget
    - command: napari-gpu-tools.threshold_widget
    napari-gpu-tools/measure:
    - command: napari-gpu-tools.threshold_value_widget
  sample_data:
  - command: napari-gpu-tools.sample_nuclei
    key: nuclei
    display_name: Nuclei (3D phantom)
  - command: napari-gpu-tools.sample_beads
    key: beads
    display_name: Beads and their PSF (3D)
  readers:
  - command: napari-gpu-tools.read_tiff
    filename_patterns:
    - '*.tif'
    - '*.tiff'
    - '*.TIF'
    - '*.TIFF'
    - '*.btf'
    - '*.tf8'
    accepts_directories: false
  configurations:
    device:
      title: Device
      properties:
        id:
          type: string
          default: ''
          title: Device
          description: Set by the Device dock. Empty chooses the best GPU.
        memory_limit_mib:
          type: integer
          default: 0
          minimum: 0
          maximum: 16777216
          title: Memory limit in MiB
          description: Set by the Device dock. 0 is automatic.
