"""The closed form behind the axes of 3D objects, against LAPACK."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from napari_gpu_tools.ops.measure._eigenvalues import extreme_eigenvalues

ROUNDING = np.finfo(float).eps
GAPS = np.append(0, 10.0 ** -np.arange(1, 18))
SPECTRA = {
    "sphere": lambda gap: (1 - gap, 1, 1 + gap / 3),
    "nearly a sphere, flattened": lambda gap: (1 - gap, 1, 1),
    "nearly a sphere, stretched": lambda gap: (1, 1, 1 + gap),
    "evenly spaced": lambda gap: (1, 2 + gap, 3),
    "oblate": lambda gap: (0.3, 1 - gap, 1),
    "prolate": lambda gap: (0.3, 0.3 + gap, 1),
    "disc": lambda gap: (gap, 1, 1),
    "plane": lambda gap: (0, 1 - gap, 1),
    "ribbon": lambda gap: (0, gap, 1),
    "line": lambda gap: (gap, gap, 1),
}


def extremes(matrices):
    return np.column_stack(extreme_eigenvalues(matrices[:, *np.triu_indices(3)].T))


def assert_as_lapack(matrices):
    expected = np.linalg.eigvalsh(matrices, "U")[:, [0, 2]].clip(0)
    errors = abs(extremes(matrices) - expected) / expected[:, 1:]
    assert errors.max() < 16 * ROUNDING  # LAPACK's own errors are part of this


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
@pytest.mark.parametrize("name", SPECTRA)
def test_close_and_vanishing_eigenvalues_keep_their_digits(name, scale):
    turns = np.random.default_rng(0).normal(size=(300, 3))
    turns[:100] *= np.geomspace(1e-18, 1, 100)[:, None]
    turns[0] = 0
    axes = Rotation.from_rotvec(turns).as_matrix()
    for gap in GAPS:
        assert_as_lapack((axes * SPECTRA[name](gap)) @ axes.mT * scale)


def test_covariances_of_a_few_voxels():
    voxels = np.random.default_rng(0).integers(0, 3, (20_000, 3, 4)).astype(float)
    voxels[:, 0, 0] += 3
    voxels -= voxels.mean(axis=2, keepdims=True)
    assert_as_lapack(voxels @ voxels.mT / 4)


def test_points_cubes_and_flat_objects_are_exact():
    flat = [[0, 0, 0], [0, 0.7, 0.3], [0, 0.3, 1.9]]
    found = extremes(np.array([np.zeros((3, 3)), 1.25 * np.eye(3), flat, np.diag([0, 0.1, 0])]))
    assert found[:2].tolist() == [[0, 0], [1.25, 1.25]]
    assert found[2:, 0].tolist() == [0, 0]
