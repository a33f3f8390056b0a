// A network's convolution on a GPU, with its bias and ReLU. With mirrored filters it also gives
// the gradient of its input.
//
// A work-group of 64 makes a tile of 16×16 pixels in 2 × BLOCK channels, and each work-item keeps
// 2×4 pixels of BLOCK channels in registers. A "plane" is one input channel at one of the KZ
// depths under the filter, so 3D only has more planes than 2D. They pass through local memory
// CHUNK at a time. Every output adds its terms in one order (plane, row, column) with fused
// multiply-adds, so its bits do not depend on where in the array it lies.
#include "common.h"
#include "nn/shapes.h"

#define TILE 16
#define CHANNELS (2 * BLOCK)
#define PATCH_ROWS (TILE + KY - 1)
#define PATCH_COLUMNS (TILE + KX - 1)
// 8 more than a multiple of 16, so that rows two apart lie in different banks.
#define PITCH ((PATCH_COLUMNS + 7) / 16 * 16 + 8)
#define LOADS ((PATCH_ROWS * PITCH + GROUP - 1) / GROUP)
#define QUADS ((KX + 6) / 4)  // the float4s under a row of four outputs
#define FILTER_QUADS (KY * KX * CHANNELS / 4)

// `filters` is as pack_filters leaves it. Where `gate` is given and not positive, the result is 0.
KERNEL convolve_tiles(__global const float *restrict source,
                      __global const float4 *restrict filters,
                      __global const float *restrict bias, __global const float *restrict gate,
                      __global float *restrict target, int4 read, int4 made, int4 padding, int relu)
{
    __local float4 patches[CHUNK][LOADS * GROUP / 4];
    __local float4 taps[CHUNK * FILTER_QUADS];

    // Groups that read the same pixels are neighbours, so that they meet in the cache.
    int sample = group_index();
    const int block = take(&sample, divide_up(made.w, CHANNELS));
    const int left = take(&sample, divide_up(made.x, TILE)) * TILE;
    const int top = take(&sample, divide_up(made.y, TILE)) * TILE;
    const int z = take(&sample, made.z);
    const int item = local_index();
    const int quad = item % 4, pair = item / 4 % 8, side = item / 32;
    const int first_channel = block * CHANNELS + side * BLOCK;

    int offsets[LOADS];  // of what this item fetches from each plane; -1 for a zero
    UNROLL for (int i = 0; i < LOADS; i++) {
        const int row = (i * GROUP + item) / PITCH, column = (i * GROUP + item) % PITCH;
        const int y = top + row - padding.y, x = left + column - padding.x;
        const bool is_needed = row < PATCH_ROWS && column < PATCH_COLUMNS;
        const bool exists = is_within(y, read.y) && is_within(x, read.x);
        offsets[i] = is_needed && exists ? y * read.x + x : -1;
    }

    float sums[BLOCK][2][4];
    UNROLL for (int c = 0; c < BLOCK; c++) {
        const float start = bias && first_channel + c < made.w ? bias[first_channel + c] : 0.0f;
        UNROLL for (int i = 0; i < 8; i++) sums[c][i / 4][i % 4] = start;
    }

    const int planes = read.w * KZ;
    filters += block * divide_up(planes, CHUNK) * CHUNK * FILTER_QUADS;
    for (int first = 0; first < planes; first += CHUNK) {
        // All loads are started before any is waited for.
        float fetched[CHUNK][LOADS];
        UNROLL for (int p = 0; p < CHUNK; p++) {
            const int depth = z + (first + p) % KZ - padding.z;
            const bool exists = first + p < planes && is_within(depth, read.z);
            const int start = exists ? row_start(read, sample, (first + p) / KZ, depth, 0) : 0;
            UNROLL for (int i = 0; i < LOADS; i++)
                fetched[p][i] = exists && offsets[i] >= 0 ? source[start + offsets[i]] : 0.0f;
        }
        UNROLL for (int i = 0; i < CHUNK * FILTER_QUADS; i += GROUP)
            if (i + item < CHUNK * FILTER_QUADS)
                taps[i + item] = filters[first * FILTER_QUADS + i + item];
        UNROLL for (int p = 0; p < CHUNK; p++)
            UNROLL for (int i = 0; i < LOADS; i++)
                ((__local float *)patches[p])[i * GROUP + item] = fetched[p][i];
        barrier(CLK_LOCAL_MEM_FENCE);

        const int count = min(CHUNK, planes - first);
        KEEP_LOOP for (int p = 0; p < count; p++) {
            __local const float4 *corner = patches[p] + 2 * pair * (PITCH / 4) + quad;
            __local const float4 *filter = taps + p * FILTER_QUADS + side * (BLOCK / 4);
#if KY <= 3
            UNROLL
#else
            KEEP_LOOP
#endif
            for (int ky = 0; ky < KY; ky++) {
                float pixels[2][4 * QUADS];
                UNROLL for (int row = 0; row < 2; row++)
                    UNROLL for (int q = 0; q < QUADS; q++)
                        SPREAD(corner[(ky + row) * (PITCH / 4) + q], pixels[row], 4 * q);
                UNROLL for (int kx = 0; kx < KX; kx++) {
                    float weights[BLOCK];
                    UNROLL for (int q = 0; q < BLOCK / 4; q++)
                        SPREAD(filter[(ky * KX + kx) * (CHANNELS / 4) + q], weights, 4 * q);
                    UNROLL for (int c = 0; c < BLOCK; c++)
                        UNROLL for (int i = 0; i < 8; i++)
                            sums[c][i / 4][i % 4] =
                                fma(pixels[i / 4][i % 4 + kx], weights[c], sums[c][i / 4][i % 4]);
                }
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    const int x = left + 4 * quad;
    UNROLL for (int c = 0; c < BLOCK; c++) {
        UNROLL for (int row = 0; row < 2; row++) {
            const int y = top + 2 * pair + row;
            if (first_channel + c >= made.w || y >= made.y || x >= made.x) continue;
            const int at = row_start(made, sample, first_channel + c, z, y) + x;
            float *sum = sums[c][row];
            UNROLL for (int i = 0; i < 4; i++) sum[i] = relu && sum[i] < 0.0f ? 0.0f : sum[i];
            if (made.x % 4 == 0) {
                float gates[4] = {1.0f, 1.0f, 1.0f, 1.0f};
                if (gate) SPREAD(((__global const float4 *)gate)[at / 4], gates, 0);
                UNROLL for (int i = 0; i < 4; i++) sum[i] = gates[i] <= 0.0f ? 0.0f : sum[i];
                ((__global float4 *)target)[at / 4] = (float4)(sum[0], sum[1], sum[2], sum[3]);
            } else {
                UNROLL for (int i = 0; i < 4; i++)
                    if (x + i < made.x)
                        target[at + i] = gate && gate[at + i] <= 0.0f ? 0.0f : sum[i];
            }
        }
    }
}
