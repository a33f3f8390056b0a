// A classifier's features at one scale, from differences in the blurred image. At the image's
// edges the last pixel repeats.
#include "common.h"
#include "nn/shapes.h"

// A vectorised loop and its remainder must round alike, or tiles would differ.
#pragma OPENCL FP_CONTRACT OFF

// Of a symmetric 3×3 matrix, in falling order, by the trigonometric form of the cubic's roots.
INLINE float3 eigenvalues(float xx, float yy, float zz, float xy, float xz, float yz)
{
    const float mean = (xx + yy + zz) / 3.0f;
    xx -= mean, yy -= mean, zz -= mean;
    const float squares = xx * xx + yy * yy + zz * zz + 2.0f * (xy * xy + xz * xz + yz * yz);
    const float spread = sqrt(squares / 6.0f);
    const float scale = spread > 0.0f ? 1.0f / spread : 0.0f;
    xx *= scale, yy *= scale, zz *= scale, xy *= scale, xz *= scale, yz *= scale;
    const float determinant =
        xx * (yy * zz - yz * yz) - xy * (xy * zz - yz * xz) + xz * (xy * yz - yy * xz);
    const float cosine = cos(acos(clamp(0.5f * determinant, -1.0f, 1.0f)) / 3.0f);
    const float side = sqrt(3.0f * fmax(1.0f - cosine * cosine, 0.0f));
    return mean + spread * (float3)(2.0f * cosine, side - cosine, -side - cosine);
}

// `blurred` has the shape `outer` for each channel, and the pixels to describe are a box of shape
// `inner` at `corner`. A work-item takes one of them on a GPU, and a row of them on a CPU.
KERNEL describe_pixels(__global const float *restrict blurred, __global float *restrict features,
                       int4 outer, int4 inner, int4 corner, float4 sigmas, int first_row, int pitch,
                       int count)
{
    int channel = item_index();
    if (channel >= count) return;
    const int first = IS_CPU ? 0 : take(&channel, inner.x), end = IS_CPU ? inner.x : first + 1;
    const int y = take(&channel, inner.y), z = take(&channel, inner.z);
    const int row = y + corner.y, plane = z + corner.z, area = outer.y * outer.x;
    const int up = row > 0 ? -outer.x : 0, down = row + 1 < outer.y ? outer.x : 0;
    const int front = plane > 0 ? -area : 0, back = plane + 1 < outer.z ? area : 0;
    blurred += row_start(outer, 0, channel, plane, row) + corner.x;
    features += (long)(first_row + channel * (2 + NDIM)) * pitch + (z * inner.y + y) * inner.x;

    for (int x = first; x < end; x++) {
        __global const float *at = blurred + x;
        const int left = x + corner.x > 0 ? -1 : 0, right = x + corner.x + 1 < outer.x ? 1 : 0;
#define SLOPE(a, b, sigma) (0.5f * sigma * (at[b] - at[a]))
#define CURVE(a, b, sigma) (sigma * sigma * ((at[a] - *at) + (at[b] - *at)))
#define TWIST(a, b, c, d, product) \
    (0.25f * (product) * ((at[b + d] - at[a + d]) - (at[b + c] - at[a + c])))
        const float dx = SLOPE(left, right, sigmas.x), dy = SLOPE(up, down, sigmas.y);
        const float dz = NDIM == 3 ? SLOPE(front, back, sigmas.z) : 0.0f;
        const float xx = CURVE(left, right, sigmas.x), yy = CURVE(up, down, sigmas.y);
        const float xy = TWIST(left, right, up, down, sigmas.x * sigmas.y);
        features[x] = *at;
        features[(long)pitch + x] = sqrt(dx * dx + dy * dy + dz * dz);
#if NDIM == 1
        features[2L * pitch + x] = xx;
#elif NDIM == 2
        const float gap = sqrt(0.25f * (xx - yy) * (xx - yy) + xy * xy);
        features[2L * pitch + x] = 0.5f * (xx + yy) + gap;
        features[3L * pitch + x] = 0.5f * (xx + yy) - gap;
#else
        const float3 values = eigenvalues(xx, yy, CURVE(front, back, sigmas.z), xy,
                                          TWIST(left, right, front, back, sigmas.x * sigmas.z),
                                          TWIST(up, down, front, back, sigmas.y * sigmas.z));
        features[2L * pitch + x] = values.x;
        features[3L * pitch + x] = values.y;
        features[4L * pitch + x] = values.z;
#endif
    }
}
