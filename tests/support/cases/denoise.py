from . import Case

CASES = [
    Case("non_local_means", "3d", {"patch_distance": 1}, tiny_shape=(3, 4, 9)),
    Case(
        "non_local_means",
        "skimage",
        {"patch_size": 9, "patch_distance": 2, "h": 60, "sigma": 15, "variant": "skimage"},
        "float",
        (150, 170),
        (11, 19),
    ),
    Case(
        "non_local_means",
        "shot",
        {"patch_distance": 1, "noise": "shot"},
        shape=(700, 720),
        tiny_shape=(9, 11),
    ),
]
