// Compares each pixel with the statistics of its window, given the window's sums as pairs of
// floats. Everything is multiplied through by the window's size, so a flat region, where the
// pixel equals the mean, gives exactly zero and no speckle.
#include "common.h"
#include "filters/pairs.h"

DEFINE_RAGGED_ACCESS(pixels, T)
DEFINE_RAGGED_ACCESS(pairs, ulong)
DEFINE_RAGGED_ACCESS(mask, uchar)

// The sums, `offset` and `r` are in units of the pixels times `scale`. Without `squares` the
// threshold is the mean, and with them it is Sauvola's. They are for `count` pixels from `first`
// on, and `r` has a value for each frame of those.
KERNEL above_local_level(__global const T *restrict image, __global const ulong *restrict sums,
                         __global const ulong *restrict squares, __global uchar *restrict mask,
                         int first, int count, float scale, float2 window, float2 offset, float k,
                         __global const float *restrict r, int frame_size)
{
    const int at = item_index() * LANES, left = count - at;
    if (left <= 0) return;
    image += first, mask += first;
    const Pairs size = pair_of(window.x, window.y), sum = load_pairs(sums + at, left);
    const Pairs pixel = pixel_pairs(load_pixels(image + at, left), scale);
    const Pairs raised = pair_sum(pixel, pair_of(offset.x, offset.y));
    Floats excess = major(pair_difference(pair_product(raised, size), sum));
    if (squares) {
        const Pairs power = pair_product(load_pairs(squares + at, left), size);
        const Floats spread = major(pair_difference(power, pair_product(sum, sum)));
        const Floats deviation = sqrt(fmax(spread, 0.0f)) / window.x;
        float own_r[LANES];
        for (int lane = 0, frame = at / frame_size; lane < LANES; lane++) {
            frame += lane < left && at + lane == (frame + 1) * frame_size;
            own_r[lane] = r[frame];
        }
        excess -= major(sum) * k * (deviation / LOAD_VECTOR(own_r) - 1.0f);
    }
    store_mask(CONVERT_VECTOR(uchar, (excess > 0.0f) & 1), mask + at, left);
}
