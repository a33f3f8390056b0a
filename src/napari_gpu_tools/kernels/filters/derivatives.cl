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
INLINE float largest_size(float a, float b, float c)
{
    return larger(fabs(a), larger(fabs(b), fabs(c)));
}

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

// Sato's measure in a plane is minus the Hessian's lower eigenvalue.
INLINE float ridge_in_plane(float yy, float yx, float xx)
{
    return norm(0.5f * (yy - xx), yx, 0.0f) - 0.5f * (yy + xx);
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
INLINE float ridge_in_volume(float zz, float zy, float zx, float yy, float yx, float xx)
{
    const float scale = scale_for(larger(largest_size(zz, yy, xx), largest_size(zy, zx, yx)));
    zz *= scale, zy *= scale, zx *= scale, yy *= scale, yx *= scale, xx *= scale;
    const float zero_or_nan = 0.0f * (zz + zy + zx + yy + yx + xx);
#pragma unroll
    for (int sweep = 0; sweep < JACOBI_SWEEPS; sweep++) {
        ROTATE(zz, yy, zy, zx, yx)
        ROTATE(zz, xx, zx, zy, yx)
        ROTATE(yy, xx, yx, zy, zx)
    }
    const float lowest = smaller(smaller(zz, yy), xx);
    const float middle = larger(smaller(zz, yy), smaller(larger(zz, yy), xx));
    return sqrt(middle < 0.0f ? lowest * middle : 0.0f) / scale + zero_or_nan;
}

// `best` holds the strongest response of the scales so far. In a plane, the entries of Z are null.
KERNEL keep_strongest_ridges(__global const float *restrict zz, __global const float *restrict zy,
                             __global const float *restrict zx, __global const float *restrict yy,
                             __global const float *restrict yx, __global const float *restrict xx,
                             __global float *restrict best, int frame_size)
{
    if (zz) {
        FOR_EACH_PIXEL(at, frame_size)
        best[at] =
            stronger(ridge_in_volume(zz[at], zy[at], zx[at], yy[at], yx[at], xx[at]), best[at]);
    } else {
        FOR_EACH_PIXEL(at, frame_size)
            best[at] = stronger(ridge_in_plane(yy[at], yx[at], xx[at]), best[at]);
    }
}
