// NumPy's arithmetic and comparisons on arrays of one type T. An operand whose step is 0 is a
// single value. The operations are numbered as in engine/array/elementwise.py.
#include "common.h"

enum { ADD, SUBTRACT, MULTIPLY, DIVIDE, FLOOR_DIVIDE, REMAINDER, POWER, MINIMUM, MAXIMUM,
       AND, OR, XOR, ABSOLUTE };
enum { EQUAL, NOT_EQUAL, LESS, LESS_EQUAL, GREATER, GREATER_EQUAL };

#if T_IS_FLOAT
INLINE T floor_remainder(T a, T b)
{
    const T rest = fmod(a, b);
    return rest == 0 ? copysign(0.0f, b) : (rest < 0) != (b < 0) ? rest + b : rest;
}

INLINE T calculate(int operation, T a, T b)
{
    switch (operation) {
    case ADD: return a + b;
    case SUBTRACT: return a - b;
    case MULTIPLY: return a * b;
    case DIVIDE: return a / b;
    case FLOOR_DIVIDE: {
        if (b == 0) return a / b;
        const T rest = fmod(a, b);
        return rint((a - rest) / b) - (rest != 0 && (rest < 0) != (b < 0));
    }
    case REMAINDER: return floor_remainder(a, b);
    case POWER: return b == 2 ? a * a : pow(a, b);
    case MINIMUM: return a < b || isnan(a) ? a : b;
    case MAXIMUM: return a > b || isnan(a) ? a : b;
    default: return fabs(a);
    }
}
#else
// Unsigned arithmetic wraps as NumPy's does, where signed overflow would be undefined.
INLINE T calculate(int operation, T a, T b)
{
    const bool by_minus_one = b < 0 && b == (T)-1;  // the lowest value over it would trap
    switch (operation) {
    case ADD: return (ulong)a + (ulong)b;
    case SUBTRACT: return (ulong)a - (ulong)b;
    case MULTIPLY: return (ulong)a * (ulong)b;
    case FLOOR_DIVIDE:
        if (b == 0 || by_minus_one) return (ulong)a * (ulong)b;
        return a / b - (a % b != 0 && (a < 0) != (b < 0));
    case REMAINDER: {
        if (b == 0 || by_minus_one) return 0;
        const T rest = a % b;
        return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
    }
    case POWER: {
        ulong result = 1;
        for (ulong base = a, exponent = b; exponent; exponent >>= 1, base *= base)
            if (exponent & 1) result *= base;
        return result;
    }
    case MINIMUM: return min(a, b);
    case MAXIMUM: return max(a, b);
    case AND: return a & b;
    case OR: return a | b;
    case XOR: return a ^ b;
    default: return abs(a);
    }
}
#endif

KERNEL arithmetic(int operation, __global const T *first, int first_step, __global const T *second,
                  int second_step, __global T *target, long count)
{
    const long i = long_item_index();
    if (i < count) target[i] = calculate(operation, first[i * first_step], second[i * second_step]);
}

KERNEL compare(int operation, __global const T *first, int first_step, __global const T *second,
               int second_step, __global uchar *target, long count)
{
    const long i = long_item_index();
    if (i >= count) return;
    const T a = first[i * first_step], b = second[i * second_step];
    const int holds = (a == b) << EQUAL | (a != b) << NOT_EQUAL | (a < b) << LESS |
                      (a <= b) << LESS_EQUAL | (a > b) << GREATER | (a >= b) << GREATER_EQUAL;
    target[i] = holds >> operation & 1;
}
