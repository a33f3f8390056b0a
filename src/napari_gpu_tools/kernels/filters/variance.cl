// The variance of a box, pooled from the means and variances of smaller boxes.
//
// Every mean is held as its distance from the pixel at its box's centre. So only differences
// between nearby pixels are ever summed or squared, and the image's offset costs no digits.
#include "common.h"
#include "filters/difference.h"
#include "filters/rows.h"

DEFINE_ROW_READ(pixels, T, MODE_REFLECT)
DEFINE_ROW_READ(moments, float, MODE_REFLECT)

// Pools over `radii`, for the box of shape `part` at `corner`. In the first pass `means` and
// `variances` are null, and in the last `pooled_means` is. A second round measures from the mean
// that the first one found, which a long window needs where its centre is an outlier.
KERNEL pool_variance(__global const T *restrict source, __global const float *restrict means,
                     __global const float *restrict variances, __global float *restrict pooled_means,
                     __global float *restrict pooled_variances, int4 shape, int4 corner, int4 part,
                     int4 radii, int rounds)
{
    const int4 place = place_of(item_index(), part), at = place + corner;
    if (place.s3 >= part.s3) return;
    const int width = shape.s2;
    const float share = 1.0f / ((2 * radii.s0 + 1) * (2 * radii.s1 + 1) * (2 * radii.s2 + 1));
    const int own_row = row_start(at.s3, at.s0, at.s1, shape);
    const VECTOR(T) centre = read_pixels(source + own_row, at.s2, 1, width);

    // Distances are taken from the best guess of the mean so far, so that little has to cancel.
    Floats mean = 0.0f, variance = 0.0f;
    if (means) mean = read_moments(means + own_row, at.s2, 1, width);
    for (int round = 0; round < rounds; round++) {
        Floats sum = 0.0f, squares = 0.0f;
        for (int z = at.s0 - radii.s0; z <= at.s0 + radii.s0; z++) {
            const int plane = border_index(z, shape.s0, MODE_REFLECT);
            for (int y = at.s1 - radii.s1; y <= at.s1 + radii.s1; y++) {
                const int row = row_start(at.s3, plane, border_index(y, shape.s1, MODE_REFLECT), shape);
                for (int x = at.s2 - radii.s2; x <= at.s2 + radii.s2; x++) {
                    const VECTOR(T) pixels = read_pixels(source + row, x, 1, width);
                    Floats distance = DIFFERENCE(TO_FLOATS, pixels, centre) - mean, within = 0.0f;
                    if (means) {
                        distance += read_moments(means + row, x, 1, width);
                        within = read_moments(variances + row, x, 1, width);
                    }
                    sum += distance;
                    squares += fma(distance, distance, within);
                }
            }
        }
        const Floats shift = sum * share;
        mean += shift;
        variance = fma(-shift, shift, squares * share);
    }
    const int first = row_start(place.s3, place.s0, place.s1, part) + place.s2, left = part.s2 - place.s2;
    if (pooled_means) store_floats(mean, pooled_means + first, left);
    store_floats(variance < 0.0f ? (Floats)0.0f : variance, pooled_variances + first, left);
}
