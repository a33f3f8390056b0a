// Samples an image on an affine grid: the nearest pixel, linearly, or from cubic B-spline
// coefficients (ORDER 0, 1 or 3).
//
// Coordinates are 64-bit fixed point with 32 + `spare_bits` bits of fraction. Integer sums are
// exact, so a voxel's bits do not depend on where its tile starts. A work-group makes a compact
// block, whose reads stay in the cache at any angle, and a work-item makes a run of RUN voxels
// across it. A run is a straight line: if both ends are clear of the borders, all of it is.
//
// Vectors are (z, y, x). Coordinates count from the corner of the box that `source` holds.
#include "common.h"

#define SLOW_TO_BUILD

#pragma OPENCL FP_CONTRACT OFF  // both paths must round alike

#define TAPS (ORDER + 1)
#define PLANES (IS_3D ? TAPS : 1)
#define TOGETHER 4

typedef struct {
    int z, y, x;        // its first voxel
    int count, stride;  // of its voxels in the target; the count may be 0 or less
    int height;         // of the block: the rows between the voxels of a run that goes down
} Run;

// Blocks are 2^shape.s3 wide. Runs go along z, or in thin targets down the rows. Neighbouring
// work-items cover a patch, since a long slanting line of them would touch many cache lines.
INLINE Run find_run(int group, uint me, int4 shape, int along_z)
{
    const int patch_bits = min(shape.s3, PATCH_BITS), height_bits = GROUP_BITS - shape.s3;
    const uint columns = ((shape.s2 - 1) >> shape.s3) + 1;
    const uint layers = along_z ? divide_up(shape.s0, RUN) : shape.s0;
    const uint rest = group / columns, band = rest / layers, line = me >> patch_bits;
    Run run;
    run.height = 1 << height_bits;
    run.x = ((group - rest * columns) << shape.s3) + me
            - ((line - (line >> height_bits)) << patch_bits);
    run.y = (band << height_bits) * (along_z ? 1 : RUN) + (line & (run.height - 1));
    run.z = (rest - band * layers) * (along_z ? RUN : 1);
    run.count = min(RUN, along_z ? shape.s0 - run.z : ((shape.s1 - run.y - 1) >> height_bits) + 1);
    if (run.x >= shape.s2 || run.y >= shape.s1) run.count = 0;
    run.stride = (along_z ? shape.s1 : run.height) * shape.s2;
    return run;
}

typedef struct {
    int3 first;  // the first tap
    uint3 fraction;
} Point;

INLINE Point split(long3 position, int spare_bits)
{
    const long3 rounded = position >> (long3)(spare_bits & 31);
    const Point point = {convert_int3(rounded >> 32) - ORDER / 2, convert_uint3(rounded)};
    return point;
}

INLINE bool is_interior(int3 first, int4 held)
{
    const uint3 starts = as_uint3(max(held.s012 - ORDER, (int3)0)), at = as_uint3(first);
    return (!IS_3D | (at.s0 < starts.s0)) & (at.s1 < starts.s1) & (at.s2 < starts.s2);
}

#if ORDER > 0
INLINE float blend(const float *values, uint fraction)
{
    const float after = as_float(0x3f800000 | fraction >> 9) - 1.0f, before = 1.0f - after;
#if ORDER == 1
    return fma(after, values[1], before * values[0]);
#else
    const float sixth = 1.0f / 6.0f, after2 = after * after, before2 = before * before;
    float sum = before2 * before * sixth * values[0];
    sum = fma(fma(after2, fma(0.5f, after, -1.0f), 4.0f * sixth), values[1], sum);
    sum = fma(fma(before2, fma(0.5f, before, -1.0f), 4.0f * sixth), values[2], sum);
    return fma(after2 * after * sixth, values[3], sum);
#endif
}
#else
INLINE T blend(const T *values, uint fraction) { return values[0]; }
#endif

#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < count; i++)

// Returns the interpolated value, where TAP is an expression of the tap's z, y and x.
#define RETURN_BLEND(TAP, fraction)                            \
    VALUE planes[TAPS], rows[TAPS], taps[TAPS];                \
    EACH(z, PLANES) {                                          \
        EACH(y, TAPS) {                                        \
            EACH(x, TAPS) taps[x] = TAP;                       \
            rows[y] = blend(taps, fraction.s2);                \
        }                                                      \
        planes[z] = blend(rows, fraction.s1);                  \
    }                                                          \
    return IS_3D ? blend(planes, fraction.s0) : planes[0];

// The last plane of taps that a work-item read. Unless a stack is tilted steeply, it is often
// the first plane of the next voxel too, which halves the reads.
typedef struct {
    int offset;
    T taps[TAPS][TAPS];
} Plane;

INLINE VALUE sample_interior(__global const T *restrict source, Point point, int4 strides,
                             Plane *kept)
{
    const int corner = point.first.s0 * strides.s0 + point.first.s1 * strides.s1 + point.first.s2;
#define READ(z) (source + (z * strides.s0 + y * strides.s1) + corner)[x]
#if IS_3D && ORDER == 1
    T before[TAPS][TAPS];
    EACH(y, TAPS) EACH(x, TAPS) before[y][x] = kept->taps[y][x], kept->taps[y][x] = READ(1);
    if (corner != kept->offset) EACH(y, TAPS) EACH(x, TAPS) before[y][x] = READ(0);
    kept->offset = corner + strides.s0;
    RETURN_BLEND(z ? kept->taps[y][x] : before[y][x], point.fraction)
#else
    RETURN_BLEND(READ(z), point.fraction)
#endif
}

// A tap's offset in the source along one axis, or -1 for the constant. The box starts at `start`
// of the axis's `length`; a wrapped box may stick out, and is then stored as it is seen.
INLINE int tap_offset(int tap, int start, int length, int stride, int mode)
{
    if (mode == MODE_WRAP) start = 0;
    const int index = border_index(tap + start, length, mode);
    return index < 0 ? -1 : (index - start) * stride;
}

// Reads first and chooses after, so that no read waits for another.
INLINE VALUE read_or(__global const T *restrict source, int offset, bool is_outside, VALUE cval)
{
    const VALUE value = source[offset];
    return is_outside ? cval : value;
}

INLINE VALUE sample_border(__global const T *restrict source, Point point, int4 strides,
                           int4 start, int4 lengths, int mode, VALUE cval)
{
    int zs[TAPS], ys[TAPS], xs[TAPS];
    EACH(i, TAPS) {
        zs[i] = IS_3D ? tap_offset(point.first.s0 + i, start.s0, lengths.s0, strides.s0, mode) : 0;
        ys[i] = tap_offset(point.first.s1 + i, start.s1, lengths.s1, strides.s1, mode);
        xs[i] = tap_offset(point.first.s2 + i, start.s2, lengths.s2, 1, mode);
    }
    RETURN_BLEND(read_or(source, max(zs[z], 0) + max(ys[y], 0) + max(xs[x], 0),
                         (zs[z] | ys[y] | xs[x]) < 0, cval),
                 point.fraction)
}

// Whether the line between two positions lies wholly beyond one face of the box low..high.
INLINE bool is_beyond(long3 a, long3 b, long4 low, long4 high)
{
#define BEYOND(s) (((a.s < low.s) & (b.s < low.s)) | ((a.s > high.s) & (b.s > high.s)))
    return (IS_3D & BEYOND(s0)) | BEYOND(s1) | BEYOND(s2);
}

// Positions outside low..high give `cval`. `held` is the source's shape.
KERNEL resample(__global const T *restrict source, __global VALUE *restrict target, int4 shape,
                int along_z, long4 corner, long4 z_step, long4 y_step, long4 x_step,
                int spare_bits, long4 low, long4 high, int4 held, int4 strides, int4 start,
                int4 lengths, int mode, VALUE cval)
{
    const Run run = find_run(group_index(), local_index(), shape, along_z);
    if (run.count <= 0) return;
    target += (run.z * shape.s1 + run.y) * shape.s2 + run.x;
    long3 position = corner.s012 + z_step.s012 * (uint)run.z + y_step.s012 * (uint)run.y
                     + x_step.s012 * (uint)run.x;
    const long3 step = (along_z ? z_step : y_step * (uint)run.height).s012;
    const long3 last = position + step * (run.count - 1);
    Plane kept = {-1};

#if ORDER < 3
    bool is_clear = is_interior(split(position, spare_bits).first, held)
                    & is_interior(split(last, spare_bits).first, held);
    // In constant mode, the nearest pixel may be inside for a position that is not.
    if (ORDER == 0)
        is_clear &= !(is_beyond(position, position, low, high) | is_beyond(last, last, low, high));
    if (is_clear) {
        // With no branch between them, the reads of several voxels are under way at once.
        int left = run.count;
        for (; left >= TOGETHER; left -= TOGETHER)
            EACH(i, TOGETHER) {
                *target = sample_interior(source, split(position, spare_bits), strides, &kept);
                position += step, target += run.stride;
            }
#pragma unroll 1
        for (; left > 0; left--, position += step, target += run.stride)
            *target = sample_interior(source, split(position, spare_bits), strides, &kept);
        return;
    }
#endif
    if (is_beyond(position, last, low, high)) {
        EACH(i, RUN) if (i < run.count) target[i * run.stride] = cval;
        return;
    }
#pragma unroll 1
    for (int i = 0; i < run.count; i++, position += step) {
        const Point point = split(position, spare_bits);
        VALUE value = cval;
        if ((ORDER == 3) & is_interior(point.first, held))
            value = sample_interior(source, point, strides, &kept);
        else if (!is_beyond(position, position, low, high))
            value = sample_border(source, point, strides, start, lengths, mode, cval);
        target[i * run.stride] = value;
    }
}

#if IS_3D && ORDER == 1
// The same, for a stack whose planes stay level and get no further apart. A run along z then has
// one place in every plane: each plane is sampled once, and the outputs lie between those values.
KERNEL resample_level(__global const T *restrict source, __global float *restrict target,
                      int4 shape, int along_z, long4 corner, long4 z_step, long4 y_step,
                      long4 x_step, int spare_bits, long4 low, long4 high, int4 held, int4 strides,
                      int4 start, int4 lengths, int mode, float cval)
{
    const Run run = find_run(group_index(), local_index(), shape, true);
    if (run.count <= 0) return;
    target += (run.z * shape.s1 + run.y) * shape.s2 + run.x;
    const long3 position = {corner.s0 + z_step.s0 * (uint)run.z,
                            corner.s12 + y_step.s12 * (uint)run.y + x_step.s12 * (uint)run.x};
    const long3 last = {position.s0 + z_step.s0 * (run.count - 1), position.s12};
    if (is_beyond(position, last, low, high)) {
        EACH(i, RUN) if (i < run.count) target[i * run.stride] = cval;
        return;
    }
    const Point point = split(position, spare_bits);
    const int first = point.first.s0, gaps = split(last, spare_bits).first.s0 - first + 1;
    float planes[RUN + 1];
    if (is_interior(point.first, held) & (first + gaps < held.s0)) {
        source += first * strides.s0 + point.first.s1 * strides.s1 + point.first.s2;
        // All reads are under way before the first is waited for.
        T taps[RUN + 1][TAPS][TAPS];
        EACH(z, RUN + 1) EACH(y, TAPS) EACH(x, TAPS)
            taps[z][y][x] = z <= gaps ? (source + (z * strides.s0 + y * strides.s1))[x] : 0;
        EACH(z, RUN + 1) {
            float rows[TAPS];
            EACH(y, TAPS) {
                const float pair[TAPS] = {taps[z][y][0], taps[z][y][1]};
                rows[y] = blend(pair, point.fraction.s2);
            }
            planes[z] = blend(rows, point.fraction.s1);
        }
    } else {
        int ys[TAPS], xs[TAPS];
        EACH(i, TAPS) {
            ys[i] = tap_offset(point.first.s1 + i, start.s1, lengths.s1, strides.s1, mode);
            xs[i] = tap_offset(point.first.s2 + i, start.s2, lengths.s2, 1, mode);
        }
        EACH(z, RUN + 1) {
            planes[z] = 0;
            if (z > gaps) continue;
            const int plane = tap_offset(first + z, start.s0, lengths.s0, strides.s0, mode);
            // Outputs that are beyond the image have no planes in the box.
            const int offset = clamp(plane, 0, (held.s0 - 1) * strides.s0);
            float rows[TAPS], taps[TAPS];
            EACH(y, TAPS) {
                EACH(x, TAPS) taps[x] = read_or(source, offset + max(ys[y], 0) + max(xs[x], 0),
                                                (plane | ys[y] | xs[x]) < 0, cval);
                rows[y] = blend(taps, point.fraction.s2);
            }
            planes[z] = blend(rows, point.fraction.s1);
        }
    }

    long depth = position.s0;
    int below = first;
    EACH(i, RUN) {
        const long rounded = depth >> (spare_bits & 31);
        if ((int)(rounded >> 32) != below) {
            below++;
            EACH(z, RUN + 1 - i) planes[z] = planes[min(z + 1, RUN)];
        }
        const bool is_outside = (depth < low.s0) | (depth > high.s0);
        if (i < run.count) target[i * run.stride] = is_outside ? cval : blend(planes, rounded);
        depth += z_step.s0;
    }
}
#endif

#if ORDER == 0
// For grids that follow the axes. `offsets` has the source offset that each z, then each y, then
// each x of the target adds, or -1 for the constant.
KERNEL pick(__global const T *restrict source, __global T *restrict target, int4 shape,
            int along_z, __global const int *restrict offsets, T cval)
{
    const Run run = find_run(group_index(), local_index(), shape, along_z);
    if (run.count <= 0) return;
    target += (run.z * shape.s1 + run.y) * shape.s2 + run.x;
    const int x = offsets[shape.s0 + shape.s1 + run.x];
    const int across = offsets[along_z ? shape.s0 + run.y : run.z];
    offsets += along_z ? run.z : shape.s0 + run.y;
    T values[RUN];
    EACH(i, RUN) {
        const int along = i < run.count ? offsets[i * (along_z ? 1 : run.height)] : -1;
        values[i] = (x | across | along) < 0 ? cval : source[x + across + along];
    }
    EACH(i, RUN) if (i < run.count) target[i * run.stride] = values[i];
}
#endif
