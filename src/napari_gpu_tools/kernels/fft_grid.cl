// Carries volumes into an FFT's signal and out of it.
#include "fft_grid.h"

// The box from `start` to `stop` gets (source - offset) * scale, with the source's first voxel
// at `corner`. With no source, every value is `cval`. The rest of the signal is zero.
KERNEL place(__global const float *restrict source, int4 shape, int4 corner, int mode, float cval,
             __global float *restrict signal, int4 grid, int4 start, int4 stop, float lowest,
             float offset, float scale)
{
    const int index = item_index();
    const int3 at = voxel_of_signal(index, grid);
    float value = 0.0f;
    if (is_inside(at, start, stop)) {
        value = cval;
        if (source) {
            const int z = border_index(at.s0 - corner.s0, shape.s0, mode);
            const int y = border_index(at.s1 - corner.s1, shape.s1, mode);
            const int x = border_index(at.s2 - corner.s2, shape.s2, mode);
            if ((z | y | x) >= 0) value = source[(z * shape.s1 + y) * shape.s2 + x];
        }
        value = max(value, lowest) * scale - offset * scale;
    }
    signal[index] = value;
}

KERNEL cut_out(__global const float *restrict signal, int4 grid, int4 corner,
               __global float *restrict target, int4 shape, float scale, float offset)
{
    const int3 at = voxel_at(item_index(), shape);
    if (at.s0 < shape.s0)
        target[item_index()] = signal[signal_index(at + corner.s012, grid)] * scale + offset;
}
