// Short filters along y, x and z in one trip through memory, for GPUs: a weighted sum, or with
// IS_MINIMUM the least key. Vectors are (z, y, x). The constant border mode is not served.
//
// A work-group marches a patch of WIDTH by HEIGHT through a stretch of planes. It filters each
// plane along y and then x in local memory, while the next plane is on its way. Along z, a
// work-item keeps an unfinished output for each tap in registers, and adds the new plane to all.
// Sums are chains of fused multiply-adds in tap order, as in separable.cl.
//
// Registers cannot be indexed, so RADIUS, that along y and x, is a constant. Along z it is at most that.
#include "common.h"

#define SLOW_TO_BUILD

#define TAPS (2 * RADIUS + 1)
#define ACROSS 4  // a work-item's outputs in each plane
#define HEIGHT (GROUP * ACROSS / WIDTH)
#define DOWN (HEIGHT < Y_RUN ? HEIGHT : Y_RUN)  // its outputs along y, before that
#define RUNS ((HEIGHT + DOWN - 1) / DOWN)
#define SPAN (WIDTH + 2 * RADIUS)
#define MARGIN ((RADIUS + 3) / 4 * 4)  // so that pixels are read in aligned fours
#define FOURS (WIDTH / 4 + MARGIN / 2)  // in a row
#define ROWS (HEIGHT + 2 * RADIUS)
#define FETCHED ((FOURS * ROWS + GROUP - 1) / GROUP)
#define UNROLLED(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)

typedef PASTE(T, 4) Pixel4;
#if IS_MINIMUM
#include "filters/sort_keys.h"
typedef uint Value;
typedef uint4 Value4;
typedef T Result;
typedef Pixel4 Result4;
#define ENTERING(pixel) TO_KEY((uint)(pixel), flip)
#define LEAVING(key) ((T)FROM_KEY(key, flip))
#define NOTHING UINT_MAX
#define ADD_TAP(weight, value, earlier) min(value, earlier)
#else
typedef float Value, Result;
typedef float4 Value4, Result4;
// A GPU converts integers slowly, and small ones can be put straight into a float's digits.
#define ENTERING(pixel) \
    (T_BYTES <= 2 && T_LOWEST == 0 ? as_float(0x4B000000 | (uint)(pixel)) - 0x1p23f : (float)(pixel))
#define LEAVING(sum) (sum)
#define NOTHING 0.0f
#define ADD_TAP(weight, value, earlier) fma(weight, value, earlier)
#include "filters/quotient.h"
DEFINE_QUOTIENT(float)
#endif

// outputs[i] is made from inputs[i] and those after it.
#define FILTER_RUN(outputs, count, inputs, weights)                                         \
    if (IS_MINIMUM && TAPS >= count) {                                                      \
        Value least = inputs[count - 1]; /* All windows share their middle. */              \
        UNROLLED(i, TAPS - count) least = min(least, inputs[count + i]);                    \
        UNROLLED(i, count) outputs[count - 1 - i] = least = min(least, inputs[count - 1 - i]); \
        UNROLLED(i, count - 1) {                                                            \
            least = i ? min(least, inputs[TAPS + i]) : inputs[TAPS];                        \
            outputs[i + 1] = min(outputs[i + 1], least);                                    \
        }                                                                                   \
    } else {                                                                                \
        UNROLLED(i, count) outputs[i] = NOTHING;                                            \
        UNROLLED(tap, TAPS) UNROLLED(i, count)                                              \
            outputs[i] = ADD_TAP(weights[tap], inputs[i + tap], outputs[i]);                \
    }

// The least and greatest value over a work-group, through local memory that is free by now.
INLINE void store_range(float low, float high, __local float *shared, __global ulong2 *range)
{
    const int me = local_index();
    for (int span = GROUP / 2; span > 0; span /= 2) {
        if (me >= span && me < 2 * span) shared[me] = low, shared[GROUP + me] = high;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me < span) low = fmin(low, shared[me + span]), high = fmax(high, shared[GROUP + me + span]);
    }
    if (me == 0) *range = (ulong2)(as_uint(low), as_uint(high));
}

#define JOINED(a, last) {a.s0, a.s1, a.s2, a.s3, a.s4, a.s5, a.s6, a.s7, a.s8, a.s9, a.sa, a.sb, a.sc, a.sd, a.se, a.sf, last}

// `held` is the source's shape, and the target's box of it has `start` and `shape`. A work-group
// makes `stretch` planes of one frame. Weights are arguments, which need no registers: the first 16
// of each axis, and each one's 17th. Those along z end where those of the other axes do.
// Sums are divided by `divisor`. `ranges`, if given, gets each work-group's least and greatest.
KERNEL march(__global const T *restrict source, __global Result *restrict target, int4 held,
             int4 start, int4 shape, int stretch, int z_radius, int mode, float16 z_first,
             float16 y_first, float16 x_first, float4 lasts, float divisor, uint flip,
             __global ulong2 *ranges)
{
    __local Value4 staged[(RUNS * DOWN + 2 * RADIUS) * FOURS], band[RUNS * DOWN * FOURS];
    __local int plane_starts[LONGEST_STRETCH + 2 * RADIUS + 2];
    const float z_weights[] = JOINED(z_first, lasts.s0), y_weights[] = JOINED(y_first, lasts.s1);
    const float x_weights[] = JOINED(x_first, lasts.s2);
    const int me = local_index(), group = group_index();
    const int across = divide_up(shape.s2, WIDTH), down = divide_up(shape.s1, HEIGHT);
    const int stretches = divide_up(shape.s0, stretch), layer = group / (across * down);
    const int left = group % across * WIDTH, top = group / across % down * HEIGHT;
    const int frame = layer / stretches, first = layer % stretches * stretch;
    const int steps = min(stretch, shape.s0 - first) + 2 * z_radius;
    const int x = me % (WIDTH / ACROSS) * ACROSS, y = me / (WIDTH / ACROSS);
    const int outputs = top + y < shape.s1 ? clamp(shape.s2 - left - x, 0, ACROSS) : 0;
    const bool is_aligned = outputs == ACROSS && shape.s2 % ACROSS == 0;
    int place = ((frame * shape.s0 + first) * shape.s1 + min(top + y, shape.s1 - 1)) * shape.s2 + left + x;
    for (int step = me; step < steps + 2; step += GROUP) {
        const int z = border_index(start.s0 + first - z_radius + min(step, steps - 1), held.s0, mode);
        plane_starts[step] = (frame * held.s0 + z) * held.s1 * held.s2;
    }
    const int first_x = start.s2 + left - MARGIN;
    int offsets[FETCHED];
    uint are_plain = 0;
    Pixel4 fetched[FETCHED];
#define EACH_FETCHED UNROLLED(i, FETCHED) if (me + i * GROUP < FOURS * ROWS)
#define X_OF(i) (first_x + (me + i * GROUP) % FOURS * 4)
    EACH_FETCHED {
        const int row = border_index(start.s1 + top + (me + i * GROUP) / FOURS - RADIUS, held.s1, mode);
        offsets[i] = row * held.s2 + X_OF(i), fetched[i] = 0;
        are_plain |= (X_OF(i) >= 0 && X_OF(i) < held.s2 && (first_x | held.s2) % 4 == 0) << i;
    }
#define PIXEL(i, k) source[at - X_OF(i) + border_index(X_OF(i) + k, held.s2, mode)]
#define FETCH(step)                                                                      \
    EACH_FETCHED {                                                                       \
        const int at = plane_starts[step] + offsets[i];                                  \
        if (are_plain >> i & 1) fetched[i] = *(__global const Pixel4 *)(source + at);    \
        else if (X_OF(i) < start.s2 + shape.s2 + RADIUS)                                 \
            fetched[i] = (Pixel4)(PIXEL(i, 0), PIXEL(i, 1), PIXEL(i, 2), PIXEL(i, 3));   \
    }
#define STAGE                                                                            \
    EACH_FETCHED staged[me + i * GROUP] = (Value4)(ENTERING(fetched[i].s0), ENTERING(fetched[i].s1), \
                                                   ENTERING(fetched[i].s2), ENTERING(fetched[i].s3));
    barrier(CLK_LOCAL_MEM_FENCE);
    FETCH(0) STAGE FETCH(1)

    Value pending[2 * RADIUS][ACROSS];
    UNROLLED(tap, 2 * RADIUS) UNROLLED(i, ACROSS) pending[tap][i] = NOTHING;
    float low = INFINITY, high = -INFINITY;
    for (int step = 0; step < steps; step++) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me < SPAN * RUNS) {
            const int first_value = me / SPAN * DOWN * 4 * FOURS + me % SPAN;
            Value inputs[DOWN + 2 * RADIUS], column[DOWN];
            UNROLLED(i, DOWN + 2 * RADIUS)
                inputs[i] = ((__local Value *)staged)[first_value + MARGIN - RADIUS + i * 4 * FOURS];
            FILTER_RUN(column, DOWN, inputs, y_weights)
            UNROLLED(i, DOWN) ((__local Value *)band)[first_value + i * 4 * FOURS] = column[i];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        STAGE FETCH(step + 2)

        Value window[2 * RADIUS + ACROSS + 2], plane[ACROSS], done[ACROSS];
        UNROLLED(i, (RADIUS + 1) / 2 + 1) {
            const Value4 four = band[y * FOURS + x / 4 + i];
            window[4 * i] = four.s0, window[4 * i + 1] = four.s1;
            window[4 * i + 2] = four.s2, window[4 * i + 3] = four.s3;
        }
        FILTER_RUN(plane, ACROSS, window, x_weights)
        UNROLLED(i, ACROSS) done[i] = ADD_TAP(z_weights[TAPS - 1], plane[i], pending[TAPS - 2][i]);
        UNROLLED(radius, RADIUS) {
            if (radius == z_radius) break;
            UNROLLED(k, 2) UNROLLED(i, ACROSS) {
                const int tap = TAPS - 2 - 2 * radius - k;
                pending[tap][i] = ADD_TAP(z_weights[tap], plane[i], tap ? pending[max(tap - 1, 0)][i] : NOTHING);
            }
        }
        if (step < 2 * z_radius) continue;
#if !IS_MINIMUM
        if (divisor != 1.0f) UNROLLED(i, ACROSS) done[i] = quotient(done[i], divisor);
#endif
        if (is_aligned) {
            *(__global Result4 *)(target + place) =
                (Result4)(LEAVING(done[0]), LEAVING(done[1]), LEAVING(done[2]), LEAVING(done[3]));
            if (!IS_MINIMUM) UNROLLED(i, ACROSS) low = fmin(low, (float)done[i]), high = fmax(high, (float)done[i]);
        } else {
            UNROLLED(i, ACROSS) if (i < outputs) {
                target[place + i] = LEAVING(done[i]);
                if (!IS_MINIMUM) low = fmin(low, (float)done[i]), high = fmax(high, (float)done[i]);
            }
        }
        place += shape.s1 * shape.s2;
    }
#if !IS_MINIMUM
    barrier(CLK_LOCAL_MEM_FENCE);
    store_range(low, high, (__local float *)staged, ranges + group);
#endif
}
