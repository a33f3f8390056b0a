from . import SECOND_IMAGE, Case

CASES = [
    Case("combine", "images", {"other": SECOND_IMAGE, "operation": "subtract"}),
    Case("combine", "number", {"other": 0.5, "operation": "multiply"}),
    Case("project", "max"),
    Case("project", "mean", {"axis": "X", "method": "mean"}, "float", (150, 300), (3, 137)),
]
