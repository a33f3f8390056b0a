// A value of type V as a few signed digits, whose sums and products are exact in a long. Floats are
// in fixed point, where a work-item's digits begin at the bit `base`.
#ifndef DIGITS_H
#define DIGITS_H

#define DIGIT_BITS 24
#define DIGITS (V_BYTES == 8 ? 3 : V_BYTES == 4 ? 2 : 1)

// The bit of the fixed-point sum at which a value's mantissa begins; -1 if it adds nothing.
INLINE int scale_of(V value)
{
#if V_IS_FLOAT
    const int exponent = as_uint(value) >> 23 & 255;
    return exponent == 255 || !(as_uint(value) << 1) ? -1 : max(exponent - 1, 0);
#else
    return 0;
#endif
}

INLINE int digits_around(int scale) { return max(scale - DIGIT_BITS / 2, 0); }

INLINE bool fits_digits(int scale, int base)
{
    return scale < 0 || (uint)(scale - base) <= DIGIT_BITS;
}

INLINE void split_digits(V value, int base, int *digits)
{
#if V_IS_FLOAT
    const uint bits = as_uint(value);
    const long mantissa = (bits & 0x7FFFFF) | (bits & 0x7F800000 ? 0x800000 : 0);
    long rest = scale_of(value) < 0 ? 0 : mantissa << (scale_of(value) - base);
    if (bits >> 31) rest = -rest;
#else
    V rest = value;
#endif
#pragma unroll
    for (int k = 0; k < DIGITS - 1; k++, rest >>= DIGIT_BITS)
        digits[k] = rest & ((1 << DIGIT_BITS) - 1);
    digits[DIGITS - 1] = rest;
}

#endif
