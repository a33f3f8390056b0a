from . import Case

CASES = [
    Case("measure", "shapes", takes="labels"),
]
