from . import Case

CASES = [
    Case("label", "mask", takes="mask"),
    Case("label", "values", {"connectivity": 1}, "labels", (150, 170), (19, 37)),
]
