// Exact sums over two images, in each object or in each frame.
#include "common.h"
#include "measure/digits.h"
#include "measure/patches.h"
#include "measure/wide_sums.h"

// A row's words, as in ops/measure/colocalize.py. After the counts come the sums of a, of b, of a
// where b is bright and of b where a is; then those of aa, bb and ab.
#define PIXELS 0
#define FLAWS 1  // whether some value is not finite, some a is negative, and some b is
#define SUMS 4
#define PRODUCTS (SUMS + 4 * SUM_WORDS)
#define ROW_WORDS (PRODUCTS + 3 * PRODUCT_WORDS)

typedef struct {
    int row, pixels, flaws[3], bases[2];
    long sums[4][DIGITS], products[3][2 * DIGITS - 1];
} Tally;

INLINE void hand_in(const Tally *tally, __global uint *table)
{
    if (!tally->pixels) return;
    __global uint *row = table + (tally->row - 1L) * ROW_WORDS;
    atomic_add(row + PIXELS, tally->pixels);
#pragma unroll
    for (int n = 0; n < 4; n++) {
#pragma unroll
        for (int k = 0; k < DIGITS; k++)
            add_shifted(row + SUMS + n * SUM_WORDS, SUM_WORDS, tally->bases[n & 1] + k * DIGIT_BITS,
                        tally->sums[n][k]);
    }
#pragma unroll
    for (int n = 0; n < 3; n++) {
        if (tally->flaws[n]) atomic_or(row + FLAWS + n, 1);
        const int base = tally->bases[n == 1] + tally->bases[n != 0];
#pragma unroll
        for (int k = 0; k < 2 * DIGITS - 1; k++)
            add_shifted(row + PRODUCTS + n * PRODUCT_WORDS, PRODUCT_WORDS, base + k * DIGIT_BITS,
                        tally->products[n][k]);
    }
}

INLINE void add_pixel(Tally *tally, V first, V second, bool is_first_bright, bool is_second_bright)
{
    int a[DIGITS], b[DIGITS];
    split_digits(first, tally->bases[0], a);
    split_digits(second, tally->bases[1], b);
    tally->pixels++;
    if (V_IS_FLOAT)
        tally->flaws[0] |= !(fabs((float)first) < INFINITY && fabs((float)second) < INFINITY);
    tally->flaws[1] |= first < 0, tally->flaws[2] |= second < 0;
#pragma unroll
    for (int k = 0; k < DIGITS; k++) {
        tally->sums[0][k] += a[k], tally->sums[2][k] += is_second_bright ? a[k] : 0;
        tally->sums[1][k] += b[k], tally->sums[3][k] += is_first_bright ? b[k] : 0;
#pragma unroll
        for (int j = 0; j < DIGITS; j++) {
            tally->products[0][k + j] += (long)a[k] * a[j];
            tally->products[1][k + j] += (long)b[k] * b[j];
            tally->products[2][k + j] += (long)a[k] * b[j];
        }
    }
}

// A pixel is bright above its frame's entry of `levels`, or anyway if `is_all_bright` says so.
// Without LABELLED, each frame has `copies` rows, so that work-items seldom meet in one.
KERNEL sum_pairs(__global const V *restrict firsts, __global const V *restrict seconds,
                 __global const int *restrict rows, int4 shape, int4 start, int4 stop, int copies,
                 __global const V *restrict levels, int2 is_all_bright, __global uint *table)
{
    const Patch patch = patch_of(item_index(), start, stop);
    if (!patch.height) return;
    const int frame = patch.z / shape.s3;
    const V first_level = levels[2 * frame], second_level = levels[2 * frame + 1];
    Tally tally = {LABELLED ? 0 : frame * copies + item_index() % copies + 1};
#if LABELLED
    FOR_EACH_OBJECT_PIXEL(patch, rows, shape)
#else
    const int row = tally.row;
    for (int y = patch.y; y < patch.y + patch.height; y++)
        for (int at = (patch.z * shape.s1 + y) * shape.s2 + patch.x, end = at + patch.width;
             at < end; at++)
#endif
    {
        const V first = firsts[at], second = seconds[at];
        const int first_scale = scale_of(first), second_scale = scale_of(second);
        if (row != tally.row || !fits_digits(first_scale, tally.bases[0]) ||
            !fits_digits(second_scale, tally.bases[1])) {
            hand_in(&tally, table);
            const Tally fresh = {row,
                                 0,
                                 {0},
                                 {first_scale < 0 ? tally.bases[0] : digits_around(first_scale),
                                  second_scale < 0 ? tally.bases[1] : digits_around(second_scale)}};
            tally = fresh;
        }
        add_pixel(&tally, first, second, is_all_bright.s0 || first > first_level,
                  is_all_bright.s1 || second > second_level);
    }
    hand_in(&tally, table);
}
