from . import Case

CASES = [
    Case("mean_filter", "3d", {"radius": (1, 2, 3)}),
    Case("mean_filter", "cube", tiny_shape=(2, 3, 8)),
    Case("mean_filter", "long", {"radius": (1, 50), "mode": "wrap"}, "float", (90, 900), (3, 70)),
    Case("mean_filter", "narrow", {"radius": (22, 50)}, "float", (6000, 14), (35, 9)),
    Case("median_filter", "3d", {"mode": "constant", "cval": 300}),
    *[
        Case("median_filter", name, {"radius": radius}, shape=(12, 90, 100), tiny_shape=(2, 3, 19))
        for name, radius in [("5x5x5", 2), ("3x5x5", (1, 2, 2))]
    ],
    *[
        Case("median_filter", f"radius {r}", {"radius": r}, shape=(200, 230), tiny_shape=(5, 19))
        for r in (1, 2, 3, 4, 5, 6)
    ],
    Case("median_filter", "by bits", {"radius": 1}, "wide", (200, 230), (5, 19)),
    Case("median_filter", "ranked", {"radius": 16}, "wide", (330, 350), (3, 5)),
    Case("local_threshold", "mean", {"radius": (1, 3, 3), "offset": -10}),
    Case("local_threshold", "sauvola", {"method": "sauvola"}, "float", (250, 270), (9, 37)),
    Case("integral_image", "3d"),
    Case("integral_image", "float", {}, "float", (150, 170), (19, 37), tiled_tolerance=1e-12),
]
