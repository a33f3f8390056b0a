// Defines `quotient`, for the mean of a box. One Newton step rounds as a division would, so that
// a constant image stays as it is.
#define DEFINE_QUOTIENT(Floats)                                                              \
    INLINE Floats quotient(Floats sums, float count)                                         \
    {                                                                                        \
        const Floats inverse = 1.0f / count, rough = sums * inverse;                         \
        return isfinite(rough) ? fma(fma(-rough, (Floats)count, sums), inverse, rough) : rough; \
    }
