// One level of a reduction along the middle axis of (outer, length, inner), down to `parts`.
// Part p takes steps p, p + parts, ..., so neighbouring work-items read neighbours whatever
// `inner` is. The order of a sum depends only on the length.
#include "common.h"

#define FOR_EACH_STEP(BODY)                                                        \
    const long at = long_item_index(), slab = parts * inner, block = at / slab;    \
    if (block >= outer) return;                                                    \
    source += block * length * inner;                                              \
    for (long i = at - block * slab; i < length * inner; i += slab) {              \
        const T value = source[i];                                                 \
        BODY                                                                       \
    }

KERNEL add_up(__global const T *source, long outer, long length, long inner, long parts,
              __global SUM *target)
{
    SUM sum = 0;
    FOR_EACH_STEP(sum += value;)
    target[at] = sum;
}

// A NaN wins, as in NumPy.
KERNEL pick_extreme(__global const T *source, long outer, long length, long inner, long parts,
                    __global T *target, int is_maximum)
{
    T best = is_maximum ? T_LOWEST : T_HIGHEST;
    FOR_EACH_STEP(if ((is_maximum ? value > best : value < best) || value != value) best = value;)
    target[at] = best;
}
