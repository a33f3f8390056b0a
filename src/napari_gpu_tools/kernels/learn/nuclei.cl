// Takes planes to the scale at which a model of nuclei works, and its outputs back.
//
// The "fine" grid is the image's, and the "coarse" one the network's; one coarse pixel spans `zoom`
// fine ones. A box is (x, y, width, height) in its grid. Places are worked out in the whole grid,
// so that a pixel's bits do not depend on the tile.
#include "common.h"
#include "learn/nuclei.h"
#include "nn/shapes.h"

#define OUTSIDE 255

// The mean of up to three colours, which lie `pitch` apart.
INLINE float grey_at(__global const T *source, int at, int colours, int pitch)
{
    float sum = 0.0f;
    for (int colour = 0; colour < colours; colour++) sum += (float)source[at + colour * pitch];
    return sum / colours;
}

KERNEL make_grey(__global const T *restrict source, __global float *restrict target, int colours,
                 int count)
{
    const int at = item_index();
    if (at < count) target[at] = grey_at(source, at, colours, count);
}

// Shows the planes from `first_plane` on, with the intensities `range` at 0 and 1.
KERNEL show_planes(__global const T *restrict source, __global float *restrict target, int colours,
                   int pitch, int first_plane, int4 fine, int4 coarse, int2 grid, float2 zoom,
                   int2 taps, float2 range, int count)
{
    const int at = item_index();
    if (at >= count) return;
    int plane = at;
    const int column = coarse.x + take(&plane, coarse.z), row = coarse.y + take(&plane, coarse.w);
    const float2 centre = fma((float2)(column, row) + 0.5f, zoom, (float2)(-0.5f));
    source += (first_plane + plane) * fine.w * fine.z;
    float sum = 0.0f;
    for (int i = 0; i < taps.y; i++) {
        const Between y = between(centre.y + tap_offset(i, taps.y, zoom.y / taps.y), grid.y);
        for (int k = 0; k < taps.x; k++) {
            const Between x = between(centre.x + tap_offset(k, taps.x, zoom.x / taps.x), grid.x);
#define PLACE(row, column) (((row) - fine.y) * fine.z + (column) - fine.x)
#define SHOWN(row, column) \
    limited((grey_at(source, PLACE(row, column), colours, pitch) - range.x) / range.y)
            sum += INTERPOLATED(SHOWN, y, x);
        }
    }
    target[at] = sum / (taps.x * taps.y);
}

// The second output as a share of the way to a nucleus's centre, under a binomial blur of 5×5: the
// network follows the chromatin's texture a little, and each ripple could become a seed.
KERNEL smooth_depths(__global const float *restrict logits, __global float *restrict depths,
                     int4 coarse, int count)
{
    const int at = item_index();
    if (at >= count) return;
    int plane = at;
    const int x = take(&plane, coarse.z), y = take(&plane, coarse.w);
    logits += (2 * plane + 1) * coarse.w * coarse.z;
    const float weights[5] = {1.0f / 16, 4.0f / 16, 6.0f / 16, 4.0f / 16, 1.0f / 16};
    float sum = 0.0f;
    UNROLL for (int i = 0; i < 25; i++) {
        const int row = clamp(y + i / 5 - 2, 0, coarse.w - 1);
        const float logit = logits[row * coarse.z + clamp(x + i % 5 - 2, 0, coarse.z - 1)];
        sum += weights[i / 5] * weights[i % 5] / (1.0f + exp(-logit));
    }
    depths[at] = sum;
}

// Each nucleus becomes a valley, from 0 at its centre to 254 at its edge.
KERNEL carve_valleys(__global const float *restrict logits, __global const float *restrict depths,
                     __global uchar *restrict target, int first_plane, int4 fine, int4 coarse,
                     int2 grid, float2 zoom, int count)
{
    const int at = item_index();
    if (at >= count) return;
    int plane = at;
    const int column = fine.x + take(&plane, fine.z), row = fine.y + take(&plane, fine.w);
    const Between y = between((row + 0.5f) / zoom.y - 0.5f, grid.y);
    const Between x = between((column + 0.5f) / zoom.x - 0.5f, grid.x);
#define VALUE(row, column) values[((row) - coarse.y) * coarse.z + (column) - coarse.x]
    __global const float *values = logits + 2 * plane * coarse.w * coarse.z;
    const bool is_inside = INTERPOLATED(VALUE, y, x) > 0.0f;
    values = depths + plane * coarse.w * coarse.z;
    const float height = (OUTSIDE - 1) * (1.0f - INTERPOLATED(VALUE, y, x));
    target[first_plane * fine.w * fine.z + at] = is_inside ? convert_uchar_sat(height) : OUTSIDE;
}
