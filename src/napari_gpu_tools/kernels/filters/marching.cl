// Short filters along y, x and z in one trip through memory, for GPUs: a weighted sum, or with
// IS_MINIMUM the least key. Vectors are (z, y, x). The constant border mode is not served.
//
// A work-group marches a patch of WIDTH by HEIGHT through a stretch of planes. It filters each
// plane along y and then x in local memory, while the next plane is on its way. Along z, a
// work-item keeps an unfinished output for each tap in registers, and adds the new plane to all.
// Sums are chains of fused multiply-adds in tap order, as in separable.cl.
//
// Registers cannot be indexed, so the RADIUS along y and x is a constant. It bounds that along z.
// With PAIRED, each value holds the keys of two patches, one below the other.
#include "common.h"
#include "filters/paired_keys.h"

#define SLOW_TO_BUILD

#define TAPS (2 * RADIUS + 1)
#define ACROSS 4  // a work-item's outputs in each plane
#define DOWN 8    // those along y, before that
#define HEIGHT (GROUP * ACROSS / WIDTH)
#define SPAN (WIDTH + 2 * RADIUS)
#define PITCH ((SPAN + 3) / 4 * 4)
#define STAGED (SPAN * (HEIGHT + 2 * RADIUS))
#define FETCHED ((STAGED + GROUP - 1) / GROUP)
#define UNROLLED(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)
#define EACH_PATCH UNROLLED(patch, 1 + PAIRED)

#if IS_MINIMUM
#include "filters/sort_keys.h"
typedef uint Value;
typedef uint4 Value4;
typedef T Result;
typedef PASTE(T, 4) Result4;
#if PAIRED
#define ENTERING(pixels) ((pixels[0] + pixels[1] * 65536u) ^ flip * 65537u)
#define LEAVING(keys) ((T)((keys ^ flip * 65537u) >> 16 * patch))
#else
#define ENTERING(pixels) TO_KEY((uint)pixels[0], flip)
#define LEAVING(key) ((T)FROM_KEY(key, flip))
#endif
#define NOTHING UINT_MAX
#define ADD_TAP(weight, value, earlier) least(value, earlier)
#else
typedef float Value, Result;
typedef float4 Value4, Result4;
// A GPU converts integers slowly, and small ones can be put straight into a float's digits.
#define ENTERING(pixels)                                                              \
    (T_BYTES <= 2 && T_LOWEST == 0 ? as_float(0x4B000000 | (uint)pixels[0]) - 0x1p23f \
                                   : (float)pixels[0])
#define LEAVING(sum) (sum)
#define NOTHING 0.0f
#define ADD_TAP(weight, value, earlier) fma(weight, value, earlier)
#include "filters/quotient.h"
DEFINE_QUOTIENT(float)
#endif

// outputs[i] is made from inputs[i] and those after it.
#define FILTER_RUN(outputs, count, inputs, weights)                                          \
    if (IS_MINIMUM && TAPS >= count) {                                                       \
        Value part = inputs[count - 1]; /* All windows share their middle. */                \
        UNROLLED(i, TAPS - count) part = least(part, inputs[count + i]);                     \
        UNROLLED(i, count)                                                                   \
            outputs[count - 1 - i] = part = i ? least(part, inputs[count - 1 - i]) : part;   \
        UNROLLED(i, count - 1) {                                                             \
            part = i ? least(part, inputs[TAPS + i]) : inputs[TAPS];                         \
            outputs[i + 1] = least(outputs[i + 1], part);                                    \
        }                                                                                    \
    } else {                                                                                 \
        UNROLLED(i, count) outputs[i] = IS_MINIMUM ? inputs[i] : NOTHING;                    \
        UNROLLED(tap, TAPS) UNROLLED(i, count) if (tap || !IS_MINIMUM)                       \
            outputs[i] = ADD_TAP(weights[tap], inputs[i + tap], outputs[i]);                 \
    }

// The least and greatest value over a work-group, through local memory that is free by now.
INLINE void store_range(float2 own, __local float *shared, __global ulong2 *range)
{
    const int me = local_index();
    for (int span = GROUP / 2; span > 0; span /= 2) {
        if (me >= span && me < 2 * span) shared[me] = own.x, shared[GROUP + me] = own.y;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me < span)
            own = (float2)(fmin(own.x, shared[me + span]), fmax(own.y, shared[GROUP + me + span]));
    }
    if (me == 0) *range = (ulong2)(as_uint(own.x), as_uint(own.y));
}

#define JOINED(a, last)                                                                      \
    {a.s0, a.s1, a.s2, a.s3, a.s4, a.s5, a.s6, a.s7, a.s8, a.s9, a.sa, a.sb, a.sc, a.sd, a.se, \
     a.sf, last}

// No branch comes between the reads, or the work-item would wait for them there.
#define FETCH(step)                                                                          \
    UNROLLED(i, FETCHED) EACH_PATCH \
        fetched[i][patch] = source[plane_starts[step] + offsets[i][patch]];
#define STAGE UNROLLED(i, FETCHED) staged[me + i * GROUP] = ENTERING(fetched[i]);
#define NOTE(value) \
    if (!IS_MINIMUM) range = (float2)(fmin(range.x, (float)value), fmax(range.y, (float)value));

// `held` is the source's shape, and the target's box of it has `start` and `shape`. A work-group
// makes `stretch` planes of one frame. Weights are arguments, which need no registers: the first 16
// of each axis, and each one's 17th. Those along z end where those of the other axes do.
// Sums are divided by `divisor`, and `ranges` gets the bits of each work-group's least and
// greatest.
KERNEL march(__global const T *restrict source, __global Result *restrict target, int4 held,
             int4 start, int4 shape, int stretch, int z_radius, int mode, float16 z_first,
             float16 y_first, float16 x_first, float4 lasts, float divisor, uint flip,
             __global ulong2 *ranges)
{
    __local Value staged[FETCHED * GROUP];
    __local Value4 band[PITCH * HEIGHT / 4];
    __local int plane_starts[LONGEST_STRETCH + 2 * RADIUS + 2];
    const float z_weights[] = JOINED(z_first, lasts.s0), y_weights[] = JOINED(y_first, lasts.s1);
    const float x_weights[] = JOINED(x_first, lasts.s2);
    const int me = local_index(), group = group_index();
    const int across = divide_up(shape.s2, WIDTH), down = divide_up(shape.s1, HEIGHT << PAIRED);
    const int stretches = divide_up(shape.s0, stretch), layer = group / (across * down);
    const int left = group % across * WIDTH, top = group / across % down * (HEIGHT << PAIRED);
    const int frame = layer / stretches, first = layer % stretches * stretch;
    const int steps = min(stretch, shape.s0 - first) + 2 * z_radius;
    const int x = me % (WIDTH / ACROSS) * ACROSS, y = me / (WIDTH / ACROSS);
    int place =
        ((frame * shape.s0 + first) * shape.s1 + min(top + y, shape.s1)) * shape.s2 + left + x;

    // Where each plane lies, and a work-item's share of it. Spare reads repeat needed ones.
    for (int step = me; step < steps + 2; step += GROUP) {
        const int z = start.s0 + first - z_radius + min(step, steps - 1);
        plane_starts[step] = (frame * held.s0 + border_index(z, held.s0, mode)) * held.s1 * held.s2;
    }
    int offsets[FETCHED][1 + PAIRED];
    T fetched[FETCHED][1 + PAIRED];
    UNROLLED(i, FETCHED) EACH_PATCH {
        const int at = min(me + i * GROUP, STAGED - 1);
        const int2 padded = (int2)(top + patch * HEIGHT + at / SPAN, left + at % SPAN);
        const int2 wanted = start.s12 + min(padded - RADIUS, shape.s12 + RADIUS - 1);
        offsets[i][patch] = border_index(wanted.s0, held.s1, mode) * held.s2 +
                            border_index(wanted.s1, held.s2, mode);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    FETCH(0) STAGE FETCH(1)

    Value pending[2 * RADIUS][ACROSS];
    UNROLLED(tap, 2 * RADIUS) UNROLLED(i, ACROSS) pending[tap][i] = NOTHING;
    float2 range = (float2)(INFINITY, -INFINITY);
    for (int step = 0; step < steps; step++) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me < SPAN * HEIGHT / DOWN) {
            const int row = me / SPAN * DOWN, column = me % SPAN;
            Value inputs[DOWN + 2 * RADIUS], outputs[DOWN];
            UNROLLED(i, DOWN + 2 * RADIUS) inputs[i] = staged[(row + i) * SPAN + column];
            FILTER_RUN(outputs, DOWN, inputs, y_weights)
            UNROLLED(i, DOWN) ((__local Value *)band)[(row + i) * PITCH + column] = outputs[i];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        STAGE FETCH(step + 2)

        Value window[PITCH - WIDTH + ACROSS], plane[ACROSS], done[ACROSS];
        UNROLLED(i, (PITCH - WIDTH) / 4 + 1) {
            const Value4 four = band[(y * PITCH + x) / 4 + i];
            window[4 * i] = four.s0, window[4 * i + 1] = four.s1;
            window[4 * i + 2] = four.s2, window[4 * i + 3] = four.s3;
        }
        FILTER_RUN(plane, ACROSS, window, x_weights)
        UNROLLED(i, ACROSS) done[i] = ADD_TAP(z_weights[TAPS - 1], plane[i], pending[TAPS - 2][i]);
        UNROLLED(radius, RADIUS) {
            if (radius == z_radius) break;
            UNROLLED(k, 2) UNROLLED(i, ACROSS) {
                const int tap = TAPS - 2 - 2 * radius - k;
                const Value earlier = tap ? pending[max(tap - 1, 0)][i] : NOTHING;
                pending[tap][i] = ADD_TAP(z_weights[tap], plane[i], earlier);
            }
        }
        if (step < 2 * z_radius) continue;
#if !IS_MINIMUM
        if (divisor != 1.0f) UNROLLED(i, ACROSS) done[i] = quotient(done[i], divisor);
#endif
        EACH_PATCH if (top + patch * HEIGHT + y < shape.s1 && left + x < shape.s2) {
            __global Result *own = target + (place + patch * HEIGHT * shape.s2);
            if (shape.s2 % ACROSS == 0) {
                *(__global Result4 *)own = (Result4)(LEAVING(done[0]), LEAVING(done[1]),
                                                     LEAVING(done[2]), LEAVING(done[3]));
                UNROLLED(i, ACROSS) NOTE(done[i])
            } else UNROLLED(i, ACROSS) if (left + x + i < shape.s2) {
                own[i] = LEAVING(done[i]);
                NOTE(done[i])
            }
        }
        place += shape.s1 * shape.s2;
    }
#if !IS_MINIMUM
    barrier(CLK_LOCAL_MEM_FENCE);
    store_range(range, (__local float *)staged, ranges + group);
#endif
}
