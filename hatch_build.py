"""Put the top-level napari.yaml inside the package, where npe2 looks for it."""

import shutil
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PACKAGED_MANIFEST = "napari_gpu_tools/napari.yaml"


class ManifestHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        manifest = Path(self.root, "napari.yaml")
        if version == "editable":
            # A forced file would make a second package folder that hides src/.
            shutil.copyfile(manifest, Path(self.root, "src", PACKAGED_MANIFEST))
        else:
            build_data["force_include"][str(manifest)] = PACKAGED_MANIFEST
