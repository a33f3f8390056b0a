# Written by scripts/write-manifest.
name: napari-gpu-tools
display_name: GPU Tools
contributions:
  commands:
  - id: napari-gpu-tools.workflow
    title: Workflow
    python_name: napari_gpu_tools.gui.docks.workflow:WorkflowDock
  - id: napari-gpu-tools.device
    title: Device
    python_name: napari_gpu_tools.gui.docks.device:DeviceDock
  - id: napari-gpu-tools.recorder
    title: Macro recorder
    python_name: napari_gpu_tools.gui.docks.recorder:RecorderDock
  - id: napari-gpu-tools.series
    title: Series
    python_name: napari_gpu_tools.gui.docks.series:SeriesDock
  - id: napari-gpu-tools.results
    title: Results
    python_name: napari_gpu_tools.gui.docks.results:ResultsDock
  - id: napari-gpu-tools.affine_transform_widget
    title: Affine transform
    python_name: napari_gpu_tools.gui.widgets:affine_transform
  - id: napari-gpu-tools.affine_transform
    title: Affine transform (function)
    python_name: napari_gpu_tools.gui.functions:affine_transform
  - id: napari-gpu-tools.choose_iterations_step
    title: Choose iterations
    python_name: napari_gpu_tools.gui.commands:choose_iterations
  - id: napari-gpu-tools.closing_widget
    title: Closing
    python_name: napari_gpu_tools.gui.widgets:closing
  - id: napari-gpu-tools.closing
    title: Closing (function)
    python_name: napari_gpu_tools.gui.functions:closing
  - id: napari-gpu-tools.colocalize_step
    title: Colocalize
    python_name: napari_gpu_tools.gui.commands:colocalize
  - id: napari-gpu-tools.measurement_map_step
    title: Colour by measurement
    python_name: napari_gpu_tools.gui.commands:measurement_map
  - id: napari-gpu-tools.combine_widget
    title: Combine
    python_name: napari_gpu_tools.gui.widgets:combine
  - id: napari-gpu-tools.combine
    title: Combine (function)
    python_name: napari_gpu_tools.gui.functions:combine
  - id: napari-gpu-tools.convolve_widget
    title: Convolve
    python_name: napari_gpu_tools.gui.widgets:convolve
  - id: napari-gpu-tools.convolve
    title: Convolve (function)
    python_name: napari_gpu_tools.gui.functions:convolve
  - id: napari-gpu-tools.correct_bleaching_step
    title: Correct bleaching
    python_name: napari_gpu_tools.gui.commands:correct_bleaching
  - id: napari-gpu-tools.correct_drift_step
    title: Correct drift
    python_name: napari_gpu_tools.gui.commands:correct_drift
  - id: napari-gpu-tools.relate_step
    title: Count within objects
    python_name: napari_gpu_tools.gui.commands:relate
  - id: napari-gpu-tools.crop_step
    title: Crop
    python_name: napari_gpu_tools.gui.commands:crop
  - id: napari-gpu-tools.deskew_widget
    title: Deskew
    python_name: napari_gpu_tools.gui.widgets:deskew
  - id: napari-gpu-tools.deskew
    title: Deskew (function)
    python_name: napari_gpu_tools.gui.functions:deskew
  - id: napari-gpu-tools.difference_of_gaussians_step
    title: Difference of Gaussians
    python_name: napari_gpu_tools.gui.commands:difference_of_gaussians
  - id: napari-gpu-tools.dilate_widget
    title: Dilate
    python_name: napari_gpu_tools.gui.widgets:dilate
  - id: napari-gpu-tools.dilate
    title: Dilate (function)
    python_name: napari_gpu_tools.gui.functions:dilate
  - id: napari-gpu-tools.distance_transform_widget
    title: Distance transform
    python_name: napari_gpu_tools.gui.widgets:distance_transform
  - id: napari-gpu-tools.distance_transform
    title: Distance transform (function)
    python_name: napari_gpu_tools.gui.functions:distance_transform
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
  - id: napari-gpu-tools.expand_labels_widget
    title: Expand labels
    python_name: napari_gpu_tools.gui.widgets:expand_labels
  - id: napari-gpu-tools.expand_labels
    title: Expand labels (function)
    python_name: napari_gpu_tools.gui.functions:expand_labels
  - id: napari-gpu-tools.fill_holes_widget
    title: Fill holes
    python_name: napari_gpu_tools.gui.widgets:fill_holes
  - id: napari-gpu-tools.fill_holes
    title: Fill holes (function)
    python_name: napari_gpu_tools.gui.functions:fill_holes
  - id: napari-gpu-tools.filter_labels_widget
    title: Filter labels
    python_name: napari_gpu_tools.gui.widgets:filter_labels
  - id: napari-gpu-tools.filter_labels
    title: Filter labels (function)
    python_name: napari_gpu_tools.gui.functions:filter_labels
  - id: napari-gpu-tools.find_spots_step
    title: Find spots
    python_name: napari_gpu_tools.gui.commands:find_spots
  - id: napari-gpu-tools.flat_field_step
    title: Flat-field correction
    python_name: napari_gpu_tools.gui.commands:flat_field
  - id: napari-gpu-tools.gaussian_blur_widget
    title: Gaussian blur
    python_name: napari_gpu_tools.gui.widgets:gaussian_blur
  - id: napari-gpu-tools.gaussian_blur
    title: Gaussian blur (function)
    python_name: napari_gpu_tools.gui.functions:gaussian_blur
  - id: napari-gpu-tools.gradient_magnitude_step
    title: Gradient magnitude
    python_name: napari_gpu_tools.gui.commands:gradient_magnitude
  - id: napari-gpu-tools.integral_image_widget
    title: Integral image
    python_name: napari_gpu_tools.gui.widgets:integral_image
  - id: napari-gpu-tools.integral_image
    title: Integral image (function)
    python_name: napari_gpu_tools.gui.functions:integral_image
  - id: napari-gpu-tools.invert_step
    title: Invert
    python_name: napari_gpu_tools.gui.commands:invert
  - id: napari-gpu-tools.join_step
    title: Join tables
    python_name: napari_gpu_tools.gui.commands:join
  - id: napari-gpu-tools.filter_by_step
    title: Keep by measurement
    python_name: napari_gpu_tools.gui.commands:filter_by
  - id: napari-gpu-tools.label_widget
    title: Label
    python_name: napari_gpu_tools.gui.widgets:label
  - id: napari-gpu-tools.label
    title: Label (function)
    python_name: napari_gpu_tools.gui.functions:label
  - id: napari-gpu-tools.gaussian_laplace_step
    title: Laplacian of Gaussian
    python_name: napari_gpu_tools.gui.commands:gaussian_laplace
  - id: napari-gpu-tools.denoise_step
    title: Learned denoising
    python_name: napari_gpu_tools.gui.commands:denoise
  - id: napari-gpu-tools.local_threshold_widget
    title: Local threshold
    python_name: napari_gpu_tools.gui.widgets:local_threshold
  - id: napari-gpu-tools.local_threshold
    title: Local threshold (function)
    python_name: napari_gpu_tools.gui.functions:local_threshold
  - id: napari-gpu-tools.mean_filter_widget
    title: Mean filter
    python_name: napari_gpu_tools.gui.widgets:mean_filter
  - id: napari-gpu-tools.mean_filter
    title: Mean filter (function)
    python_name: napari_gpu_tools.gui.functions:mean_filter
  - id: napari-gpu-tools.measure_beads_step
    title: Measure beads
    python_name: napari_gpu_tools.gui.commands:measure_beads
  - id: napari-gpu-tools.measure_widget
    title: Measure objects
    python_name: napari_gpu_tools.gui.widgets:measure
  - id: napari-gpu-tools.measure
    title: Measure objects (function)
    python_name: napari_gpu_tools.gui.functions:measure
  - id: napari-gpu-tools.median_filter_widget
    title: Median filter
    python_name: napari_gpu_tools.gui.widgets:median_filter
  - id: napari-gpu-tools.median_filter
    title: Median filter (function)
    python_name: napari_gpu_tools.gui.functions:median_filter
  - id: napari-gpu-tools.non_local_means_widget
    title: Non-local means
    python_name: napari_gpu_tools.gui.widgets:non_local_means
  - id: napari-gpu-tools.non_local_means
    title: Non-local means (function)
    python_name: napari_gpu_tools.gui.functions:non_local_means
  - id: napari-gpu-tools.normalize_step
    title: Normalize
    python_name: napari_gpu_tools.gui.commands:normalize
  - id: napari-gpu-tools.opening_widget
    title: Opening
    python_name: napari_gpu_tools.gui.widgets:opening
  - id: napari-gpu-tools.opening
    title: Opening (function)
    python_name: napari_gpu_tools.gui.functions:opening
  - id: napari-gpu-tools.outlines_step
    title: Outlines
    python_name: napari_gpu_tools.gui.commands:outlines
  - id: napari-gpu-tools.classify_step
    title: Pixel classifier
    python_name: napari_gpu_tools.gui.commands:classify
  - id: napari-gpu-tools.prepare_psf_widget
    title: Prepare measured PSF
    python_name: napari_gpu_tools.gui.widgets:prepare_psf
  - id: napari-gpu-tools.prepare_psf
    title: Prepare measured PSF (function)
    python_name: napari_gpu_tools.gui.functions:prepare_psf
  - id: napari-gpu-tools.project_widget
    title: Project
    python_name: napari_gpu_tools.gui.widgets:project
  - id: napari-gpu-tools.project
    title: Project (function)
    python_name: napari_gpu_tools.gui.functions:project
  - id: napari-gpu-tools.register_step
    title: Register to a reference
    python_name: napari_gpu_tools.gui.commands:register
  - id: napari-gpu-tools.rescale_widget
    title: Rescale
    python_name: napari_gpu_tools.gui.widgets:rescale
  - id: napari-gpu-tools.rescale
    title: Rescale (function)
    python_name: napari_gpu_tools.gui.functions:rescale
  - id: napari-gpu-tools.richardson_lucy_widget
    title: Richardson-Lucy deconvolution
    python_name: napari_gpu_tools.gui.widgets:richardson_lucy
  - id: napari-gpu-tools.richardson_lucy
    title: Richardson-Lucy deconvolution (function)
    python_name: napari_gpu_tools.gui.functions:richardson_lucy
  - id: napari-gpu-tools.ridge_filter_step
    title: Ridge filter
    python_name: napari_gpu_tools.gui.commands:ridge_filter
  - id: napari-gpu-tools.ring_step
    title: Ring around labels
    python_name: napari_gpu_tools.gui.commands:ring
  - id: napari-gpu-tools.rotate_widget
    title: Rotate
    python_name: napari_gpu_tools.gui.widgets:rotate
  - id: napari-gpu-tools.rotate
    title: Rotate (function)
    python_name: napari_gpu_tools.gui.functions:rotate
  - id: napari-gpu-tools.watershed_step
    title: Seeded watershed
    python_name: napari_gpu_tools.gui.commands:watershed
  - id: napari-gpu-tools.segment_nuclei_step
    title: Segment nuclei
    python_name: napari_gpu_tools.gui.commands:segment_nuclei
  - id: napari-gpu-tools.select_step
    title: Select
    python_name: napari_gpu_tools.gui.commands:select
  - id: napari-gpu-tools.split_touching_widget
    title: Split touching objects
    python_name: napari_gpu_tools.gui.widgets:split_touching
  - id: napari-gpu-tools.split_touching
    title: Split touching objects (function)
    python_name: napari_gpu_tools.gui.functions:split_touching
  - id: napari-gpu-tools.stack_channels_step
    title: Stack channels
    python_name: napari_gpu_tools.gui.commands:stack_channels
  - id: napari-gpu-tools.subtract_background_step
    title: Subtract background
    python_name: napari_gpu_tools.gui.commands:subtract_background
  - id: napari-gpu-tools.summarize_step
    title: Summarize table
    python_name: napari_gpu_tools.gui.commands:summarize
  - id: napari-gpu-tools.theoretical_psf_widget
    title: Theoretical PSF
    python_name: napari_gpu_tools.gui.widgets:theoretical_psf
  - id: napari-gpu-tools.theoretical_psf
    title: Theoretical PSF (function)
    python_name: napari_gpu_tools.gui.functions:theoretical_psf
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
  - id: napari-gpu-tools.track_step
    title: Track objects
    python_name: napari_gpu_tools.gui.commands:track
  - id: napari-gpu-tools.variance_filter_step
    title: Variance filter
    python_name: napari_gpu_tools.gui.commands:variance_filter
  - id: napari-gpu-tools.sample_nuclei
    title: Nuclei (3D phantom)
    python_name: napari_gpu_tools.gui.samples:nuclei
  - id: napari-gpu-tools.sample_beads
    title: Beads and their PSF (3D)
    python_name: napari_gpu_tools.gui.samples:beads
  - id: napari-gpu-tools.read_tiff
    title: Open a calibrated image
    python_name: napari_gpu_tools.gui.reader:get_reader
  - id: napari-gpu-tools.write_tiff
    title: Save as OME-TIFF
    python_name: napari_gpu_tools.gui.writer:write_tiff
  - id: napari-gpu-tools.write_zarr
    title: Save as OME-Zarr
    python_name: napari_gpu_tools.gui.writer:write_zarr
  - id: napari-gpu-tools.write_folder
    title: Save as Folder of OME-TIFFs
    python_name: napari_gpu_tools.gui.writer:write_folder
  widgets:
  - command: napari-gpu-tools.workflow
    display_name: Workflow
    tabify: true
  - command: napari-gpu-tools.device
    display_name: Device
    tabify: true
  - command: napari-gpu-tools.recorder
    display_name: Macro recorder
    tabify: true
  - command: napari-gpu-tools.series
    display_name: Series
  - command: napari-gpu-tools.results
    display_name: Results
  - command: napari-gpu-tools.affine_transform_widget
    display_name: Affine transform
    tabify: true
  - command: napari-gpu-tools.closing_widget
    display_name: Closing
    tabify: true
  - command: napari-gpu-tools.combine_widget
    display_name: Combine
    tabify: true
  - command: napari-gpu-tools.convolve_widget
    display_name: Convolve
    tabify: true
  - command: napari-gpu-tools.deskew_widget
    display_name: Deskew
    tabify: true
  - command: napari-gpu-tools.dilate_widget
    display_name: Dilate
    tabify: true
  - command: napari-gpu-tools.distance_transform_widget
    display_name: Distance transform
    tabify: true
  - command: napari-gpu-tools.erode_widget
    display_name: Erode
    tabify: true
  - command: napari-gpu-tools.erode_labels_widget
    display_name: Erode labels
    tabify: true
  - command: napari-gpu-tools.expand_labels_widget
    display_name: Expand labels
    tabify: true
  - command: napari-gpu-tools.fill_holes_widget
    display_name: Fill holes
    tabify: true
  - command: napari-gpu-tools.filter_labels_widget
    display_name: Filter labels
    tabify: true
  - command: napari-gpu-tools.gaussian_blur_widget
    display_name: Gaussian blur
    tabify: true
  - command: napari-gpu-tools.integral_image_widget
    display_name: Integral image
    tabify: true
  - command: napari-gpu-tools.label_widget
    display_name: Label
    tabify: true
  - command: napari-gpu-tools.local_threshold_widget
    display_name: Local threshold
    tabify: true
  - command: napari-gpu-tools.mean_filter_widget
    display_name: Mean filter
    tabify: true
  - command: napari-gpu-tools.measure_widget
    display_name: Measure objects
    tabify: true
  - command: napari-gpu-tools.median_filter_widget
    display_name: Median filter
    tabify: true
  - command: napari-gpu-tools.non_local_means_widget
    display_name: Non-local means
    tabify: true
  - command: napari-gpu-tools.opening_widget
    display_name: Opening
    tabify: true
  - command: napari-gpu-tools.prepare_psf_widget
    display_name: Prepare measured PSF
    tabify: true
  - command: napari-gpu-tools.project_widget
    display_name: Project
    tabify: true
  - command: napari-gpu-tools.rescale_widget
    display_name: Rescale
    tabify: true
  - command: napari-gpu-tools.richardson_lucy_widget
    display_name: Richardson-Lucy deconvolution
    tabify: true
  - command: napari-gpu-tools.rotate_widget
    display_name: Rotate
    tabify: true
  - command: napari-gpu-tools.split_touching_widget
    display_name: Split touching objects
    tabify: true
  - command: napari-gpu-tools.theoretical_psf_widget
    display_name: Theoretical PSF
    tabify: true
  - command: napari-gpu-tools.threshold_widget
    display_name: Threshold
    tabify: true
  - command: napari-gpu-tools.threshold_value_widget
    display_name: Threshold value
    tabify: true
  - command: napari-gpu-tools.top_hat_widget
    display_name: Top-hat
    tabify: true
  - command: napari-gpu-tools.affine_transform
    display_name: Affine transform (function)
    autogenerate: true
    tabify: true
  - command: napari-gpu-tools.closing
    display_name: Closing (function)
    autogenerate: true
    tabify: true
  - command: napari-gpu-tools.combine
    display_name: Combine (function)
    autogenerate: true
    tabify: true
  - command: napari-gpu-tools.convolve
    display_name: Convolve (function)
    autogenerate: true
    tabify: true
  - command: napari-gpu-tools.deskew
    display_name: Deskew (function)
    autogenerate: true
    tabify: true
  - command: napari-gpu-tools.dilate
    display_name: Dilate (function)
    autogenerate: true
    tabify: true
  - command: napari-gpu-tools.distance_transform
    display_name: Distance transform (function)
    autogenerate: true
    tabify: true
  - command: napari-gpu-tools.erode
    display_name: Erode (function)
    autogenerate: true
    tabify: true
  - command: napari-gpu-tools.erode_labels
    display_name: Erode labels (function)
    autogenerate: true
    tabify: true
  - command: napari-gpu-tools.expand_labels
    display_name: Expand labels (function)
    autogenerate: true
    tabify: true
  - command: napari-gpu-tools.fill_holes
    display_name: Fill holes (function)
    autogenerate: true
    tabify: true
  - command: napari-gpu-tools.filter_labels
    display_name: Filter labels (function)
    autogenerate: true
    tabify: true
  - command: napari-gpu-tools.gaussian_blur
    display_name: Gaussian blur (function)
    autogenerate: true
    tabify: true
  - command: napari-gpu-tools.integral_image
    display_name: Integral image (function)
    autogenerate: true
    tabify: true
  - command: napari-gpu-tools.label
    display_name: Label (function)
    autogenerate: true
    tabify: true
  - command: napari-gpu-tools.local_threshold
    display_name: Local threshold (function)
    autogenerate: true
    tabify: true
  - command: napari-gpu-tools.mean_filter
    display_name: Mean filter (function)
    autogenerate: true
    tabify: true
  - command: napari-gpu-tools.measure
    display_name: Measure objects (function)
    autogenerate: true
    tabify: true
  - command: napari-gpu-tools.median_filter
    display_name: Median filter (function)
    autogenerate: true
    tabify: true
  - command: napari-gpu-tools.non_local_means
    display_name: Non-local means (function)
    autogenerate: true
    tabify: true
  - command: napari-gpu-tools.opening
    display_name: Opening (function)
    autogenerate: true
    tabify: true
  - command: napari-gpu-tools.prepare_psf
    display_name: Prepare measured PSF (function)
    autogenerate: true
    tabify: true
  - command: napari-gpu-tools.project
    display_name: Project (function)
    autogenerate: true
    tabify: true
  - command: napari-gpu-tools.rescale
    display_name: Rescale (function)
    autogenerate: true
    tabify: true
  - command: napari-gpu-tools.richardson_lucy
    display_name: Richardson-Lucy deconvolution (function)
    autogenerate: true
    tabify: true
  - command: napari-gpu-tools.rotate
    display_name: Rotate (function)
    autogenerate: true
    tabify: true
  - command: napari-gpu-tools.split_touching
    display_name: Split touching objects (function)
    autogenerate: true
    tabify: true
  - command: napari-gpu-tools.theoretical_psf
    display_name: Theoretical PSF (function)
    autogenerate: true
    tabify: true
  - command: napari-gpu-tools.threshold
    display_name: Threshold (function)
    autogenerate: true
    tabify: true
  - command: napari-gpu-tools.threshold_value
    display_name: Threshold value (function)
    autogenerate: true
    tabify: true
  - command: napari-gpu-tools.top_hat
    display_name: Top-hat (function)
    autogenerate: true
    tabify: true
  submenus:
  - id: napari-gpu-tools/classify
    label: GPU Tools
  - id: napari-gpu-tools/filter
    label: GPU Tools
  - id: napari-gpu-tools/measure
    label: GPU Tools
  - id: napari-gpu-tools/project
    label: GPU Tools
  - id: napari-gpu-tools/register
    label: GPU Tools
  - id: napari-gpu-tools/segment
    label: GPU Tools
  - id: napari-gpu-tools/track
    label: GPU Tools
  - id: napari-gpu-tools/transform
    label: GPU Tools
  menus:
    napari/layers/transform:
    - submenu: napari-gpu-tools/transform
    napari/layers/measure:
    - submenu: napari-gpu-tools/measure
    napari/layers/filter:
    - submenu: napari-gpu-tools/filter
    napari/layers/register:
    - submenu: napari-gpu-tools/register
    napari/layers/segment:
    - submenu: napari-gpu-tools/segment
    napari/layers/classify:
    - submenu: napari-gpu-tools/classify
    napari/layers/project:
    - submenu: napari-gpu-tools/project
    napari/layers/track:
    - submenu: napari-gpu-tools/track
    napari-gpu-tools/transform:
    - command: napari-gpu-tools.affine_transform_widget
    - command: napari-gpu-tools.correct_drift_step
    - command: napari-gpu-tools.crop_step
    - command: napari-gpu-tools.deskew_widget
    - command: napari-gpu-tools.project_widget
    - command: napari-gpu-tools.register_step
    - command: napari-gpu-tools.rescale_widget
    - command: napari-gpu-tools.rotate_widget
    - command: napari-gpu-tools.select_step
    - command: napari-gpu-tools.stack_channels_step
    napari-gpu-tools/measure:
    - command: napari-gpu-tools.choose_iterations_step
    - command: napari-gpu-tools.colocalize_step
    - command: napari-gpu-tools.measurement_map_step
    - command: napari-gpu-tools.relate_step
    - command: napari-gpu-tools.distance_transform_widget
    - command: napari-gpu-tools.find_spots_step
    - command: napari-gpu-tools.join_step
    - command: napari-gpu-tools.measure_beads_step
    - command: napari-gpu-tools.measure_widget
    - command: napari-gpu-tools.summarize_step
    - command: napari-gpu-tools.threshold_value_widget
    - command: napari-gpu-tools.track_step
    napari-gpu-tools/filter:
    - command: napari-gpu-tools.closing_widget
    - command: napari-gpu-tools.combine_widget
    - command: napari-gpu-tools.convolve_widget
    - command: napari-gpu-tools.correct_bleaching_step
    - command: napari-gpu-tools.difference_of_gaussians_step
    - command: napari-gpu-tools.dilate_widget
    - command: napari-gpu-tools.erode_widget
    - command: napari-gpu-tools.flat_field_step
    - command: napari-gpu-tools.gaussian_blur_widget
    - command: napari-gpu-tools.gradient_magnitude_step
    - command: napari-gpu-tools.integral_image_widget
    - command: napari-gpu-tools.invert_step
    - command: napari-gpu-tools.gaussian_laplace_step
    - command: napari-gpu-tools.denoise_step
    - command: napari-gpu-tools.mean_filter_widget
    - command: napari-gpu-tools.median_filter_widget
    - command: napari-gpu-tools.non_local_means_widget
    - command: napari-gpu-tools.normalize_step
    - command: napari-gpu-tools.opening_widget
    - command: napari-gpu-tools.prepare_psf_widget
    - command: napari-gpu-tools.richardson_lucy_widget
    - command: napari-gpu-tools.ridge_filter_step
    - command: napari-gpu-tools.subtract_background_step
    - command: napari-gpu-tools.theoretical_psf_widget
    - command: napari-gpu-tools.top_hat_widget
    - command: napari-gpu-tools.variance_filter_step
    napari-gpu-tools/register:
    - command: napari-gpu-tools.correct_drift_step
    - command: napari-gpu-tools.register_step
    napari-gpu-tools/segment:
    - command: napari-gpu-tools.erode_labels_widget
    - command: napari-gpu-tools.expand_labels_widget
    - command: napari-gpu-tools.fill_holes_widget
    - command: napari-gpu-tools.filter_labels_widget
    - command: napari-gpu-tools.filter_by_step
    - command: napari-gpu-tools.label_widget
    - command: napari-gpu-tools.local_threshold_widget
    - command: napari-gpu-tools.outlines_step
    - command: napari-gpu-tools.classify_step
    - command: napari-gpu-tools.ring_step
    - command: napari-gpu-tools.watershed_step
    - command: napari-gpu-tools.segment_nuclei_step
    - command: napari-gpu-tools.split_touching_widget
    - command: napari-gpu-tools.threshold_widget
    napari-gpu-tools/classify:
    - command: napari-gpu-tools.classify_step
    napari-gpu-tools/project:
    - command: napari-gpu-tools.project_widget
    napari-gpu-tools/track:
    - command: napari-gpu-tools.track_step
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
    - '*.btf'
    - '*.tf8'
    - '*.lsm'
    - '*.stk'
    - '*.svs'
    - '*.zarr'
    - '*.jpg'
    - '*.jpeg'
    - '*.czi'
    - '*.nd2'
    - '*.lif'
    - '*.dv'
    - '*.r3d'
    - '*.mrc'
    - '*.mrcs'
    - '*.map'
    - '*.rec'
    - '*.oib'
    - '*.oif'
    - '*.ims'
    - '*.ome'
    accepts_directories: true
  writers:
  - command: napari-gpu-tools.write_tiff
    layer_types:
    - image*
    - labels*
    filename_extensions:
    - .ome.tif
    - .ome.tiff
    - .tif
    - .tiff
    - .btf
    - .tf8
    display_name: OME-TIFF
  - command: napari-gpu-tools.write_zarr
    layer_types:
    - image*
    - labels*
    filename_extensions:
    - .ome.zarr
    - .zarr
    display_name: OME-Zarr
  - command: napari-gpu-tools.write_folder
    layer_types:
    - image*
    - labels*
    filename_extensions: []
    display_name: Folder of OME-TIFFs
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
    opening:
      title: Opening files
      properties:
        split_channels:
          type: boolean
          default: false
          title: Split the channels of TIFF and Zarr files
          description: Open each channel as a coloured layer, as other formats always
            are.
