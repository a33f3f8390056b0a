from . import SECOND_IMAGE, Case

FLAT = ((250, 270), (19, 37))
IN_A_PLANE = ["eccentricity", "circularity", "solidity", "neighbours", "intensity_median"]
IN_A_VOLUME = ["axis_minor_length", "surface_area", "neighbours"]

CASES = [
    Case("find_spots", "plane", {"sigma": 1.5}, "intensity", *FLAT),
    Case("find_spots", "volume", {"sigma": (0.5, 1, 1), "threshold": 20}, shape=(40, 90, 100)),
    Case("measure", "shapes", {"intensity": SECOND_IMAGE, "features": IN_A_PLANE}, "labels", *FLAT),
    Case("measure", "surfaces", {"features": IN_A_VOLUME}, "labels"),
]
