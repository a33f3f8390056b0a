// Joins the Gaussian derivatives of an image into one value for each pixel.
#include "common.h"
#include "filters/pixelwise.h"

// `total` holds the first axis's derivative. `second` and `third` are null without those axes.
KERNEL add_terms(__global float *restrict total, __global const float *restrict second,
                 __global const float *restrict third, int frame_size)
{
    FOR_EACH_PIXEL(at, frame_size)
        total[at] = total[at] + (second ? second[at] : 0.0f) + (third ? third[at] : 0.0f);
}

// A power of two that brings values of this size near 1, so that their squares stay in range.
INLINE float scale_for(float size)
{
    return as_float(0x7F000000 - clamp(as_int(size) & 0x7F800000, 0x00800000, 0x7E000000));
}

INLINE float larger(float a, float b) { return a > b ? a : b; }
INLINE float smaller(float a, float b) { return a < b ? a : b; }
INLINE float largest_size(float a, float b, float c) { return larger(fabs(a), larger(fabs(b), fabs(c))); }

INLINE float norm(float a, float b, float c)
{
    const float scale = scale_for(largest_size(a, b, c));
    a *= scale, b *= scale, c *= scale;
    return sqrt(a * a + b * b + c * c) / scale;
}

// As add_terms, for the length of the vector of derivatives.
KERNEL norm_of_terms(__global float *restrict total, __global const float *restrict second,
                     __global const float *restrict third, int frame_size)
{
    FOR_EACH_PIXEL(at, frame_size)
        total[at] = norm(total[at], second ? second[at] : 0.0f, third ? third[at] : 0.0f);
}

// The stronger of two responses. A NaN in either stays.
INLINE float stronger(float a, float b) { return a > b || a != a ? a : b; }

// Sato's measure in a plane is minus the Hessian's lower eigenvalue. `best` holds the strongest
// response of the scales so far.
KERNEL ridges_2d(__global const float *restrict yy, __global const float *restrict yx,
                 __global const float *restrict xx, __global float *restrict best, int frame_size)
{
    FOR_EACH_PIXEL(at, frame_size) {
        const float spread = norm(0.5f * (yy[at] - xx[at]), yx[at], 0.0f);
        best[at] = stronger(spread - 0.5f * (yy[at] + xx[at]), best[at]);
    }
}

#define JACOBI_SWEEPS 4
#define NEGLIGIBLE 1e-9f  // beside entries near 1; products of smaller ones would be slow denormals

// One Jacobi rotation, which clears the entry pq of a symmetric 3x3 matrix.
#define ROTATE(pp, qq, pq, pr, qr)                                                              \
    {                                                                                           \
        const float gap = 0.5f * (qq - pp), off = fabs(pq) > NEGLIGIBLE ? pq : 0.0f;            \
        const float run = fabs(gap) + sqrt(gap * gap + off * off) + NEGLIGIBLE * NEGLIGIBLE;    \
        const float tangent = (gap < 0.0f ? -off : off) / run;                                  \
        const float cosine = 1.0f / sqrt(1.0f + tangent * tangent), old_pr = pr;                \
        pp -= tangent * off, qq += tangent * off, pq = 0.0f;                                    \
        pr = cosine * (old_pr - tangent * qr), qr = cosine * (qr + tangent * old_pr);           \
    }

// In a volume it is the geometric mean of minus the two lowest eigenvalues. They come from Jacobi's
// method, since the closed form loses half of float32's digits where two of them are close.
KERNEL ridges_3d(__global const float *restrict zz, __global const float *restrict zy,
                 __global const float *restrict zx, __global const float *restrict yy,
                 __global const float *restrict yx, __global const float *restrict xx,
                 __global float *restrict best, int frame_size)
{
    FOR_EACH_PIXEL(at, frame_size) {
        float a = zz[at], b = yy[at], c = xx[at], ab = zy[at], ac = zx[at], bc = yx[at];
        const float scale = scale_for(larger(largest_size(a, b, c), largest_size(ab, ac, bc)));
        a *= scale, b *= scale, c *= scale, ab *= scale, ac *= scale, bc *= scale;
        const float zero_or_nan = 0.0f * (a + b + c + ab + ac + bc);
#pragma unroll
        for (int sweep = 0; sweep < JACOBI_SWEEPS; sweep++) {
            ROTATE(a, b, ab, ac, bc)
            ROTATE(a, c, ac, ab, bc)
            ROTATE(b, c, bc, ab, ac)
        }
        const float lowest = smaller(smaller(a, b), c);
        const float middle = larger(smaller(a, b), smaller(larger(a, b), c));
        const float response = sqrt(middle < 0.0f ? lowest * middle : 0.0f) / scale;
        best[at] = stronger(response + zero_or_nan, best[at]);
    }
}
