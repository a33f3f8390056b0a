// Positive float64 numbers in integer arithmetic, rounded exactly as the host rounds them, for
// devices that have no such type.

typedef struct {
    ulong digits;  // 53 bits with the highest set, or 0
    int exponent;
} Float64;

// `digits` times 2 to the `exponent`. Its last bit must be set if anything was lost below it.
INLINE Float64 rounded(ulong digits, int exponent)
{
    if (!digits) return (Float64){0, INT_MIN / 8};
    const int spare = clz(digits);
    digits <<= spare;
    const ulong kept = (digits >> 11) + ((digits & 2047) + (digits >> 11 & 1) > 1024);
    const int carry = kept >> 53;
    return (Float64){kept >> carry, exponent - spare + 11 + carry};
}

// For a normal float, like the next.
INLINE Float64 widened(float value)
{
    return rounded(as_uint(value) & 0x7FFFFF | 0x800000, (int)(as_uint(value) >> 23) - 150);
}

INLINE Float64 divided(ulong whole, float by)
{
    const int spare = whole ? clz(whole) : 0;
    const ulong divisor = as_uint(by) & 0x7FFFFF | 0x800000;
    const ulong upper = (whole << spare) / divisor, rest = ((whole << spare) - upper * divisor)
                                                           << 22;
    const ulong lower = rest / divisor;
    return rounded(upper << 22 | lower | (lower * divisor != rest),
                   150 - (int)(as_uint(by) >> 23) - spare - 22);
}

// |a - b|, or with `is_sum` a + b.
INLINE Float64 apart(Float64 a, Float64 b, bool is_sum)
{
    const int exponent = max(a.exponent, b.exponent),
              shift = min(abs(a.exponent - b.exponent), 63u);
    const ulong large = (a.exponent < b.exponent ? b.digits : a.digits) << 10;
    const ulong whole = (a.exponent < b.exponent ? a.digits : b.digits) << 10;
    const ulong small = whole >> shift | (whole >> shift << shift != whole);
    return rounded(is_sum ? large + small : abs_diff(large, small), exponent - 10);
}

INLINE Float64 times(Float64 a, Float64 b)
{
    const ulong x = a.digits << 11, y = b.digits << 11;
    return rounded(mul_hi(x, y) | (x * y != 0), a.exponent + b.exponent + 42);
}

// In the numbers' own order, for exponents within 1000 of 0.
INLINE ulong order_of(Float64 a)
{
    return a.digits ? ((ulong)(a.exponent + 1024) << 52) + a.digits : 0;
}
