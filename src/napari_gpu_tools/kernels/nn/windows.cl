// Max pooling and upsampling, between a fine grid and a coarse one with a pixel for each window of
// SZ×SY×SX. Windows at the far edges may be cut short.
//
// A U-Net's skip connections go through these kernels too: a "joined" array has the channels that
// skipped a level, and after them those that were upsampled.
#include "common.h"
#include "nn/shapes.h"

// The pixels of one work-item: a whole row on a CPU, and one pixel on a GPU.
typedef struct {
    int sample, channel, z, y, first, end;
} Run;

INLINE Run run_of(int item, int4 shape)
{
    Run run;
    run.first = IS_CPU ? 0 : take(&item, shape.x);
    run.end = IS_CPU ? shape.x : run.first + 1;
    run.y = take(&item, shape.y);
    run.z = take(&item, shape.z);
    run.channel = take(&item, shape.w);
    run.sample = item;
    return run;
}

// Visits the window of a run's pixel. `at` counts from the start of a channel of the fine grid.
#define FOR_WINDOW(at, run, column, fine)                                                   \
    for (int dz = 0; dz < SZ; dz++)                                                         \
        for (int dy = 0; dy < SY; dy++)                                                     \
            for (int dx = 0, at; dx < SX; dx++)                                             \
                if (at = place_in(fine, run.z * SZ + dz, run.y * SY + dy, column * SX + dx), \
                    at >= 0)

INLINE int place_in(int4 shape, int z, int y, int x)
{
    return z < shape.z && y < shape.y && x < shape.x ? (z * shape.y + y) * shape.x + x : -1;
}

KERNEL max_pool(__global const float *restrict source, __global float *restrict target, int4 fine,
                int4 coarse, int count)
{
    if (item_index() >= count) return;
    const Run run = run_of(item_index(), coarse);
    source += row_start(fine, run.sample, run.channel, 0, 0);
    target += row_start(coarse, run.sample, run.channel, run.z, run.y);
    for (int x = run.first; x < run.end; x++) {
        float largest = -INFINITY;
        FOR_WINDOW(at, run, x, fine) {
            const float value = source[at];
            largest = (value > largest) | (value != value) ? value : largest;
        }
        target[x] = largest;
    }
}

// A window's gradient goes to the first of its largest pixels. The work-items cover `windows`,
// which includes those that the pooling left out. A `joined` gradient, if given, is added.
KERNEL max_pool_backward(__global const float *restrict source,
                         __global const float *restrict gradient,
                         __global const float *restrict joined, __global float *restrict target,
                         int4 fine, int4 coarse, int4 windows, int joined_channels, int count)
{
    if (item_index() >= count) return;
    const Run run = run_of(item_index(), windows);
    const int start = row_start(fine, run.sample, run.channel, 0, 0);
    const int skipped = row_start((int4)(fine.xyz, joined_channels), run.sample, run.channel, 0, 0);
    gradient += row_start(coarse, run.sample, run.channel, 0, 0);
    for (int x = run.first; x < run.end; x++) {
        float largest = -INFINITY;
        int winner = place_in(fine, run.z * SZ, run.y * SY, x * SX);
        FOR_WINDOW(at, run, x, fine) {
            const float value = source[start + at];
            const bool wins = (value > largest) | (value != value);
            largest = wins ? value : largest;
            winner = wins ? at : winner;
        }
        const int pooled = place_in(coarse, run.z, run.y, x);
        const float slope = pooled >= 0 ? gradient[pooled] : 0.0f;
        FOR_WINDOW(at, run, x, fine) {
            const float other = joined ? joined[skipped + at] : 0.0f;
            target[start + at] = (at == winner ? slope : 0.0f) + other;
        }
    }
}

// The channels that `fine` has more than `coarse` come first, and are copied from `skipped`.
KERNEL repeat_pixels(__global const float *restrict source, __global const float *restrict skipped,
                     __global float *restrict target, int4 fine, int4 coarse, int count)
{
    if (item_index() >= count) return;
    const Run run = run_of(item_index(), fine);
    const int copied = fine.w - coarse.w;
    target += row_start(fine, run.sample, run.channel, run.z, run.y);
    if (run.channel < copied) {
        skipped += row_start((int4)(fine.xyz, copied), run.sample, run.channel, run.z, run.y);
        for (int x = run.first; x < run.end; x++) target[x] = skipped[x];
    } else {
        source += row_start(coarse, run.sample, run.channel - copied, run.z / SZ, run.y / SY);
        for (int x = run.first; x < run.end; x++) target[x] = source[x / SX];
    }
}

KERNEL sum_windows(__global const float *restrict gradient, __global float *restrict target,
                   int4 fine, int4 coarse, int count)
{
    if (item_index() >= count) return;
    const Run run = run_of(item_index(), coarse);
    gradient += row_start(fine, run.sample, run.channel + fine.w - coarse.w, 0, 0);
    target += row_start(coarse, run.sample, run.channel, run.z, run.y);
    for (int x = run.first; x < run.end; x++) {
        float sum = 0.0f;
        FOR_WINDOW(at, run, x, fine) sum += gradient[at];
        target[x] = sum;
    }
}
