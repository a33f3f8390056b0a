// A point spread function from its pupil. The model is in ops/restoration/_optics.py. A profile
// is one plane's intensity at `radii` distances from the axis, one unit apart.
#include "common.h"

// By Hankel's expansion from 12 on, and under that as the mean of cos(x sin t).
INLINE float bessel_j0(float x)
{
    if (x < 12.0f) {
        const float8 c = cos(x * (float8)(0.0980171403f, 0.2902846773f, 0.4713967368f,
                                          0.6343932842f, 0.7730104534f, 0.8819212643f,
                                          0.9569403357f, 0.9951847267f));
        return dot(c.lo + c.hi, (float4)0.125f);
    }
    const float r = 1.0f / x, phase = x - M_PI_4_F - r * (0.125f - r * r * (25.0f / 384.0f));
    return sqrt(M_2_PI_F * r) * (1.0f - r * r * (0.0625f - r * r * (53.0f / 512.0f))) * cos(phase);
}

// Sums the pupil's rings. `waves` has each one's amplitude on the axis in each plane, and `pitches`
// its Bessel function's argument for one unit. A work-item takes PLANES planes, which share that.
KERNEL sum_rings(__global const float2 *restrict waves, __global const float *restrict pitches,
                 int rings, __global float *restrict profiles, int planes, int radii)
{
    const int radius = item_index() % radii, first = item_index() / radii * PLANES;
    if (first >= planes) return;
    float2 sums[PLANES];
#pragma unroll
    for (int i = 0; i < PLANES; i++) sums[i] = 0.0f;
#pragma unroll 1
    for (int ring = 0; ring < rings; ring++) {
        const float bessel = bessel_j0(pitches[ring] * radius);
#pragma unroll
        for (int i = 0; i < PLANES; i++)
            sums[i] += bessel * waves[ring * planes + min(first + i, planes - 1)];
    }
#pragma unroll
    for (int i = 0; i < PLANES; i++)
        if (first + i < planes) profiles[(first + i) * radii + radius] = dot(sums[i], sums[i]);
}

// The weighted sum of a profile over `points` around a place. Each point is (y, x, weight).
INLINE float gathered(__global const float *profile, int radii, float2 place,
                      __global const float *points, int count)
{
    float sum = 0.0f;
#pragma unroll 1
    for (int i = 0; i < count; i++) {
        const float3 point = vload3(i, points);
        const float2 offset = place + point.s01;
        const float radius = min(sqrt(dot(offset, offset)), radii - 1.0f);
        const int below = min((int)radius, radii - 2);
        sum += point.s2 * mix(profile[below], profile[below + 1], radius - below);
    }
    return sum;
}

// Multiplies the `excitation` by the share of the `emission` that falls on a pinhole's points.
KERNEL through_pinhole(__global float *restrict excitation, __global const float *restrict emission,
                       int planes, int radii, __global const float *restrict points, int count)
{
    const int plane = item_index() / radii, radius = item_index() % radii;
    if (plane >= planes) return;
    excitation[item_index()] *=
        gathered(emission + plane * radii, radii, (float2)(0.0f, radius), points, count);
}

// Each voxel's light, over a pixel's points. The first voxel lies `corner` voxels from the focus.
// `steps` is a pixel's (y, x), and then how far along those each plane lies from the last.
KERNEL fill_voxels(__global const float *restrict profiles, int radii, int4 corner, float4 steps,
                   __global const float *restrict points, int count,
                   __global float *restrict target, int4 shape)
{
    const int row = item_index() / shape.s2, plane = row / shape.s1;
    if (plane >= shape.s0) return;
    const int2 pixel = (int2)(row % shape.s1, item_index() % shape.s2) + corner.s12;
    const float2 place = convert_float2(pixel) * steps.s01 + (float)(plane + corner.s0) * steps.s23;
    target[item_index()] = gathered(profiles + plane * radii, radii, place, points, count);
}
