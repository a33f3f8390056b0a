// Linear changes of intensity, each with values of its own for every frame.
#include "common.h"
#include "filters/difference.h"
#include "filters/percentiles.h"
#include "filters/pixelwise.h"
#include "pack.h"

#if T_IS_FLOAT
#define OF_BITS(bits) as_float((uint)(bits))
#else
#define OF_BITS(bits) ((T)(bits))
#endif

// Each frame's lowest and highest finite value, or zeros, from its `rows` rows of the extent
// kernel. A work-group for each frame.
KERNEL join_extents(__global const ulong *restrict extents, int rows, __global T *restrict ends)
{
    __local T lows[GROUP], highs[GROUP];
    const int me = local_index();
    extents += 5 * rows * group_index();
    T low = T_HIGHEST, high = T_LOWEST;
    for (int row = me; row < rows; row += GROUP)
        low = min(low, OF_BITS(extents[5 * row])), high = max(high, OF_BITS(extents[5 * row + 1]));
    for (int span = GROUP / 2; span > 0; span /= 2) {
        if (me >= span && me < 2 * span) lows[me] = low, highs[me] = high;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me < span) low = min(low, lows[me + span]), high = max(high, highs[me + span]);
    }
    if (me) return;
    ends[2 * group_index()] = low <= high ? low : 0;
    ends[2 * group_index() + 1] = low <= high ? high : 0;
}

// `ends` holds each frame's lowest and highest value. Integers come as unsigned bits, whose
// arithmetic may wrap on the way, and still ends between the two.
KERNEL invert(__global const T *restrict source, __global T *restrict target,
              __global const T *restrict ends, int frame_size)
{
    const T low = ends[2 * frame_index(frame_size)], high = ends[2 * frame_index(frame_size) + 1];
#define INVERT_ONE(at, value) target[at] = high - (value) + low;
#define INVERT_PACK(at, values) ((__global PackVector *)target)[at] = high - (values) + low;
    VISIT_VECTORS(source, frame_size, PACK_LENGTH, INVERT_ONE, INVERT_PACK)
}

// Heights are taken from the value just below the low percentile, so an offset costs no digits.
KERNEL normalize_frames(__global const T *restrict source, __global float *restrict target,
                        __global const Percentiles *restrict found, int frame_size)
{
    found += frame_index(frame_size);
#define RISE(from, to) DIFFERENCE((float), OF_BITS(found->bits[to]), OF_BITS(found->bits[from]))
#define BETWEEN(r) (RISE(r, r + 2) * ((uint)found->fractions[r] * 0x1p-32f))
    const T base = OF_BITS(found->bits[0]);
    const float low = BETWEEN(0), rise = RISE(0, 1) + (BETWEEN(1) - low),
                range = rise > 0 ? rise : 1;
#define OUT float
#define MAPPED(value) ((DIFFERENCE((float), value, base) - low) / range)
    MAP_PIXELS(frame_size)
}
