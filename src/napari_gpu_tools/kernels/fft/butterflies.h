// Complex arithmetic, and transforms of 1 to 10 and of 16 values that are held in registers.
// All have the positive exponent. An inverse is the same transform, read backwards.
#include "common.h"

// LANES complex numbers, each a real part followed by an imaginary one.
#if LANES == 1
typedef float2 Lanes;
#define TIMES_I(a) ((float2)(-(a).y, (a).x))
#define REAL_PARTS(a) (a).xx
#define IMAGINARY_PARTS(a) (a).yy
#else
typedef float16 Lanes;
#define TIMES_I(a) \
    ((a).s1032547698badcfe * (float16)(-1, 1, -1, 1, -1, 1, -1, 1, -1, 1, -1, 1, -1, 1, -1, 1))
#define REAL_PARTS(a) (a).s0022446688aaccee
#define IMAGINARY_PARTS(a) (a).s1133557799bbddff
#endif

#define UNROLLED _Pragma("unroll")
#define BACKWARDS(i, n) (((n) - (i)) % (n))

INLINE Lanes times_i(Lanes a) { return TIMES_I(a); }
INLINE Lanes turn(Lanes a, float cosine, float sine) { return a * cosine + TIMES_I(a) * sine; }

INLINE Lanes product(Lanes a, Lanes b)
{
    return a * REAL_PARTS(b) + TIMES_I(a) * IMAGINARY_PARTS(b);
}

INLINE Lanes conjugate_product(Lanes a, Lanes b)
{
    return a * REAL_PARTS(b) - TIMES_I(a) * IMAGINARY_PARTS(b);
}

// These transform v[0], v[step], v[2 step] ... in place.
INLINE void dft2(Lanes *v, int step)
{
    const Lanes a = v[0], b = v[step];
    v[0] = a + b;
    v[step] = a - b;
}

INLINE void dft3(Lanes *v, int step)
{
    const Lanes sum = v[step] + v[2 * step], difference = times_i(v[step] - v[2 * step]);
    const Lanes even = v[0] - 0.5f * sum;
    v[0] += sum;
    v[step] = even + 0.8660254038f * difference;
    v[2 * step] = even - 0.8660254038f * difference;
}

INLINE void dft4(Lanes *v, int step)
{
    const Lanes a = v[0] + v[2 * step], b = v[0] - v[2 * step];
    const Lanes c = v[step] + v[3 * step], d = times_i(v[step] - v[3 * step]);
    v[0] = a + c;
    v[step] = b + d;
    v[2 * step] = a - c;
    v[3 * step] = b - d;
}

INLINE void dft5(Lanes *v, int step)
{
    const float c1 = 0.3090169944f, c2 = -0.8090169944f, s1 = 0.9510565163f, s2 = 0.5877852523f;
    const Lanes a1 = v[step] + v[4 * step], b1 = times_i(v[step] - v[4 * step]);
    const Lanes a2 = v[2 * step] + v[3 * step], b2 = times_i(v[2 * step] - v[3 * step]);
    const Lanes even1 = v[0] + c1 * a1 + c2 * a2, odd1 = s1 * b1 + s2 * b2;
    const Lanes even2 = v[0] + c2 * a1 + c1 * a2, odd2 = s2 * b1 - s1 * b2;
    v[0] += a1 + a2;
    v[step] = even1 + odd1, v[4 * step] = even1 - odd1;
    v[2 * step] = even2 + odd2, v[3 * step] = even2 - odd2;
}

INLINE void dft7(Lanes *v)
{
    const float c1 = 0.6234898019f, c2 = -0.2225209340f, c3 = -0.9009688679f;
    const float s1 = 0.7818314825f, s2 = 0.9749279122f, s3 = 0.4338837391f;
    const Lanes a1 = v[1] + v[6], b1 = times_i(v[1] - v[6]);
    const Lanes a2 = v[2] + v[5], b2 = times_i(v[2] - v[5]);
    const Lanes a3 = v[3] + v[4], b3 = times_i(v[3] - v[4]);
    const Lanes even1 = v[0] + c1 * a1 + c2 * a2 + c3 * a3, odd1 = s1 * b1 + s2 * b2 + s3 * b3;
    const Lanes even2 = v[0] + c2 * a1 + c3 * a2 + c1 * a3, odd2 = s2 * b1 - s3 * b2 - s1 * b3;
    const Lanes even3 = v[0] + c3 * a1 + c1 * a2 + c2 * a3, odd3 = s3 * b1 - s1 * b2 + s2 * b3;
    v[0] += a1 + a2 + a3;
    v[1] = even1 + odd1, v[6] = even1 - odd1;
    v[2] = even2 + odd2, v[5] = even2 - odd2;
    v[3] = even3 + odd3, v[4] = even3 - odd3;
}

// Twice an odd number of values. Coprime factors need no twiddles, only another order.
#define DFT_TWICE_ODD(v, ODD, dft_odd)                                                \
    {                                                                                 \
        Lanes t[2 * ODD];                                                             \
        UNROLLED for (int i = 0; i < 2 * ODD; i++)                                    \
            t[i] = v[(i / ODD * ODD + i % ODD * 2) % (2 * ODD)];                      \
        dft_odd(t, 1);                                                                \
        dft_odd(t + ODD, 1);                                                          \
        UNROLLED for (int k = 0; k < 2 * ODD; k++)                                    \
            v[k] = k % 2 ? t[k % ODD] - t[ODD + k % ODD] : t[k % ODD] + t[ODD + k % ODD]; \
    }

#define TRANSPOSE(v, ROWS, COLUMNS)                                                   \
    {                                                                                 \
        Lanes t[ROWS * COLUMNS];                                                      \
        UNROLLED for (int i = 0; i < ROWS * COLUMNS; i++) t[i] = v[i];                \
        UNROLLED for (int i = 0; i < ROWS * COLUMNS; i++)                             \
            v[i] = t[i % ROWS * COLUMNS + i / ROWS];                                  \
    }

INLINE Lanes turn_eighth(Lanes a) { return (a + times_i(a)) * M_SQRT1_2_F; }

INLINE void dft8(Lanes *v)
{
    UNROLLED for (int i = 0; i < 4; i++) dft2(v + i, 4);
    v[5] = turn_eighth(v[5]);
    v[6] = times_i(v[6]);
    v[7] = times_i(turn_eighth(v[7]));
    dft4(v, 1);
    dft4(v + 4, 1);
    TRANSPOSE(v, 2, 4)
}

INLINE void dft9(Lanes *v)
{
    UNROLLED for (int i = 0; i < 3; i++) dft3(v + i, 3);
    v[4] = turn(v[4], 0.7660444431f, 0.6427876097f);
    v[5] = turn(v[5], 0.1736481777f, 0.9848077530f);
    v[7] = turn(v[7], 0.1736481777f, 0.9848077530f);
    v[8] = turn(v[8], -0.9396926208f, 0.3420201433f);
    UNROLLED for (int i = 0; i < 3; i++) dft3(v + 3 * i, 1);
    TRANSPOSE(v, 3, 3)
}

INLINE void dft16(Lanes *v)
{
    const float c = 0.9238795325f, s = 0.3826834324f;
    UNROLLED for (int i = 0; i < 4; i++) dft4(v + i, 4);
    v[5] = turn(v[5], c, s);
    v[6] = turn_eighth(v[6]);
    v[7] = turn(v[7], s, c);
    v[9] = turn_eighth(v[9]);
    v[10] = times_i(v[10]);
    v[11] = times_i(turn_eighth(v[11]));
    v[13] = turn(v[13], s, c);
    v[14] = times_i(turn_eighth(v[14]));
    v[15] = turn(v[15], -c, -s);
    UNROLLED for (int i = 0; i < 4; i++) dft4(v + 4 * i, 1);
    TRANSPOSE(v, 4, 4)
}

#define MOST_RADIX 10

INLINE void dft_of_radix(Lanes *v, int radix, bool is_inverse)
{
#define RADIX_CASE(RADIX, DFT)                                                        \
    case RADIX:                                                                       \
        DFT;                                                                          \
        if (is_inverse) UNROLLED for (int i = 1; 2 * i < RADIX; i++) {                \
            const Lanes other = v[RADIX - i];                                         \
            v[RADIX - i] = v[i], v[i] = other;                                        \
        }                                                                             \
        break;
    switch (radix) {
        RADIX_CASE(2, dft2(v, 1))
        RADIX_CASE(3, dft3(v, 1))
        RADIX_CASE(4, dft4(v, 1))
        RADIX_CASE(5, dft5(v, 1))
        RADIX_CASE(6, DFT_TWICE_ODD(v, 3, dft3))
        RADIX_CASE(7, dft7(v))
        RADIX_CASE(8, dft8(v))
        RADIX_CASE(9, dft9(v))
        RADIX_CASE(10, DFT_TWICE_ODD(v, 5, dft5))
    }
}
