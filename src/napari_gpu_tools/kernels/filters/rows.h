// For kernels in which a work-item makes LANES neighbours of one row. Shapes are (z, y, x, frames).
#ifndef ROWS_H
#define ROWS_H
#include "lanes.h"
#pragma OPENCL FP_CONTRACT OFF

typedef VECTOR(float) Floats;
#define TO_FLOATS(values) CONVERT_VECTOR(float, values)

// The (z, y, x, frame) of a work-item's first pixel. Spare work-items are past the last frame.
INLINE int4 place_of(int item, int4 shape)
{
    const int across = divide_up(shape.s2, LANES), row = item / across, plane = row / shape.s1;
    return (int4)(plane % shape.s0, row % shape.s1, item % across * LANES, plane / shape.s0);
}

// On a CPU, finding its place costs a work-item more than a vector does. With `stretch_of`, it
// makes a stretch of one row instead, vector by vector.
#define STRETCH (LANES == 1 ? 1 : 64 * LANES)
#define FOR_EACH_VECTOR(x, at, shape) \
    for (int x = (at).s2; x < (at).s2 + STRETCH && x < (shape).s2; x += LANES)

INLINE int4 stretch_of(int item, int4 shape)
{
    const uint across = divide_up(shape.s2, STRETCH), row = item / across, plane = row / shape.s1;
    const uint frame = plane / shape.s0;
    return (int4)((int)(plane - frame * shape.s0), (int)(row - plane * shape.s1),
                  (int)(item - row * across) * STRETCH, (int)frame);
}

INLINE int row_start(int frame, int z, int y, int4 shape)
{
    return ((frame * shape.s0 + z) * shape.s1 + y) * shape.s2;
}

// Defines read_<name>: the pixels x, x + step ... of a row that continues past its ends by `mode`.
#define DEFINE_ROW_READ(name, type, mode)                                                     \
    RARE VECTOR(type) gather_##name(__global const type *row, int x, int step, int width)     \
    {                                                                                         \
        type values[LANES];                                                                   \
        for (int lane = 0; lane < LANES; lane++)                                              \
            values[lane] = row[border_index(x + lane * step, width, mode)];                   \
        return LOAD_VECTOR(values);                                                           \
    }                                                                                         \
    INLINE VECTOR(type) read_##name(__global const type *row, int x, int step, int width)     \
    {                                                                                         \
        if (LANES == 1) return (VECTOR(type))row[border_index(x, width, mode)];               \
        if (step == 1 && x >= 0 && x + LANES <= width) return LOAD_VECTOR(row + x);           \
        return gather_##name(row, x, step, width);                                            \
    }

DEFINE_RAGGED_ACCESS(floats, float)

#endif
