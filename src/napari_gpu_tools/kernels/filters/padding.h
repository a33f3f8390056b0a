// Copies a box of a volume as keys, with the part that sticks out filled in by a border mode.
// Kernels that read the copy need no bounds checks. Its rows are whole vectors long.
#include "filters/sort_keys.h"
#include "lanes.h"

typedef VECTOR(T) Keys;
DEFINE_RAGGED_ACCESS(pixels, T)

#define EACH_PADDED_ROW _Pragma("unroll") for (int i = 0; i < PADDED_ROWS; i++)

RARE Keys load_border(__global const T *line, int x, int length, int mode, T outside)
{
    T some[LANES];
    for (int lane = 0; lane < LANES; lane++) {
        const int place = border_index(x + lane, length, mode);
        some[lane] = place < 0 ? outside : line[place];
    }
    return LOAD_VECTOR(some);
}

// A work-item copies one vector from each of PADDED_ROWS rows. `outside` is a pixel's bits.
// `shape` is (z, y, x, frames), and each frame is padded on its own.
KERNEL pad_keys(__global const T *restrict source, __global T *restrict target, int4 shape,
                int4 corner, int4 padded, int mode, T outside, T flip)
{
    const uint across = padded.s2 / LANES, bands = divide_up(padded.s1, PADDED_ROWS);
    const uint item = (uint)group_index() * GROUP + local_index(), band = item / across;
    const int plane = band / bands, top = (band - plane * bands) * PADDED_ROWS;
    const int frame = shape.s3 > 1 ? plane / padded.s0 : 0;
    if (plane >= padded.s0 * shape.s3) return;
    source += frame * shape.s0 * shape.s1 * shape.s2;
    const int column = (item - band * across) * LANES, x = corner.s2 + column;
    const int z = border_index(corner.s0 + plane - frame * padded.s0, shape.s0, mode);
    const int place = LANES == 1 ? border_index(x, shape.s2, mode) : 0;
    int rows[PADDED_ROWS];
    EACH_PADDED_ROW rows[i] = border_index(corner.s1 + top + i, shape.s1, mode);
    Keys bits[PADDED_ROWS];
    EACH_PADDED_ROW {
        __global const T *line = source + (max(z, 0) * shape.s1 + max(rows[i], 0)) * shape.s2;
        if (LANES == 1) bits[i] = line[max(place, 0)];
        else if (x >= 0 && x + LANES <= shape.s2) bits[i] = LOAD_VECTOR(line + x);
        else bits[i] = load_border(line, x, shape.s2, mode, outside);
    }
    target += ((long)plane * padded.s1 + top) * padded.s2 + column;
    EACH_PADDED_ROW {
        const Keys value = (z | rows[i] | place) < 0 ? (Keys)outside : bits[i];
        if (top + i < padded.s1) STORE_VECTOR(TO_KEY(value, flip), target + (long)i * padded.s2);
    }
}
