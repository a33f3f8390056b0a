// Medians of a box on a CPU, by a sorting network that is a table: see _shared_network.py.
//
// A work-item makes a `patch` of medians along z and y, with lanes along x. It is alone in its
// work-group, and uses local memory because a driver may give it only a small stack.
#include "common.h"
#include "filters/sort_keys.h"
#include "lanes.h"

typedef VECTOR(T) Keys;
DEFINE_RAGGED_ACCESS(pixels, T)

// A wire holds several vectors, which share the cost of reading a step.
#define EACH_VECTOR _Pragma("unroll") for (int i = 0; i < VECTORS; i++)

KERNEL median_by_table(__global const T *restrict keys, __global T *restrict target, int4 padded,
                       int4 shape, T flip, int4 taps, int2 patch,
                       __global const ushort *restrict steps, int count,
                       __global const ushort *restrict medians)
{
    __local Keys wires[WIRES][VECTORS];
    const int across = divide_up(shape.s2, VECTORS * LANES), down = divide_up(shape.s1, patch.s1);
    const int line = item_index() / across, first = item_index() % across * VECTORS;
    const int front = line / down * patch.s0, top = line % down * patch.s1;
    int lefts[VECTORS];  // those that would be past the row's end repeat its last vector
    EACH_VECTOR lefts[i] = min(first + i, (shape.s2 - 1) / LANES) * LANES;

    int wire = 0;
    for (int z = front; z < front + patch.s0 + taps.s0 - 1; z++)
        for (int y = top; y < top + patch.s1 + taps.s1 - 1; y++) {
            const long row = (long)min(z, padded.s0 - 1) * padded.s1 + min(y, padded.s1 - 1);
            for (int x = 0; x < taps.s2; x++, wire++)
                EACH_VECTOR wires[wire][i] = LOAD_VECTOR(keys + row * padded.s2 + lefts[i] + x);
        }
#pragma unroll 2
    for (int step = 0; step < count; step++, steps += 4) {
        Keys a[VECTORS], b[VECTORS];
        EACH_VECTOR a[i] = wires[steps[0]][i], b[i] = wires[steps[1]][i];
        EACH_VECTOR wires[steps[2]][i] = min(a[i], b[i]);
        EACH_VECTOR wires[steps[3]][i] = max(a[i], b[i]);
    }
    for (int z = 0; z < min(patch.s0, shape.s0 - front); z++)
        for (int y = 0; y < min(patch.s1, shape.s1 - top); y++) {
            __global T *row = target + ((front + z) * shape.s1 + top + y) * shape.s2;
            EACH_VECTOR {
                const Keys key = wires[medians[z * patch.s1 + y]][i];
                store_pixels(FROM_KEY(key, flip), row + lefts[i], shape.s2 - lefts[i]);
            }
        }
}
