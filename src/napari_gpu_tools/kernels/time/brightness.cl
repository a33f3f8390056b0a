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

// The sum and the squares of the values above `base`, and the squared steps, in whole rows.
// The last is NaN unless all values are finite and nonzero, as they are in most patches.
INLINE float3 plain_sums(__global const T *source, int height, int pitch, float base)
{
    Floats sum = 0, squares = 0, steps = 0, least = INFINITY;
    for (int y = 0; y < height; y++, source += pitch) {
#pragma unroll 4
        for (int x = 0; x < PATCH_WIDTH; x += LANES) {
            const Floats value = TO_FLOATS(load_pixels(source + x, LANES));
            sum += value - base, squares += (value - base) * (value - base);
            least = fabs(value) < least ? fabs(value) : least;
            const int from = min(x, PATCH_WIDTH - LAG - LANES);  // a row's last pairs end with it
            const Floats step = TO_FLOATS(load_pixels(source + from + LAG, LANES)) -
                                TO_FLOATS(load_pixels(source + from, LANES));
            steps += LANE_NUMBERS + from >= x ? step * step : (Floats)0;
        }
    }
    const float all_squares = sum_of_lanes(squares);
    const bool is_plain = least_of_lanes(least) > 0.0f && all_squares < INFINITY;
    return (float3)(sum_of_lanes(sum), all_squares, is_plain ? sum_of_lanes(steps) : NAN);
}

INLINE void store_fields(__global float *first, int pitch, float8 sums, float4 ends, float base)
{
    float fields[13];
    vstore8(sums, 0, fields), vstore4(ends, 2, fields), fields[12] = base;
#pragma unroll
    for (int k = 0; k < 13; k++) first[k * pitch] = fields[k];
}

// A row of `patches` for each of _FIELDS in ops/time/_brightness.py. Zeros are counted apart, since
// they may be the margin that a shift has left. Pairs lie LAG apart in a row of the patch.
KERNEL describe_patches(__global const T *restrict source, int4 shape,
                        __global float *restrict target, int patches)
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

    target += item_index();
    if (width == PATCH_WIDTH) {
        const float3 plain = plain_sums(source, height, shape.s2, base);
        if (!isnan(plain.s2)) {
            const float2 pairs = (float2)((float)(height * (width - LAG)), plain.s2);
            const float8 sums = (float8)((float)(height * width), 0.0f, plain.s01, pairs, pairs);
            store_fields(target, patches, sums, (float4)(0, 0, height - 1, width - 1), base);
            return;
        }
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

    const float8 sums = (float8)(sum_of_lanes(count), sum_of_lanes(zeros), sum_of_lanes(sum),
                                 sum_of_lanes(squares), sum_of_lanes(pairs), sum_of_lanes(steps),
                                 sum_of_lanes(all_pairs), sum_of_lanes(all_steps));
    const float4 ends = (float4)(least_of_lanes(top), least_of_lanes(left), -least_of_lanes(bottom),
                                 -least_of_lanes(right));
    store_fields(target, patches, sums, ends, base);
}
