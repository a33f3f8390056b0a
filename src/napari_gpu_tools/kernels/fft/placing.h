// Carries volumes into an FFT's signal and out of it. A work-item takes RUN samples in a row, as
// finding a sample's voxel takes two divisions, which are dear on a CPU.
// It is part of fft.cl, since each further program adds to the first call's wait.
#include "fft/grid.h"

// One program reads floats and a camera's unsigned integers, which spares those a float copy.
INLINE float pixel_at(__global const uchar *pixels, int at, int bytes)
{
    if (bytes == 4) return ((__global const float *)pixels)[at];
    return bytes == 2 ? ((__global const ushort *)pixels)[at] : pixels[at];
}

// The box from `start` to `stop` gets (source - offset) * scale, with the source's first voxel
// at `corner`. With no source, every value is `cval`. The rest of the signal is zero.
KERNEL place(__global const uchar *restrict source, int pixel_bytes, int4 shape, int4 corner,
             int mode, float cval, __global float *restrict signal, int4 grid, int4 start,
             int4 stop, float lowest, float offset, float scale)
{
    const int part = item_index() % 2, first = item_index() / 2 * RUN;
    if (first >= grid.s3) return;
    signal += 2 * first + part;
    for (int done = 0; done < RUN;) {
        const int3 at = voxel_at(first + done + part * grid.s3, grid);
        const int count = RUN == 1 ? 1 : min(RUN - done, grid.s2 - at.s2);
        const bool is_in_box = is_inside((int3)(at.s01, start.s2), start, stop);
        const int z = border_index(at.s0 - corner.s0, shape.s0, mode);
        const int y = border_index(at.s1 - corner.s1, shape.s1, mode);
        for (int i = 0; i < count; i++) {
            float value = 0.0f;
            if (is_in_box && at.s2 + i >= start.s2 && at.s2 + i < stop.s2) {
                const int x = border_index(at.s2 + i - corner.s2, shape.s2, mode);
                const bool is_known = source && (z | y | x) >= 0;
                value = is_known ? pixel_at(source, (z * shape.s1 + y) * shape.s2 + x, pixel_bytes)
                                 : cval;
                value = (value < lowest ? lowest : value) * scale - offset * scale;
            }
            signal[2 * (done + i)] = value;
        }
        done += count;
    }
}

KERNEL cut_out(__global const float *restrict signal, int4 grid, int4 corner,
               __global float *restrict target, int4 held, int4 start, int4 shape, float scale,
               float offset)
{
    const int first = item_index() * RUN;
    for (int done = 0; done < RUN;) {
        const int3 at = voxel_at(first + done, shape);
        if (at.s0 >= shape.s0) return;
        const int count = RUN == 1 ? 1 : min(RUN - done, shape.s2 - at.s2);
        const uint sample = sample_of(at + corner.s012, grid);
        const uint place = sample_of(at + start.s012, held);
        for (int i = 0; i < count; i++)
            target[place + i] = signal[signal_index(sample + i, grid)] * scale + offset;
        done += count;
    }
}

// Values under `lowest` become 0.
KERNEL reciprocal(__global float *signal, int count, float lowest)
{
    const int first = item_index() * RUN;
    for (int at = first; at < min(first + RUN, count); at++)
        signal[at] = signal[at] < lowest ? 0.0f : 1.0f / signal[at];
}
