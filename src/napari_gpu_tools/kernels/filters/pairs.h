// Numbers of about 48 bits without `double`: the unevaluated sum of two floats (Dekker, 1971).
// A pair is held as the bits of one ulong, with the larger float in the low half.
#ifndef PAIRS_H
#define PAIRS_H
#include "lanes.h"
#pragma OPENCL FP_CONTRACT OFF

typedef VECTOR(float) Floats;
typedef VECTOR(ulong) Pairs;

INLINE Floats major(Pairs p) { return AS_VECTOR(float, CONVERT_VECTOR(uint, p)); }
INLINE Floats minor(Pairs p) { return AS_VECTOR(float, CONVERT_VECTOR(uint, p >> 32)); }

INLINE Pairs pair_of(Floats large, Floats small)
{
    return upsample(AS_VECTOR(uint, small), AS_VECTOR(uint, large));
}

INLINE Pairs renormalised(Floats large, Floats small)
{
    const Floats sum = large + small;
    return pair_of(sum, small - (sum - large));
}

INLINE Pairs pair_sum(Pairs a, Pairs b)
{
    const Floats sum = major(a) + major(b), from_b = sum - major(a);
    const Floats error = (major(a) - (sum - from_b)) + (major(b) - from_b);
    return renormalised(sum, error + (minor(a) + minor(b)));
}

INLINE Pairs pair_difference(Pairs a, Pairs b) { return pair_sum(a, b ^ 0x8000000080000000UL); }

INLINE Pairs pair_product(Pairs a, Pairs b)
{
    // Written as an fma, so that no compiler can fuse it into the sums that follow.
    const Floats product = fma(major(a), major(b), (Floats)0.0f);
    const Floats error = fma(major(a), major(b), -product);
    return renormalised(product, fma(major(a), minor(b), fma(minor(a), major(b), error)));
}

// Pixels of type T times a power of two: exact for floats, and for integers of up to 48 bits.
INLINE Pairs pixel_pairs(VECTOR(T) pixels, float scale)
{
#if T_IS_FLOAT || T_BYTES <= 2
    return pair_of(CONVERT_VECTOR(float, pixels) * scale, 0.0f);
#else
    const VECTOR(T) low = pixels & (T)0xFFFFFF;
    const Floats large = CONVERT_VECTOR(float, pixels - low), small = CONVERT_VECTOR(float, low);
    return renormalised(large * scale, small * scale);
#endif
}

#endif
