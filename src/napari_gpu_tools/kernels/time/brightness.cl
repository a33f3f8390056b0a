// The sums from which a frame's brightness and contrast follow.
#include "common.h"
#include "time/patches.h"

DEFINE_RAGGED_ACCESS(pixels, T)

#define LAG 2  // interpolation makes the noise of nearer pixels alike
#define ONE_IF(condition) ((condition) ? (Floats)1 : (Floats)0)

INLINE float least_of_lanes(Floats v)
{
    float values[LANES], least = INFINITY;
    STORE_VECTOR(v, values);
    for (int lane = 0; lane < LANES; lane++) least = min(least, values[lane]);
    return least;
}

// The fields of PATCH_FIELDS in ops/time/_brightness.py, for each patch. Zeros are counted apart,
// since they may be the margin that a shift has left. Pairs lie LAG apart in a row of the patch.
KERNEL describe_patches(__global const T *restrict source, int4 shape,
                        __global float *restrict target)
{
    const int4 at = corner_of(item_index(), shape);
    if (at.s3 >= shape.s3) return;
    const int height = min(PATCH_HEIGHT, shape.s1 - at.s1),
              width = min(PATCH_WIDTH, shape.s2 - at.s2);
    source += row_start(at.s3, at.s0, at.s1, shape) + at.s2;

    // Values are taken from one of them, as float sums of squares would lose them beside an offset.
    float base = 0;
    for (int y = 0; y < height && base == 0; y++)
        for (int x = 0; x < width && base == 0; x++) {
            const float value = source[y * shape.s2 + x];
            base = fabs(value) < INFINITY ? value : 0.0f;
        }

    Floats count = 0, zeros = 0, sum = 0, squares = 0, pairs = 0, steps = 0, all_pairs = 0,
           all_steps = 0;
    Floats top = INFINITY, left = INFINITY, bottom = INFINITY,
           right = INFINITY;  // the last two negated
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x += LANES) {
            __global const T *place = source + y * shape.s2 + x;
            const Floats column = TO_FLOATS(LANE_NUMBERS + x),
                         value = TO_FLOATS(load_pixels(place, width - x));
            const Floats next =
                x + LAG < width ? TO_FLOATS(load_pixels(place + LAG, width - x - LAG)) : value;
            const VECTOR(int) is_inside = column < (float)width,
                              is_filled = is_inside & (value != 0.0f);
            const VECTOR(int) is_counted = is_filled & (fabs(value) < INFINITY);
            const VECTOR(int) is_pair =
                (column < (float)(width - LAG)) & (fabs(next - value) < INFINITY);
            const VECTOR(int) is_nonzero_pair = is_pair & is_filled & (next != 0.0f);
            const Floats height_above = is_counted ? value - base : (Floats)0;
            const Floats step = is_pair ? (next - value) * (next - value) : (Floats)0;
            count += ONE_IF(is_counted), zeros += ONE_IF(is_inside & (value == 0.0f));
            sum += height_above, squares += height_above * height_above;
            pairs += ONE_IF(is_nonzero_pair), steps += is_nonzero_pair ? step : (Floats)0;
            all_pairs += ONE_IF(is_pair), all_steps += step;
            top = is_filled ? min(top, (Floats)y) : top, bottom = is_filled ? (Floats)-y : bottom;
            left = is_filled ? min(left, column) : left,
            right = is_filled ? min(right, -column) : right;
        }

    target += 13 * item_index();
    vstore8((float8)(sum_of_lanes(count), sum_of_lanes(zeros), sum_of_lanes(sum),
                     sum_of_lanes(squares), sum_of_lanes(pairs), sum_of_lanes(steps),
                     sum_of_lanes(all_pairs), sum_of_lanes(all_steps)),
            0, target);
    vstore4((float4)(least_of_lanes(top), least_of_lanes(left), -least_of_lanes(bottom),
                     -least_of_lanes(right)), 2, target);
    target[12] = base;
}
