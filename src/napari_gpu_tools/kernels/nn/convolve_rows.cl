// A network's convolution, and the gradient of its weights, on a CPU.
//
// A work-item computes with vectors of 16 neighbours in a row. It reads from a copy that has zeros
// all around, so the inner loops test nothing, and rows whose length is a power of two do not
// crowd into the same cache sets. Outputs add their terms in the order of convolve_tiles.cl.
#include "common.h"
#include "nn/shapes.h"

#define LANES 16
#include "lanes.h"

DEFINE_RAGGED_ACCESS(floats, float)

// One work-item for each row of the target, whose pixel `padding` is the source's first.
KERNEL pad_rows(__global const float *restrict source, __global float *restrict target, int4 read,
                int4 made, int4 padding, int count)
{
    int sample = item_index();
    if (sample >= count) return;
    target += sample * made.x;
    const int y = take(&sample, made.y) - padding.y, z = take(&sample, made.z) - padding.z;
    const int channel = take(&sample, made.w);
    // The last vector may overlap the one before it; a row is never shorter than one.
    for (int x = 0; x < made.x; x += LANES) vstore16(0.0f, 0, target + min(x, made.x - LANES));
    if (!is_within(y, read.y) || !is_within(z, read.z)) return;
    const int start = row_start(read, sample, channel, z, y) - padding.x;
    const int end = min(made.x, read.x + padding.x);
    int x = max(padding.x, 0);
    for (; x + LANES <= end; x += LANES) vstore16(vload16(0, source + (start + x)), 0, target + x);
    for (; x < end; x++) target[x] = source[start + x];
}

// One work-item for each band of ROWS rows in BLOCK channels. `source` is padded to `read`.
KERNEL convolve_rows(__global const float *restrict source, __global const float *restrict filters,
                     __global const float *restrict bias, __global const float *restrict gate,
                     __global float *restrict target, int4 read, int4 made, int relu, int count)
{
    int sample = item_index();
    if (sample >= count) return;
    const int first_channel = take(&sample, divide_up(made.w, BLOCK)) * BLOCK;
    const int top = take(&sample, divide_up(made.y, ROWS)) * ROWS;
    const int z = take(&sample, made.z), planes = read.w * KZ;

    for (int x = 0; x < made.x; x += LANES) {
        float16 sums[BLOCK][ROWS];
        UNROLL for (int c = 0; c < BLOCK; c++) {
            const float start = bias && first_channel + c < made.w ? bias[first_channel + c] : 0.0f;
            UNROLL for (int row = 0; row < ROWS; row++) sums[c][row] = start;
        }
        __global const float *weights = filters + first_channel * planes * KY * KX;
        KEEP_LOOP for (int p = 0; p < planes; p++) {
            __global const float *line =
                source + row_start(read, sample, p / KZ, z + p % KZ, top) + x;
            KEEP_LOOP for (int ky = 0; ky < KY; ky++, line += read.x) {
                UNROLL for (int kx = 0; kx < KX; kx++, weights += BLOCK) {
                    UNROLL for (int row = 0; row < ROWS; row++) {
                        const float16 pixels = vload16(0, line + (long)row * read.x + kx);
                        UNROLL for (int c = 0; c < BLOCK; c++)
                            sums[c][row] = fma(pixels, (float16)weights[c], sums[c][row]);
                    }
                }
            }
        }
        UNROLL for (int c = 0; c < BLOCK; c++) {
            UNROLL for (int row = 0; row < ROWS; row++) {
                if (first_channel + c >= made.w || top + row >= made.y) continue;
                const int at = row_start(made, sample, first_channel + c, z, top + row) + x;
                float16 sum = sums[c][row];
                if (relu) sum = sum < 0.0f ? 0.0f : sum;
                if (gate) sum = load_floats(gate + at, made.x - x) <= 0.0f ? 0.0f : sum;
                store_floats(sum, target + at, made.x - x);
            }
        }
    }
}

INLINE float sum_of_lanes(float16 lanes)
{
    const float8 eight = lanes.lo + lanes.hi;
    const float4 four = eight.lo + eight.hi;
    return (four.x + four.z) + (four.y + four.w);
}

// One work-item for each row of taps in GRADIENT_BLOCK filters, and each slice of the output's
// rows. Both arrays are padded. `partials` is as in correlate_tiles.cl.
KERNEL correlate_rows(__global const float *restrict source,
                      __global const float *restrict gradient, __global float *restrict partials,
                      int4 read, int4 made, int rows, int rows_per_slice, int count)
{
    int slice = item_index();
    if (slice >= count) return;
    const int planes = read.w * KZ;
    const int ky = take(&slice, KY), plane = take(&slice, planes);
    const int first_channel = take(&slice, divide_up(made.w, GRADIENT_BLOCK)) * GRADIENT_BLOCK;
    const int channels = min(GRADIENT_BLOCK, made.w - first_channel);
    const int first = slice * rows_per_slice, end = min(rows, first + rows_per_slice);
    const int weights = made.w * planes * KY * KX;
    partials += slice * (weights + made.w);

    float16 sums[GRADIENT_BLOCK][KX];
    long steps[GRADIENT_BLOCK];  // channels past the last repeat it, and are not stored
    UNROLL for (int c = 0; c < GRADIENT_BLOCK; c++) {
        steps[c] = row_start(made, 0, min(c, channels - 1), 0, 0);
        UNROLL for (int kx = 0; kx < KX; kx++) sums[c][kx] = 0.0f;
    }
    for (int row = first; row < end;) {
        int sample = row;
        const int y = take(&sample, made.y), z = take(&sample, made.z);
        const int run = min(end - row, made.y - y);
        __global const float *slopes = gradient + row_start(made, sample, first_channel, z, y);
        __global const float *line =
            source + row_start(read, sample, plane / KZ, z + plane % KZ, y + ky);
        KEEP_LOOP for (int i = 0; i < run; i++, line += read.x, slopes += made.x) {
            KEEP_LOOP for (long x = 0; x < made.x; x += LANES) {
                UNROLL for (int c = 0; c < GRADIENT_BLOCK; c++) {
                    const float16 slope = vload16(0, slopes + steps[c] + x);
                    UNROLL for (int kx = 0; kx < KX; kx++)
                        sums[c][kx] = fma(vload16(0, line + x + kx), slope, sums[c][kx]);
                }
            }
        }
        row += run;
    }
    UNROLL for (int c = 0; c < GRADIENT_BLOCK; c++) {
        if (c >= channels) continue;
        UNROLL for (int kx = 0; kx < KX; kx++)
            partials[(((first_channel + c) * planes + plane) * KY + ky) * KX + kx] =
                sum_of_lanes(sums[c][kx]);
    }

    // The items of a block take turns at its biases.
    for (int c = plane * KY + ky; c < channels; c += planes * KY) {
        float16 sum = 0.0f;
        for (int row = first; row < end; row++) {
            int sample = row;
            const int y = take(&sample, made.y), z = take(&sample, made.z);
            const int start = row_start(made, sample, first_channel + c, z, y);
            for (int x = 0; x < made.x; x += LANES) sum += vload16(0, gradient + start + x);
        }
        partials[weights + first_channel + c] = sum_of_lanes(sum);
    }
}
