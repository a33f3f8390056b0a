// Squared distances in whole units, of type COST. Two of them add up without overflow.
#define FAR ((COST)COST_HIGHEST >> 1)

// The square root of 0 or a normal number. OpenCL's sqrt may be 3 ulp off, which would make a
// distance of 5 come out as 4.999999.
INLINE float exact_root(float square)
{
    const float rough = sqrt(square);
#ifdef __NV_CL_C_VERSION
    // NVIDIA's roots keep their last bit, which stored results have. Only whole ones are mended.
    const float whole = rint(rough);
    return fma(whole, whole, -square) == 0.0f ? whole : rough;
#else
    // One Newton step comes within 1 ulp, and Tuckerman's test then picks the nearest float.
    const float root = fma(fma(-rough, rough, square), 0.5f / rough, rough);
    const float below = as_float(as_uint(root) - 1), above = as_float(as_uint(root) + 1);
    const float nearest = fma(root, above, -square) < 0.0f    ? above
                          : fma(root, below, -square) >= 0.0f ? below
                                                              : root;
    return square == 0.0f ? 0.0f : nearest;
#endif
}

INLINE float distance_of(COST cost, float unit)
{
    return cost == FAR ? INFINITY : exact_root((float)cost) * unit;
}
