// Noise2Void's batches: random patches in which some pixels are hidden behind a neighbour's value.
#include "common.h"
#include "learn/random.h"
#include "nn/shapes.h"

#define REACH 2  // of the neighbours, within a plane

// One of the neighbours of `at`, or `at` itself, along an axis.
INLINE int one_near(uint *key, int at, int length)
{
    const int first = max(at - REACH, 0);
    return first + next_below(key, min(at + REACH + 1, length) - first);
}

// The w of `block` and `patch` is their number. A patch may be mirrored along Y and X, and a square
// one transposed. `wanted` gets the values of the hidden pixels, and NaN elsewhere.
KERNEL cut_patches(__global const float *restrict blocks, __global float *restrict shown,
                   __global float *restrict wanted, int4 block, int4 patch, uint2 seed, float share)
{
    const int at = item_index();
    int sample = at;
    int x = take(&sample, patch.x), y = take(&sample, patch.y), z = take(&sample, patch.z);
    if (sample >= patch.w) return;

    uint key = key_of(key_of(seed.x, seed.y), sample);
    const int which = next_below(&key, block.w), turn = next_below(&key, 8);
    if (turn & 1) x = patch.x - 1 - x;
    if (turn & 2) y = patch.y - 1 - y;
    const bool is_transposed = turn & 4 && patch.x == patch.y;
    const int column = (is_transposed ? y : x) + next_below(&key, block.x - patch.x + 1);
    const int row = (is_transposed ? x : y) + next_below(&key, block.y - patch.y + 1);
    z += next_below(&key, block.z - patch.z + 1);
    blocks += row_start(block, 0, which, z, 0);

    key = key_of(key, at);
    const int own = row * block.x + column;
    int other = own;
    if (next_fraction(&key) < share) {
        // A pixel that stood in for itself would teach the network to keep the noise.
        for (int attempt = 0; attempt < 4 && other == own; attempt++) {
            other = one_near(&key, row, block.y) * block.x;
            other += one_near(&key, column, block.x);
        }
    }
    shown[at] = blocks[other];
    wanted[at] = other == own ? NAN : blocks[own];
}

// Only the hidden pixels count, so the others want just what the network gave.
KERNEL ignore_shown(__global const float *restrict output, __global float *restrict wanted,
                    int count)
{
    const int at = item_index();
    if (at < count && isnan(wanted[at])) wanted[at] = output[at];
}
