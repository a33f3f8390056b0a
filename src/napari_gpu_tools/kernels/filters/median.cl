// Medians of a box, from the image's keys. `taps` is the box's shape.
//
// Small boxes go through sorting networks in registers. Others go through shared_network.cl on a
// CPU and bit_planes.cl on a GPU, or else a bitwise search. ranked_median.h takes the largest.
#include "common.h"
#include "filters/padding.h"
#include "filters/paired_keys.h"
#include "filters/ranked_median.h"

#define SLOW_TO_BUILD

// A GPU's registers have 32 bits, and narrower values would have to be masked all the time.
#if LANES == 1 && T_BYTES < 4
typedef uint Held;
#else
typedef Keys Held;
#endif

// Where a work-item's run of outputs along y starts. Lanes lie along x.
INLINE int3 start_of_run(int item, int4 shape, int run, int lanes)
{
    const int across = divide_up(shape.s2, lanes), runs = divide_up(shape.s1, run);
    const int line = item / across, z = line / runs;
    return (int3)(z, (line - z * runs) * run, (item - line * across) * lanes);
}

INLINE void store_median(Held key, __global T *target, int4 shape, int3 start, int step, T flip)
{
    if (start.s1 + step >= shape.s1) return;
    target += (start.s0 * shape.s1 + start.s1 + step) * shape.s2 + start.s2;
    store_pixels(FROM_KEY((Keys)key, flip), target, shape.s2 - start.s2);
}

#define UNROLLED(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)

#if PAIRED
#define NETWORK_LANES 2
#define LOAD_WIRE(plane, x) (plane[row + columns[x]] + plane[row + columns[(x) + 1]] * 65536u)

INLINE void store_wire(uint pair, __global T *target, int4 shape, int3 start, int step, T flip)
{
    if (start.s1 + step >= shape.s1) return;
    target += (start.s0 * shape.s1 + start.s1 + step) * shape.s2 + start.s2;
    pair ^= flip * 65537u;
    target[0] = pair;
    if (start.s2 + 1 < shape.s2) target[1] = pair >> 16;
}
#else
#define NETWORK_LANES LANES
#define LOAD_WIRE(plane, x) \
    LOAD_VECTOR(IS_CPU ? plane + (row + start.s2) + (x) : plane + (row + columns[x]))
#define store_wire store_median
#endif

// The host writes each network as a list of these two steps.
#define ORDER(a, b) {                                                                         \
        const Held low = least(wires[a], wires[b]);                                           \
        wires[b] = most(wires[a], wires[b]);                                                  \
        wires[a] = low;                                                                       \
    }
#define TAKE(rank, wire) sorted[rank] = wires[wire];

// A box is Y slices of Z * X pixels. Each slice is sorted once, and kept while the box moves
// along y. Two outputs share all but one slice, so those are merged once, as far as the ranks
// that could be the median. Each output then picks among those and its own slice.
//
// `keys` has frames of shape `held`, which go on by `mode`, and the first box begins at `corner`.
// Each frame gives `depth` planes of `shape`. The keys must be padded on a CPU, or if they
// have no more than Y rows.
#define MEDIAN_BY_NETWORKS(Z, Y, X)                                                           \
    enum { S = Z * X };                                                                       \
    const int3 start = start_of_run(item_index(), shape, run, NETWORK_LANES);                 \
    if (start.s0 >= shape.s0) return;                                                         \
    const int frame = start.s0 / depth, z = corner.s0 + start.s0 - frame * depth;             \
    __global const T *planes[Z];                                                              \
    uint columns[X + 1];                                                                      \
    UNROLLED(i, Z) planes[i] = keys + ((long)frame * held.s0 + border_index(z + i, held.s0, mode)) \
                                      * held.s1 * held.s2;                                    \
    UNROLLED(i, X + 1) columns[i] = border_index(corner.s2 + start.s2 + i, held.s2, mode);    \
    Held slices[(Y + 1) * S];                                                                 \
    UNROLLED(i, (Y + 1) * S) slices[i] = 0;                                                   \
    const int steps = min(run, shape.s1 - start.s1);                                          \
    _Pragma("unroll 1") for (int step = 1 - Y; step < steps; step += 2) {                     \
        UNROLLED(i, (Y - 1) * S) slices[i] = slices[i + 2 * S];                               \
        UNROLLED(slice, 2) {                                                                  \
            const int y = corner.s1 + start.s1 + step + Y - 1 + slice;                        \
            const uint row = (uint)near_border_index(y, held.s1, mode) * held.s2;             \
            Held wires[S], *sorted = slices + (Y - 1 + slice) * S;                            \
            UNROLLED(i, S) wires[i] = LOAD_WIRE(planes[i / X], i % X);                        \
            SORT_##Z##Y##X                                                                    \
        }                                                                                     \
        if (step < 0) continue;                                                               \
        Held wires[(Y - 1) * S], sorted[S + 1];                                               \
        UNROLLED(i, (Y - 1) * S) wires[i] = slices[S + i];                                    \
        MERGE_##Z##Y##X                                                                       \
        UNROLLED(output, 2) {                                                                 \
            Held median = sorted[S], *own = slices + output * Y * S;                          \
            UNROLLED(i, S) median = least(median, most(sorted[i], own[S - 1 - i]));           \
            store_wire(median, target, shape, start, step + output, flip);                    \
        }                                                                                     \
    }

#ifdef SORT_133
KERNEL median_133(__global const T *restrict keys, __global T *restrict target, int4 held,
                  int4 corner, int mode, int depth, int4 shape, T flip, int run)
{
    MEDIAN_BY_NETWORKS(1, 3, 3)
}
KERNEL median_155(__global const T *restrict keys, __global T *restrict target, int4 held,
                  int4 corner, int mode, int depth, int4 shape, T flip, int run)
{
    MEDIAN_BY_NETWORKS(1, 5, 5)
}
KERNEL median_333(__global const T *restrict keys, __global T *restrict target, int4 held,
                  int4 corner, int mode, int depth, int4 shape, T flip, int run)
{
    MEDIAN_BY_NETWORKS(3, 3, 3)
}
#endif
#ifdef SORT_177
KERNEL median_177(__global const T *restrict keys, __global T *restrict target, int4 held,
                  int4 corner, int mode, int depth, int4 shape, T flip, int run)
{
    MEDIAN_BY_NETWORKS(1, 7, 7)
}
KERNEL median_199(__global const T *restrict keys, __global T *restrict target, int4 held,
                  int4 corner, int mode, int depth, int4 shape, T flip, int run)
{
    MEDIAN_BY_NETWORKS(1, 9, 9)
}
KERNEL median_11111(__global const T *restrict keys, __global T *restrict target, int4 held,
                    int4 corner, int mode, int depth, int4 shape, T flip, int run)
{
    MEDIAN_BY_NETWORKS(1, 11, 11)
}
KERNEL median_355(__global const T *restrict keys, __global T *restrict target, int4 held,
                  int4 corner, int mode, int depth, int4 shape, T flip, int run)
{
    MEDIAN_BY_NETWORKS(3, 5, 5)
}
KERNEL median_555(__global const T *restrict keys, __global T *restrict target, int4 held,
                  int4 corner, int mode, int depth, int4 shape, T flip, int run)
{
    MEDIAN_BY_NETWORKS(5, 5, 5)
}
#endif

#if T_BYTES == 8
#define WIDE ulong
#elif LANES > 1 && T_BYTES < 4
#define WIDE ushort  // twice the lanes in a register; a box that is searched has few enough pixels
#else
#define WIDE uint
#endif
typedef VECTOR(WIDE) Wide;

// Finds the median bit by bit from the top: a bit is set if at most half the box lies below the
// value that it gives. Bits that no two pixels differ in are skipped. A run shares its reads.
KERNEL median_by_bits(__global const T *restrict keys, __global T *restrict target, int4 padded,
                      int4 shape, T flip, int4 taps)
{
    const int3 start = start_of_run(item_index(), shape, SEARCH_RUN, LANES);
    if (start.s0 >= shape.s0) return;
    const int rows = min(taps.s1 + SEARCH_RUN - 1, padded.s1 - start.s1);
    const long area = (long)padded.s1 * padded.s2;
    keys += start.s0 * area + (long)start.s1 * padded.s2 + start.s2;

    Keys in_all = (T)ULONG_MAX, in_any = 0;
    for (int z = 0; z < taps.s0; z++)
        for (int y = 0; y < rows; y++)
            for (int x = 0; x < taps.s2; x++) {
                const Keys key = LOAD_VECTOR(keys + z * area + (long)y * padded.s2 + x);
                in_all &= key, in_any |= key;
            }
    T lanes[LANES];
    STORE_VECTOR(in_all ^ in_any, lanes);
    WIDE varying = 0;
    for (int lane = 0; lane < min(LANES, shape.s2 - start.s2); lane++) varying |= lanes[lane];

    const WIDE middle = taps.s0 * taps.s1 * taps.s2 / 2;
    Wide medians[SEARCH_RUN];
    UNROLLED(i, SEARCH_RUN) medians[i] = CONVERT_VECTOR(WIDE, in_all) & (WIDE)~varying;
    while (varying) {
        const WIDE bit = (WIDE)1 << (8 * sizeof(WIDE) - 1 - clz(varying));
        varying ^= bit;
        Wide below[SEARCH_RUN];
        UNROLLED(i, SEARCH_RUN) below[i] = 0, medians[i] |= bit;
        for (int y = 0; y < rows; y++) {
            Wide in_slice[SEARCH_RUN];
            UNROLLED(i, SEARCH_RUN) in_slice[i] = 0;
            for (int z = 0; z < taps.s0; z++) {
                __global const T *row = keys + z * area + (long)y * padded.s2;
                for (int x = 0; x < taps.s2; x++) {
                    const Wide key = CONVERT_VECTOR(WIDE, LOAD_VECTOR(row + x));
                    UNROLLED(i, SEARCH_RUN) in_slice[i] += key < medians[i] ? (Wide)1 : (Wide)0;
                }
            }
            UNROLLED(i, SEARCH_RUN) if ((uint)(y - i) < (uint)taps.s1) below[i] += in_slice[i];
        }
        UNROLLED(i, SEARCH_RUN) medians[i] = below[i] > middle ? medians[i] ^ bit : medians[i];
    }
    UNROLLED(i, SEARCH_RUN)
        store_median(CONVERT_VECTOR(T, medians[i]), target, shape, start, i, flip);
}
