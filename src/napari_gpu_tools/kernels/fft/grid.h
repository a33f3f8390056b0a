// Where a voxel lies in an FFT's signal. `grid` is (z, y, x, half the signal's length): the
// volume is laid out in C order, and the two halves of that line are interleaved.
#include "common.h"

INLINE uint sample_of(int3 at, int4 grid)
{
    return ((uint)at.s0 * grid.s1 + at.s1) * grid.s2 + at.s2;
}

INLINE uint signal_index(uint sample, int4 grid)
{
    const uint middle = grid.s3;
    return sample < middle ? 2 * sample : 2 * (sample - middle) + 1;
}

INLINE int3 voxel_at(uint n, int4 shape)
{
    const uint row = n / (uint)shape.s2, plane = row / (uint)shape.s1;
    return (int3)((int)plane, (int)(row - plane * shape.s1), (int)(n - row * shape.s2));
}

INLINE int3 voxel_of_signal(uint index, int4 grid)
{
    return voxel_at(index / 2 + index % 2 * grid.s3, grid);
}

INLINE bool is_inside(int3 at, int4 start, int4 stop)
{
    return at.s0 >= start.s0 && at.s1 >= start.s1 && at.s2 >= start.s2 &&
           at.s0 < stop.s0 && at.s1 < stop.s1 && at.s2 < stop.s2;
}
