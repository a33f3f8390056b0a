// Short filters along y, x and z in one trip through memory, for GPUs: a weighted sum, or with
// IS_MINIMUM the least key. Vectors are (z, y, x).
//
// A work-group marches a patch of WIDTH by HEIGHT through a stretch of planes. It filters each
// plane along y and then x in local memory, while the next plane is on its way. Along z, a
// work-item keeps an unfinished output for each tap in registers, and adds the new plane to all.
// Sums are chains of fused multiply-adds in tap order, as in separable.cl.
//
// Registers cannot be indexed, so there is code for each radius up to MOST, which is even.
#include "common.h"

#define SLOW_TO_BUILD

#define ACROSS 4  // a work-item's outputs in each plane
#define HEIGHT (GROUP * ACROSS / WIDTH)
#define DOWN (HEIGHT < Y_RUN ? HEIGHT : Y_RUN)  // its outputs along y, before that
#define PITCH (WIDTH + 2 * MOST)
#define STAGED (PITCH * (HEIGHT + 2 * MOST))
#define FETCHED ((STAGED + GROUP - 1) / GROUP)
#define COLUMNS (PITCH * HEIGHT / DOWN)
#define UNROLLED(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)

#if IS_MINIMUM
#include "filters/sort_keys.h"
typedef uint Value;
typedef uint4 Value4;
typedef T Result;
typedef PASTE(T, 4) Result4;
#define ENTERING(pixel) TO_KEY((uint)(pixel), flip)
#define LEAVING(key) ((T)FROM_KEY(key, flip))
#define FIRST_TAP(weight, value) (value)
#define NEXT_TAP(weight, value, earlier) min(value, earlier)
#else
typedef float Value, Result;
typedef float4 Value4, Result4;
#define ENTERING(pixel) ((float)(pixel))
#define LEAVING(sum) (sum)
#define FIRST_TAP(weight, value) fma(weight, value, 0.0f)
#define NEXT_TAP(weight, value, earlier) fma(weight, value, earlier)
#include "filters/quotient.h"
DEFINE_QUOTIENT(float)
#endif

#define AS(radius, WORK) case radius: if (radius <= MOST) { WORK(radius) } break;
#define FOR_RADIUS(radius, WORK)                                                          \
    switch (radius) {                                                                     \
        AS(0, WORK) AS(1, WORK) AS(2, WORK) AS(3, WORK) AS(4, WORK) AS(5, WORK) AS(6, WORK) \
        AS(7, WORK) AS(8, WORK) AS(9, WORK) AS(10, WORK) AS(11, WORK) AS(12, WORK)        \
    }

// outputs[i] is made from inputs[i] and those after it.
#define FILTER_RUN(outputs, count, inputs, taps, weights)                                 \
    if (IS_MINIMUM && taps >= count) {                                                    \
        /* All windows share their middle. */                                             \
        Value least = (inputs)[count - 1];                                                \
        UNROLLED(i, taps - count) least = min(least, (inputs)[count + i]);                \
        UNROLLED(i, count) outputs[count - 1 - i] = least = min(least, (inputs)[count - 1 - i]); \
        UNROLLED(i, count - 1) {                                                          \
            least = i ? min(least, (inputs)[taps + i]) : (inputs)[taps];                  \
            outputs[i + 1] = min(outputs[i + 1], least);                                  \
        }                                                                                 \
    } else {                                                                              \
        UNROLLED(i, count) outputs[i] = FIRST_TAP(weights[0], (inputs)[i]);               \
        UNROLLED(tap, taps - 1) UNROLLED(i, count)                                        \
            outputs[i] = NEXT_TAP(weights[tap + 1], (inputs)[i + tap + 1], outputs[i]);   \
    }

#define ALONG_Y(radius)                                                                   \
    Value inputs[DOWN + 2 * radius];                                                      \
    UNROLLED(i, DOWN + 2 * radius) inputs[i] = staged[at + (MOST - radius + i) * PITCH];  \
    FILTER_RUN(column, DOWN, inputs, (2 * radius + 1), y_weights)

#define ALONG_X(radius) FILTER_RUN(values, ACROSS, window + MOST - radius, (2 * radius + 1), x_weights)

#define ALONG_Z(radius)                                                                   \
    UNROLLED(i, ACROSS) {                                                                 \
        const Value value = values[i];                                                    \
        UNROLLED(done, 2 * radius + 1) {                                                  \
            const int tap = 2 * radius - done;                                            \
            const Value sum = tap ? NEXT_TAP(z_weights[tap], value, pending[max(tap - 1, 0)][i]) \
                                  : FIRST_TAP(z_weights[0], value);                       \
            if (done) pending[tap][i] = sum;                                              \
            else values[i] = sum;                                                         \
        }                                                                                 \
    }

// The least and greatest value over a work-group, through local memory that is free by now.
INLINE void store_range(float low, float high, __local float *shared, __global float2 *range)
{
    const int me = local_index();
    for (int span = GROUP / 2; span > 0; span /= 2) {
        if (me >= span && me < 2 * span) shared[me] = low, shared[GROUP + me] = high;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me < span) low = fmin(low, shared[me + span]), high = fmax(high, shared[GROUP + me + span]);
    }
    if (me == 0) *range = (float2)(low, high);
}

#define JOINED(a, b)                                                                      \
    {a.s0, a.s1, a.s2, a.s3, a.s4, a.s5, a.s6, a.s7, a.s8, a.s9, a.sa, a.sb, a.sc, a.sd, a.se, \
     a.sf, b.s0, b.s1, b.s2, b.s3, b.s4, b.s5, b.s6, b.s7, b.s8}

// `held` is the source's shape, and the target's box of it has `start` and `shape`. A work-group
// makes `stretch` planes of one frame. Weights come in two halves for each axis, as arguments,
// which need no registers. `outside` is the constant that each axis's filter finds past the edge.
// Sums are divided by `divisor`. `ranges`, if given, gets each work-group's least and greatest.
KERNEL march(__global const T *restrict source, __global Result *restrict target, int4 held,
             int4 start, int4 shape, int stretch, int4 radii, int mode, float4 outside,
             float16 z_first, float16 z_rest, float16 y_first, float16 y_rest, float16 x_first,
             float16 x_rest, float divisor, uint flip, __global float2 *ranges)
{
    __local Value staged[STAGED];
    __local Value4 band_in_fours[PITCH * HEIGHT / 4];
    __local Value *band = (__local Value *)band_in_fours;
    const float z_weights[] = JOINED(z_first, z_rest), y_weights[] = JOINED(y_first, y_rest);
    const float x_weights[] = JOINED(x_first, x_rest);
    const int me = local_index(), group = group_index();
    const int across = divide_up(shape.s2, WIDTH), down = divide_up(shape.s1, HEIGHT);
    const int stretches = divide_up(shape.s0, stretch), layer = group / (across * down);
    const int left = group % across * WIDTH, top = group / across % down * HEIGHT;
    const int frame = layer / stretches, first = layer % stretches * stretch;
    const int steps = min(stretch, shape.s0 - first) + 2 * radii.s0, area = held.s1 * held.s2;
    const int x = left + me % (WIDTH / ACROSS) * ACROSS, y = top + me / (WIDTH / ACROSS);
    source += frame * held.s0 * area;
    target += ((frame * shape.s0 + first) * shape.s1 + min(y, shape.s1 - 1)) * shape.s2 + x;

    // Where a work-item's share of each plane lies. What no output needs repeats what some do.
    int offsets[FETCHED];
    T fetched[FETCHED];
    UNROLLED(i, FETCHED) {
        const int2 corner = (int2)(top, left), at = (int2)((me + i * GROUP) / PITCH, (me + i * GROUP) % PITCH);
        const int2 last = min(corner + (int2)(HEIGHT, WIDTH), shape.s12) - 1;
        const int2 wanted = start.s12 + clamp(corner + at - MOST, corner - radii.s12, last + radii.s12);
        const int row = border_index(wanted.s0, held.s1, mode);
        const int column = border_index(wanted.s1, held.s2, mode);
        offsets[i] = (row | column) < 0 ? -1 : row * held.s2 + column;
    }

    Value pending[2 * MOST][ACROSS];
    UNROLLED(tap, 2 * MOST) UNROLLED(i, ACROSS) pending[tap][i] = 0;
    float low = INFINITY, high = -INFINITY;
    // A plane is fetched in one step, staged in the next, and filtered in the third.
    for (int step = -2; step < steps; step++) {
        if (step >= 0) UNROLLED(turn, (COLUMNS + GROUP - 1) / GROUP) {
            const int item = me + turn * GROUP, at = item / PITCH * DOWN * PITCH + item % PITCH;
            if (item >= COLUMNS) continue;
            Value column[DOWN];
            UNROLLED(i, DOWN) column[i] = outside.s2;
            const uint place = start.s2 + left + item % PITCH - MOST;
            if (IS_MINIMUM || mode != MODE_CONSTANT || place < held.s2) FOR_RADIUS(radii.s1, ALONG_Y)
            UNROLLED(i, DOWN) band[at + i * PITCH] = column[i];
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        if (step >= -1) UNROLLED(i, FETCHED) if (me + i * GROUP < STAGED)
            staged[me + i * GROUP] = !IS_MINIMUM && offsets[i] < 0 ? (Value)outside.s1 : ENTERING(fetched[i]);
        const int z = start.s0 + first - radii.s0 + step;
        if (step + 2 < steps) {
            __global const T *plane = source + max(border_index(z + 2, held.s0, mode), 0) * area;
            UNROLLED(i, FETCHED) if (IS_MINIMUM || offsets[i] >= 0) fetched[i] = plane[(uint)offsets[i]];
        }
        if (step >= 0) {
            Value window[ACROSS + 2 * MOST], values[ACROSS];
            __local const Value4 *row = (__local const Value4 *)(band + (y - top) * PITCH + x - left);
            UNROLLED(i, 1 + MOST / 2) {
                const Value4 four = row[i];
                window[4 * i] = four.s0, window[4 * i + 1] = four.s1;
                window[4 * i + 2] = four.s2, window[4 * i + 3] = four.s3;
            }
            UNROLLED(i, ACROSS) values[i] = outside.s0;
            if (IS_MINIMUM || mode != MODE_CONSTANT || (uint)z < held.s0) FOR_RADIUS(radii.s2, ALONG_X)
            FOR_RADIUS(radii.s0, ALONG_Z)
            if (step >= 2 * radii.s0 && y < shape.s1 && x < shape.s2) {
#if !IS_MINIMUM
                if (divisor != 1.0f) UNROLLED(i, ACROSS) values[i] = quotient(values[i], divisor);
                if (ranges) UNROLLED(i, ACROSS) if (x + i < shape.s2)
                    low = fmin(low, values[i]), high = fmax(high, values[i]);
#endif
                if (shape.s2 % ACROSS == 0) {
                    *(__global Result4 *)target = (Result4)(LEAVING(values[0]), LEAVING(values[1]),
                                                            LEAVING(values[2]), LEAVING(values[3]));
                } else {
                    UNROLLED(i, ACROSS) if (x + i < shape.s2) target[i] = LEAVING(values[i]);
                }
                target += shape.s1 * shape.s2;
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (ranges) store_range(low, high, (__local float *)staged, ranges + group);
}
