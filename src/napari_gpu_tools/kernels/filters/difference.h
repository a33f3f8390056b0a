// a - b for pixels of type T, as the float or vector of floats that `to_float` makes. Wide integers
// are subtracted before they are rounded, so that a large offset costs no digits.
#if T_IS_FLOAT || T_BYTES <= 2
#define DIFFERENCE(to_float, a, b) (to_float(a) - to_float(b))
#else
#define DIFFERENCE(to_float, a, b) \
    (to_float(abs_diff(max(a, b), b)) - to_float(abs_diff(min(a, b), b)))
#endif
