// Converts between dtypes as NumPy's astype does.
#include "common.h"

KERNEL convert(__global const FROM *source, __global TO *target, long count, int to_bool)
{
    const long i = long_item_index();
    if (i >= count) return;
    const FROM value = source[i];
#if FROM_IS_FLOAT && TO_BYTES < 8
    // Going through long wraps out-of-range values, where a GPU would saturate them.
    target[i] = to_bool ? value != 0 : (TO)(long)value;
#else
    target[i] = to_bool ? value != 0 : (TO)value;
#endif
}
