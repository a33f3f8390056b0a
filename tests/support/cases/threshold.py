from . import Case

CASES = [
    # Large, because the 65,536 counters of a uint16 histogram must fit in a tenth of the need.
    Case("threshold", "otsu", shape=(40, 200, 210)),
    Case("threshold", "float", {"method": "triangle"}, "float", (300, 310), (19, 37)),
    Case("threshold", "value", {"value": 700}),
    Case("threshold_value", "mean", {"method": "mean"}),
]
