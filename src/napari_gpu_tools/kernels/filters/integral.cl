// Running sums along one axis of an array of shape (outer, length, inner).
//
// A work-item walks one chunk of the axis, for WIDTH neighbouring lines. Where there are several
// chunks, their totals are summed up first, in the same way. Integers are summed in 64 bits that
// wrap as NumPy's do, and floats as pairs of floats, which the last pass writes as float64.
// Sums are the source where IN_PLACE is set.
#include "common.h"

#if IN_PAIRS
#define LANES 1
#include "filters/pairs.h"

INLINE ulong add(ulong a, ulong b)
{
    const float rough = major(a) + major(b);
    return isfinite(rough) ? pair_sum(a, b) : pair_of(rough, 0.0f);
}

INLINE ulong float64_bits(ulong pair)
{
    const uint bits = as_uint(major(pair));
    const int exponent = bits >> 23 & 255, up = 179 - exponent;
    // Both floats, as whole multiples of the last of float64's 53 digits.
    const float first = as_float((127 + up / 2) << 23);
    const float second = as_float((127 + up - up / 2) << 23);
    const ulong digits = abs(convert_long_sat(major(pair) * first * second) +
                             convert_long_sat(minor(pair) * first * second));
    const int shift = clz(digits) - 11;
    const ulong finite = digits ? ((ulong)(exponent + 895 - shift) << 52) + (digits << shift) : 0;
    const ulong special = 0x7FFUL << 52 | (ulong)(bits & 0x7FFFFF) << 29;
    return (ulong)(bits >> 31) << 63 | (exponent == 255 ? special : finite);
}
#else
#define add(a, b) ((a) + (b))
#define float64_bits(sum) (sum)
#endif

#if T_IS_FLOAT
#define as_sum(pixel) pair_of(pixel, 0.0f)
#else
#define as_sum(pixel) ((ulong)(pixel))
#endif

typedef struct {
    int slab, chunk, column, width;  // which lines, and which chunk of them
    int first, steps;                // in the array
} Walk;

INLINE Walk walk_of(int item, int length, int inner, int chunk_length)
{
    const int across = divide_up(inner, WIDTH), chunks = divide_up(length, chunk_length);
    const int row = item / across, slab = row / chunks, chunk = row - slab * chunks;
    const int column = (item - row * across) * WIDTH, start = chunk * chunk_length;
    return (Walk){slab, chunk, column, WIDTH == 1 ? 1 : min(WIDTH, inner - column),
                  (slab * length + start) * inner + column, min(chunk_length, length - start)};
}

// `totals` has the shape (outer, chunks, inner).
KERNEL total_chunks(__global const T *restrict source, __global ulong *restrict totals, int items,
                    int length, int inner, int chunk_length)
{
    if (item_index() >= items) return;
    const Walk walk = walk_of(item_index(), length, inner, chunk_length);
    source += walk.first;
    ulong sums[WIDTH];
    for (int i = 0; i < walk.width; i++) sums[i] = 0;
    for (int step = 0; step < walk.steps; step++)
        for (int i = 0; i < walk.width; i++)
            sums[i] = add(sums[i], as_sum(source[step * inner + i]));
    totals += (walk.slab * divide_up(length, chunk_length) + walk.chunk) * inner + walk.column;
    for (int i = 0; i < walk.width; i++) totals[i] = sums[i];
}

// `earlier` holds the running sums of the chunks' totals. `carried`, if given, has the shape
// (outer, inner), and holds the sum of all that lies before the array.
KERNEL sum_chunks(__global const T *source, __global ulong *target,
                  __global const ulong *restrict earlier, __global const ulong *restrict carried,
                  int items, int length, int inner, int chunk_length, int is_last)
{
    if (item_index() >= items) return;
    const Walk walk = walk_of(item_index(), length, inner, chunk_length);
    target += walk.first;
    source = IN_PLACE ? (__global const T *)target : source + walk.first;
    const int before = walk.slab * divide_up(length, chunk_length) + walk.chunk - 1;
    ulong sums[WIDTH];
    for (int i = 0; i < walk.width; i++)
        sums[i] = walk.chunk ? earlier[before * inner + walk.column + i]
                  : carried  ? carried[walk.slab * inner + walk.column + i]
                             : 0;
    int step = 0;
#if WIDTH == 1
    // Several reads at a time, since none may be moved ahead of a write to the same array.
    for (; step + 8 <= walk.steps; step += 8) {
        T values[8];
#pragma unroll
        for (int i = 0; i < 8; i++) values[i] = source[(step + i) * inner];
#pragma unroll
        for (int i = 0; i < 8; i++) {
            sums[0] = add(sums[0], as_sum(values[i]));
            target[(step + i) * inner] = is_last ? float64_bits(sums[0]) : sums[0];
        }
    }
#endif
    for (; step < walk.steps; step++)
        for (int i = 0; i < walk.width; i++) {
            sums[i] = add(sums[i], as_sum(source[step * inner + i]));
            target[step * inner + i] = is_last ? float64_bits(sums[i]) : sums[i];
        }
}
