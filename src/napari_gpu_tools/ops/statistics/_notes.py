"""The by-products that one step of a chain leaves on its result for the next."""

# Of a bool array: its flat values as bits, the first being the lowest.
BITS = "bits"
# Of float32 frames: uint64 of shape (frames, rows, 2). Each row has the bits of the least and the
# greatest value in one part of its frame.
RANGES = "ranges"
