// Medians of a box, from a padded copy of the image. `taps` is the box's shape.
//
// Small boxes go through sorting networks in registers, and others through a bitwise search.
// ranked_median.h has the method for large ones.
#include "common.h"
#include "filters/padding.h"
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

// Some GPUs compare both halves of a register at once. Networks then take 16-bit keys in pairs.
#if PAIRED
#ifdef __NV_CL_C_VERSION
INLINE uint least(uint a, uint b) { asm("min.u16x2 %0, %0, %1;" : "+r"(a) : "r"(b)); return a; }
INLINE uint most(uint a, uint b) { asm("max.u16x2 %0, %0, %1;" : "+r"(a) : "r"(b)); return a; }
#else
INLINE uint least(uint a, uint b) { return as_uint(min(as_ushort2(a), as_ushort2(b))); }
INLINE uint most(uint a, uint b) { return as_uint(max(as_ushort2(a), as_ushort2(b))); }
#endif
#define NETWORK_LANES 2

#define IS_ALIGNED(x, X) (((x) + X / 2 | held.s2) % 2 == 0)
#define BORDER_WIRE(row, x) ((row)[columns[x]] | (uint)(row)[columns[(x) + 1]] << 16)

// The pair that lies `step` pixels from an aligned one.
INLINE uint inner_wire(__global const T *centre, int step)
{
    __global const uint *pairs = (__global const uint *)centre + (step >> 1);
    return step & 1 ? pairs[0] >> 16 | pairs[1] << 16 : pairs[0];
}

INLINE void store_wire(uint pair, __global T *target, int4 shape, int3 start, int step, T flip)
{
    store_median(as_ushort2(pair).x, target, shape, start, step, flip);
    if (++start.s2 < shape.s2) store_median(as_ushort2(pair).y, target, shape, start, step, flip);
}
#else
#define least min
#define most max
#define NETWORK_LANES LANES
#define IS_ALIGNED(x, X) true
#define BORDER_WIRE(row, x) (row)[columns[x]]
#define inner_wire(centre, step) LOAD_VECTOR(centre + (step))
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
// Each frame gives `depth` planes of `shape`. On a CPU the keys must be padded.
#define MEDIAN_BY_NETWORKS(Z, Y, X)                                                           \
    enum { S = Z * X };                                                                       \
    const int3 start = start_of_run(item_index(), shape, run, NETWORK_LANES);                 \
    if (start.s0 >= shape.s0) return;                                                         \
    const int frame = start.s0 / depth, z = corner.s0 + start.s0 - frame * depth;             \
    long planes[Z];                                                                           \
    int columns[X + 1];                                                                       \
    UNROLLED(i, Z) planes[i] = ((long)frame * held.s0 + border_index(z + i, held.s0, mode))   \
                               * held.s1 * held.s2;                                           \
    UNROLLED(i, X + 1) columns[i] = border_index(corner.s2 + start.s2 + i, held.s2, mode);    \
    const int x = corner.s2 + start.s2;                                                       \
    const bool is_inner = IS_CPU || (x >= 0 && x + X + NETWORK_LANES - 1 <= held.s2 && IS_ALIGNED(x, X)); \
    Held slices[(Y + 1) * S];                                                                 \
    UNROLLED(i, (Y + 1) * S) slices[i] = 0;                                                   \
    const int steps = min(run, shape.s1 - start.s1);                                          \
    _Pragma("unroll 1") for (int step = 1 - Y; step < steps; step += 2) {                     \
        UNROLLED(i, (Y - 1) * S) slices[i] = slices[i + 2 * S];                               \
        UNROLLED(slice, 2) {                                                                  \
            const int y = corner.s1 + start.s1 + step + Y - 1 + slice;                        \
            __global const T *row = keys + (long)border_index(y, held.s1, mode) * held.s2;    \
            Held wires[S], *sorted = slices + (Y - 1 + slice) * S;                            \
            if (is_inner) {                                                                   \
                UNROLLED(i, S) wires[i] = inner_wire(row + planes[i / X] + x + X / 2, i % X - X / 2); \
            } else {                                                                          \
                UNROLLED(i, S) wires[i] = BORDER_WIRE(row + planes[i / X], i % X);            \
            }                                                                                 \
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
    UNROLLED(i, SEARCH_RUN) medians[i] = CONVERT_VECTOR(WIDE, in_all) & ~varying;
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
