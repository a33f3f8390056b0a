from . import Case

CASES = [
    Case("select", "planes", {"plane": [2, 0, 1, 2]}),
    Case("crop", "box", {"start": (1, 2, 3), "stop": (4, 7, 30)}),
    Case("stack_channels", "alone"),
]
