"""Batcher's sorting and merging networks."""

import itertools
from collections.abc import Sequence

Comparisons = list[tuple[int, int]]


def merging_steps(runs: int, length: int, ranks: range) -> str:
    """Steps that merge sorted runs laid end to end, and take the values of these ranks."""
    comparisons, taken = merging_network([length] * runs, ranks)
    steps = [f"ORDER({low},{high})" for low, high in comparisons]
    return " ".join(steps + [f"TAKE({place},{wire})" for place, wire in enumerate(taken)])


def merging_network(lengths: Sequence[int], ranks: range) -> tuple[Comparisons, list[int]]:
    """For sorted runs laid end to end: the comparisons that these ranks need, and their wires."""
    comparisons: Comparisons = []
    ends = itertools.pairwise([0, *itertools.accumulate(lengths)])
    wires = _merge_all([range(*pair) for pair in ends], comparisons)
    taken = [wires[rank] for rank in ranks]
    needed, kept = set(taken), []
    for low, high in reversed(comparisons):
        if low in needed or high in needed:
            needed |= {low, high}
            kept.append((low, high))
    return kept[::-1], taken


def _merge_all(runs: Sequence[Sequence[int]], comparisons: Comparisons) -> Sequence[int]:
    if len(runs) == 1:
        return runs[0]
    half = len(runs) // 2
    halves = [_merge_all(part, comparisons) for part in (runs[:half], runs[half:])]
    return _merge(halves[0], halves[1], comparisons)


def _merge(a: Sequence[int], b: Sequence[int], comparisons: Comparisons) -> list[int]:
    """The wires of two sorted runs in rising order, once the new comparisons are made."""
    if not a or not b:
        return [*a, *b]
    if len(a) == len(b) == 1:
        comparisons.append((a[0], b[0]))
        return [a[0], b[0]]
    even, odd = _merge(a[::2], b[::2], comparisons), _merge(a[1::2], b[1::2], comparisons)
    pairs = list(zip(odd, even[1:], strict=False))
    comparisons += pairs
    paired = [wire for pair in pairs for wire in pair]
    return [even[0], *paired, *odd[len(pairs) :], *even[len(pairs) + 1 :]]
