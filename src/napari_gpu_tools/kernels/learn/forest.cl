// Asks a forest for each pixel's class, and collects the features of painted pixels.
//
// `features` has a row of `pitch` values for each feature. A node is its threshold's bits, and a
// link: its first child's place above FEATURE_BITS bits of its feature, or for a leaf the
// complement of its class. The first nodes are the trees' roots.
#include "common.h"

#define FEATURE_BITS 11
#define EACH_BYTE 0x0101010101010101UL
#define ABREAST 4  // trees that are walked together, so that their reads overlap

// Either `winners` gets the number of the class with the most votes, the first on a tie; or
// `shares` gets a row for each of the classes from `classes.x` up to `classes.y`.
KERNEL vote(__global const float *restrict features, int pitch, __global const int2 *restrict nodes,
            int trees, __global const int *restrict numbers, __global uchar *restrict winners,
            int bytes_each, __global float *restrict shares, int2 classes, int count)
{
    const int at = item_index();
    if (at >= count) return;
    features += at;
    ulong low = 0, high = 0;  // a byte of votes for each of 16 classes
    for (int first = 0; first < trees; first += ABREAST) {
        int2 node[ABREAST];
#pragma unroll
        for (int i = 0; i < ABREAST; i++) node[i] = nodes[min(first + i, trees - 1)];
        for (int links = 0; links >= 0;) {
            links = -1;
#pragma unroll
            for (int i = 0; i < ABREAST; i++) {
                // A walk that has ended reads the first feature and node, and ignores them.
                const int link = max(node[i].y, 0);
                const float value = features[(long)(link & ((1 << FEATURE_BITS) - 1)) * pitch];
                const int2 next = nodes[(link >> FEATURE_BITS) + !(value <= as_float(node[i].x))];
                node[i].x = next.x;
                node[i].y = node[i].y < 0 ? node[i].y : next.y;
                links &= node[i].y;
            }
        }
#pragma unroll
        for (int i = 0; i < ABREAST; i++) {
            const int chosen = ~node[i].y;
            const ulong one = (ulong)(first + i < trees) << 8 * (chosen & 7);
            low += chosen < 8 ? one : 0;
            high += chosen < 8 ? 0 : one;
        }
        // A class that has over half of all votes has won. Its byte then reaches 128 in this sum.
        const ulong slack = EACH_BYTE * (127 - trees / 2);
        if (!shares && (((low + slack) | (high + slack)) & EACH_BYTE * 128)) break;
    }

    int best = 0, most = -1;
    for (int chosen = classes.x; chosen < classes.y; chosen++) {
        const int votes = (chosen < 8 ? low : high) >> 8 * (chosen & 7) & 255;
        if (shares) shares[(long)(chosen - classes.x) * count + at] = (float)votes / trees;
        if (votes > most) best = chosen, most = votes;
    }
    if (!winners) return;
    if (bytes_each == 1) winners[at] = numbers[best];
    else if (bytes_each == 2) ((__global ushort *)winners)[at] = numbers[best];
    else ((__global uint *)winners)[at] = numbers[best];
}

// Each pair is a row to fill, and the pixel whose features it gets.
KERNEL gather_rows(__global const float *restrict features, int pitch,
                   __global const int2 *restrict pairs, __global float *restrict rows, int columns,
                   int count)
{
    const int at = item_index(), column = at % columns;
    if (at >= count) return;
    const int2 pair = pairs[at / columns];
    rows[pair.x * columns + column] = features[(long)column * pitch + pair.y];
}
