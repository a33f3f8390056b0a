from . import Case

FLAT = ((250, 270), (19, 37))

CASES = [
    Case("find_spots", "plane", {"sigma": 1.5}, "intensity", *FLAT),
    Case("find_spots", "volume", {"sigma": (0.5, 1, 1), "threshold": 20}, shape=(40, 90, 100)),
]
