// The noise in each cell of a grid, and the peaks of a difference of Gaussians that rise above it.
//
// Vectors are (z, y, x). Places are counted from the frame's corner and cells lie on the frame's
// grid, so that no result depends on the tile.
#include "common.h"
#include "measure/spot_list.h"
#pragma OPENCL FP_CONTRACT OFF

#define STRETCH 8  // pixels of a row for each work-item; they lie between the same cells' centres
#define RING 16  // points around a spot
#define LEAST_DROP 0.4f  // of a spot's height; an edge hardly drops along itself
#define FITTED_PLACES 20

#define ON_AXIS(vector, axis) ((axis) == 0 ? (vector).s0 : (axis) == 1 ? (vector).s1 : (vector).s2)
#define STEP_ALONG(axis) ((int4)((axis) == 0, (axis) == 1, (axis) == 2, 0))

INLINE float total_of(float16 v)
{
    const float4 quarter = (v.lo.lo + v.lo.hi) + (v.hi.lo + v.hi.hi);
    return (quarter.s0 + quarter.s1) + (quarter.s2 + quarter.s3);
}

INLINE float least_of(float16 v)
{
    const float4 quarter = fmin(fmin(v.lo.lo, v.lo.hi), fmin(v.hi.lo, v.hi.hi));
    return fmin(fmin(quarter.s0, quarter.s1), fmin(quarter.s2, quarter.s3));
}

// The first `count` of sixteen pixels, and NaN for the rest.
INLINE float16 load_pixels(__global const T *first, int count)
{
    if (count >= 16) return convert_float16(vload16(0, first));
    float pixels[16];
#pragma unroll
    for (int k = 0; k < 16; k++) pixels[k] = k < count ? (float)first[k] : NAN;
    return vload16(0, pixels);
}

// The second differences along x of the `pixels` that `load_pixels` gave.
INLINE float16 second_differences(__global const T *first, int count, float16 pixels)
{
    if (count < 16)
        return (load_pixels(first - 1, count) - pixels) + (load_pixels(first + 1, count) - pixels);
    const float16 left = (float16)((float)first[-1], pixels.s012, pixels.s3456, pixels.s789abcde);
    const float16 right = (float16)(pixels.s12345678, pixels.s9abc, pixels.sdef, (float)first[16]);
    return (left - pixels) + (right - pixels);
}

// The threshold of each cell of a box of `cells` (frames and planes, y, x) from `first_cell` on.
//
// Noise is the root mean square of second differences along y and x, which smooth structure hardly
// enters. `margin` is 1 along the axes that have room for them. A cell that would stick out of the
// frame is moved inside. `source` has the shape `held`, and begins at `corner`.
KERNEL cell_thresholds(__global const T *restrict source, int4 held, int4 corner, int4 shape,
                       int4 cell, int4 margin, int4 first_cell, int4 cells, float per_deviation,
                       float per_photon, __global float *restrict thresholds)
{
    const int item = item_index();
    const int4 place =
        (int4)(item / cells.s2 / cells.s1, item / cells.s2 % cells.s1, item % cells.s2, 0);
    if (place.s0 >= cells.s0) return;
    const int4 size = min(cell, shape - 2 * margin);
    const int4 start = clamp((first_cell + place) * cell, margin, shape - margin - size) - corner;
    source += (place.s0 * held.s1 + start.s1 - margin.s1) * held.s2 + start.s2;

    float16 squares = 0.0f, counts = 0.0f, sums = 0.0f, least = INFINITY;
    for (int x = 0; x < size.s2; x += 16) {
        float16 above = NAN, middle = NAN;
        for (int y = 0; y < size.s1 + 2 * margin.s1; y++) {
            __global const T *first = source + y * held.s2 + x;
            const float16 pixels = load_pixels(first, size.s2 - x);
            const float16 below =
                margin.s2 ? second_differences(first, size.s2 - x, pixels) : pixels;
            const float16 residual = margin.s1 ? (above - middle) + (below - middle) : below;
            const int16 counted = fabs(residual) < INFINITY;
            squares += select((float16)0.0f, residual * residual, counted);
            counts += select((float16)0.0f, (float16)1.0f, counted);
            sums += select((float16)0.0f, pixels, counted);
            least = select(least, pixels, counted & (pixels < least));
            above = middle, middle = below;
        }
    }
    const float count = fmax(total_of(counts), 1.0f), mean = total_of(sums) / count;
    const float variance = total_of(squares) / (count * (margin.s1 ? 6 : 1) * (margin.s2 ? 6 : 1));
    // Noise of a few photons has a long bright tail. The darkest pixel then holds none, so that
    // one photon's worth is the variance over the mean's height above it.
    const float deviation = sqrt(variance), light = fmax(mean - least_of(least), 0.25f * deviation);
    const float photon = light > 0.0f ? variance / light : 0.0f;
    const float rounding = 1e-6f * fabs(mean);
    thresholds[item] = per_deviation * deviation + per_photon * photon + rounding;
}

// Two blurs of one frame's box, which has the shape `held` and begins at `corner`.
typedef struct {
    __global const float *narrow, *wide;
    int4 held, corner, shape;
} Blurs;

INLINE int offset_of(int4 place, int4 held)
{
    return (place.s0 * held.s1 + place.s1) * held.s2 + place.s2;
}

INLINE bool is_inside(int4 place, int4 shape) { return all((place >= 0 & place < shape).s012); }

INLINE float response_inside(const Blurs *blurs, int4 place)
{
    const int at = offset_of(place - blurs->corner, blurs->held);
    return blurs->narrow[at] - blurs->wide[at];
}

INLINE float response(const Blurs *blurs, int4 place)
{
    place.s0 = border_index(place.s0, blurs->shape.s0, MODE_REFLECT);
    place.s1 = border_index(place.s1, blurs->shape.s1, MODE_REFLECT);
    place.s2 = border_index(place.s2, blurs->shape.s2, MODE_REFLECT);
    return response_inside(blurs, place);
}

// Whether it is the highest among `count` neighbours. Of equal ones the first in raster order is.
INLINE bool is_highest(const Blurs *blurs, int4 place, float height, __global const int4 *steps,
                       int count)
{
    for (int k = 0; k < count; k++) {
        const int4 other = place + steps[k];
        if (!is_inside(other, blurs->shape)) continue;
        const float rival = response_inside(blurs, other);
        if (rival > height || !isfinite(rival)) return false;
        if (rival == height && offset_of(steps[k], blurs->held) < 0) return false;
    }
    return true;
}

// How far the response drops along the best path through a peak, which may bend by 45 degrees. So
// the rim of a nucleus has little drop, while a spot beside another has all of its height.
INLINE float least_drop(const Blurs *blurs, int4 place, float height, __global const int4 *ring)
{
    float around[RING], path = 0.0f;
#pragma unroll
    for (int k = 0; k < RING; k++) {  // past the image's edge, a path is taken to go straight on
        const int4 point =
            is_inside(place + ring[k], blurs->shape) ? place + ring[k] : place - ring[k];
        around[k] = is_inside(point, blurs->shape) ? response_inside(blurs, point) : 0.0f;
    }
#pragma unroll
    for (int k = 0; k < RING; k++) {
        const float opposite =
            fmax(fmax(around[(k + 6) % RING], around[(k + 7) % RING]), around[(k + 8) % RING]);
        path = fmax(path, fmin(around[k], opposite));
    }
    return height - path;
}

// One frame's pixels within `halo` of a peak, which `centre` points to.
typedef struct {
    __global const T *centre;
    int4 held, low, high, halo;  // `low` and `high` are the steps to the image's edges
} Pixels;

// The run of pixels equal to the peak's through `from`, as its first and last step from the peak.
INLINE int2 equal_run(const Pixels *pixels, int4 from, int axis)
{
    const int stride = offset_of(STEP_ALONG(axis), pixels->held),
              halo = ON_AXIS(pixels->halo, axis);
    int2 run = ON_AXIS(from, axis);
    __global const T *line = pixels->centre + (offset_of(from, pixels->held) - run.s0 * stride);
    while (run.s0 > max(ON_AXIS(pixels->low, axis), -halo) &&
           line[(run.s0 - 1) * stride] == *pixels->centre)
        run.s0--;
    while (run.s1 < min(ON_AXIS(pixels->high, axis), halo) &&
           line[(run.s1 + 1) * stride] == *pixels->centre)
        run.s1++;
    return run;
}

// A saturated spot has a flat top. If that is wide, the response peaks around its rim, and each of
// those peaks is moved to the top's middle. One that outgrows the halo is no spot.
enum { NARROW, WIDE, ENDLESS };
INLINE int flat_top(const Pixels *pixels, float4 sigma, float shifts[3])
{
    int4 middle = 0;
    int kind = NARROW;
    for (int turn = 0; turn < 6; turn++) {
        const int axis = 2 - turn % 3, halo = ON_AXIS(pixels->halo, axis);
        const int2 run = equal_run(pixels, middle, axis);
        const bool is_endless = halo && (run.s0 == -halo || run.s1 == halo);
        if (axis && halo && run.s1 - run.s0 < 2) return NARROW;
        if (axis && is_endless) return ENDLESS;
        if (axis && run.s1 - run.s0 > 3.5f * ON_AXIS(sigma, axis)) kind = WIDE;
        shifts[axis] = is_endless ? 0.0f : 0.5f * (run.s0 + run.s1);
        middle += STEP_ALONG(axis) * (convert_int_rte(shifts[axis]) - ON_AXIS(middle, axis));
    }
    return kind;
}

// The response along an axis to a spot of this sigma, at a distance from it. `share` is the wide
// blur's peak over the narrow one's.
INLINE float profile(float distance, float sigma, float share)
{
    const float exponent = -0.5f * (distance / sigma) * (distance / sigma);
    return exp(exponent / 2.0f) - share * exp(exponent / (1.0f + WIDENING * WIDENING));
}

// How far the spot lies from its peak's pixel along one axis, of which `step` is a pixel.
INLINE float shift_along(const Blurs *blurs, int4 place, float height, int4 step, int at,
                         int length, float sigma, float share)
{
    const int reach = (int)(2.0f * sigma);
    if (min(at, length - 1 - at) >= reach) {  // the top of a parabola
        const float before = height - response(blurs, place - step);
        const float after = height - response(blurs, place + step);
        return before + after > 0.0f ? 0.5f * (before - after) / (before + after) : 0.0f;
    }
    // The blurs reflect the image, and a spot near its edge runs into its own reflection. So find
    // where a spot and its reflections fit the response best.
    const float first = fmax(-sigma, (float)-at), last = fmin(sigma, (float)(length - 1 - at));
    float best = 0.0f, best_fit = 0.0f;
    for (int k = 0; k <= FITTED_PLACES; k++) {
        const float shift = first + (last - first) * k / FITTED_PLACES;
        float product = 0.0f, squares = 0.0f;
        for (int x = max(-reach, -at); x <= min(reach, length - 1 - at); x++) {
            const float expected = profile(x - shift, sigma, share) +
                                   profile(2.0f * at + 1.0f + x + shift, sigma, share) +
                                   profile(2.0f * (length - at) - 1.0f - x - shift, sigma, share);
            product += expected * response_inside(blurs, place + x * step);
            squares += expected * expected;
        }
        const float fit = product / sqrt(squares);
        if (fit > best_fit) best = shift, best_fit = fit;
    }
    return best;
}

// Lists the spots from `start` to `stop` in any order. All are counted, even if they do not fit.
//
// `steps` has the steps to a ring around the spot, and then the `neighbours` that it must
// top, nearest first. `to_contrast` turns a response into the height of the spot that gives it.
// `thresholds` has a box of `cells` for each frame; where it is null, `threshold` holds. The
// reflection makes pixels near an edge noisier: `edge_noise` has the factor for each distance.
KERNEL find_peaks(__global const T *restrict source, int4 source_held, int4 source_corner,
                  int4 halo, __global const float *restrict narrow,
                  __global const float *restrict wide, int4 held, int4 corner, int4 shape,
                  int4 start, int4 stop, int frames, __global const int4 *restrict steps,
                  int neighbours, float4 sigma, float share, float to_contrast, float threshold,
                  __global const float *restrict thresholds, int4 cell_bits, int4 first_cell,
                  int4 cells, __global const float4 *restrict edge_noise, int edge_reach,
                  __global Spot *restrict spots, int room, __global int *index, int buckets)
{
    const int4 size = stop - start;
    const int across = divide_up(stop.s2, STRETCH) - start.s2 / STRETCH;
    const int row = item_index() / across, frame = row / size.s1 / size.s0;
    if (frame >= frames) return;
    const int first = (start.s2 / STRETCH + item_index() % across) * STRETCH;
    int4 place = (int4)(start.s0 + row / size.s1 % size.s0, start.s1 + row % size.s1,
                        max(first, start.s2), 0);
    const int last = min(first + STRETCH, stop.s2),
              frame_start = frame * held.s0 * held.s1 * held.s2;
    const Blurs blurs = {narrow + frame_start, wide + frame_start, held, corner, shape};

    if (thresholds) {  // the highest of the four nearest cells, since noise may change within one
        const int4 cell = (int4)1 << cell_bits;
        const int4 low = max(((place - (cell >> 1)) >> cell_bits) - first_cell, (int4)0);
        const int4 high = min(((place + (cell >> 1)) >> cell_bits) - first_cell, cells - 1);
        thresholds += (frame * cells.s0 + low.s0) * cells.s1 * cells.s2;
        __global const float *above = thresholds + low.s1 * cells.s2,
                             *below = thresholds + high.s1 * cells.s2;
        threshold = fmax(fmax(above[low.s2], above[high.s2]), fmax(below[low.s2], below[high.s2]));
    }
    const int line = offset_of(place - corner, held) - place.s2;
    for (; place.s2 < last; place.s2++) {
        const float height = blurs.narrow[line + place.s2] - blurs.wide[line + place.s2];
        const float contrast = height * to_contrast;
        if (!(contrast > threshold)) continue;
        if (!is_highest(&blurs, place, height, steps + RING, neighbours)) continue;
        const int source_start = frame * source_held.s0 * source_held.s1 * source_held.s2;
        const Pixels pixels = {source + source_start +
                                   offset_of(place - source_corner, source_held),
                               source_held, -place, shape - 1 - place, halo};
        float shifts[3];
        const int top = flat_top(&pixels, sigma, shifts);
        if (top == ENDLESS) continue;
        const float drop = top == WIDE ? height : least_drop(&blurs, place, height, steps);
        if (!(drop > LEAST_DROP * height)) continue;
        if (thresholds) {
            const int4 depth = min(min(place, shape - 1 - place), (int4)edge_reach);
            const float noise =
                edge_noise[depth.s0].s0 * edge_noise[depth.s1].s1 * edge_noise[depth.s2].s2;
            if (!(drop * to_contrast > threshold * noise)) continue;
        }

        const int slot = atomic_inc(index);
        if (slot >= room) continue;
        __global Spot *spot = spots + slot;
        int4 nearest = 0;
        for (int axis = 0; axis < 3; axis++) {
            const int at = ON_AXIS(place, axis), length = ON_AXIS(shape, axis);
            const float shift = top == WIDE ? shifts[axis]
                                            : shift_along(&blurs, place, height, STEP_ALONG(axis),
                                                          at, length, ON_AXIS(sigma, axis), share);
            spot->shifts[axis] = clamp(shift, (float)-at, (float)(length - 1 - at));
            nearest += STEP_ALONG(axis) * convert_int_rte(spot->shifts[axis]);
        }
        spot->intensity.value = pixels.centre[offset_of(nearest, source_held)];
        spot->is_flat = top == WIDE;
        spot->contrast = contrast;
        // Near an edge or on a flat top, the pixel that holds a spot's centre is not its peak's.
        const int before = frame * size.s0 * size.s1 * size.s2;
        spot->peak = before + offset_of(place - start, size);
        spot->centre = before + offset_of(min(max(place + nearest, start), stop - 1) - start, size);
        enter_spot(spots, slot, index, buckets);
    }
}

// The `count` spots in order, in a column of length `pitch` for each field: their peaks, contrasts,
// shifts along the last `ndim` axes, intensities, and a byte that says whether they are flat.
KERNEL order_spots(__global const Spot *restrict spots, int count,
                   __global const int *restrict index, int buckets, int ndim,
                   __global int *restrict listed, int pitch)
{
    if (item_index() >= count) return;
    __global const Spot *spot = spots + item_index();
    const int rank = rank_of(spots, item_index(), index, buckets);
    listed[rank] = spot->peak;
    listed += pitch;
    listed[rank] = as_int(spot->contrast);
    for (int axis = 3 - ndim; axis < 3; axis++) {
        listed += pitch;
        listed[rank] = as_int(spot->shifts[axis]);
    }
    __global T *intensities = (__global T *)(listed + pitch);
    intensities[rank] = spot->intensity.value;
    ((__global uchar *)(intensities + pitch))[rank] = spot->is_flat;
}
