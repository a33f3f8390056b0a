from . import Case

CASES = [
    Case("label", "mask", takes="mask"),
    Case("label", "few runs", takes="mask", tiny_shape=(2, 2, 19)),
    Case("label", "values", {"connectivity": 1}, "labels", (150, 170), (19, 37)),
]
