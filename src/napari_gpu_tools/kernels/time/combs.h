// `stretch_of` for kernels that take long to find their weights. On a GPU a work-item then makes
// TEETH pixels, which are spread evenly along the row so that neighbours read neighbours.
#include "filters/rows.h"

#if LANES == 1
#define TEETH 8  // as in ops/time/_combs.py
#define comb_of(item, shape) \
    stretch_of(item, (int4)(shape.s01, divide_up(shape.s2, TEETH), shape.s3))
#define FOR_EACH_TOOTH(x, at, shape) \
    for (int x = at.s2; x < shape.s2; x += divide_up(shape.s2, TEETH))
#else
#define comb_of stretch_of
#define FOR_EACH_TOOTH FOR_EACH_VECTOR
#endif
