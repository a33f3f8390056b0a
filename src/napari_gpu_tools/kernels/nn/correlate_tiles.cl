// The gradient of a convolution's weights and biases on a GPU: its input, correlated with the
// gradient of its output.
//
// The output's pixels are cut into tiles of 4×16, and the tiles into slices. A work-group of 64
// takes one slice, for 4 × BLOCK output channels and PLANES planes (see convolve_tiles.cl). Each
// work-item keeps the KY×KX sums of one plane and BLOCK channels in registers. With fewer than 16
// planes, SHARES items divide the rows of a tile among them. Every item writes its own partial
// sums, and add_partials adds those in a fixed order, so no atomics make the result vary.
#include "common.h"
#include "nn/shapes.h"

#define ROWS 4
#define COLUMNS 16
#define CHANNELS (4 * BLOCK)
#define SHARES (16 / PLANES)
#define QUADS ((KX + 6) / 4)  // the float4s under a row of four outputs
#define PITCH (COLUMNS - 4 + 4 * QUADS)
#define LOADS (((ROWS + KY - 1) * PITCH + GROUP - 1) / GROUP)

// A row of `partials` has the weights in their own order, and then the biases.
KERNEL correlate_tiles(__global const float *restrict source,
                       __global const float *restrict gradient, __global float *restrict partials,
                       int4 read, int4 made, int4 padding, int tiles, int tiles_per_slice)
{
    // An odd number of float4s for each, so that neighbouring items read different banks.
    __local float4 patches[PLANES][LOADS * GROUP / 4 + 1];
    __local float4 slopes[CHANNELS][GROUP / 4 + 1];

    const int planes = read.w * KZ, item = local_index();
    int slice = group_index();
    const int first_plane = take(&slice, divide_up(planes, PLANES)) * PLANES;
    const int first_channel = take(&slice, divide_up(made.w, CHANNELS)) * CHANNELS;
    const int plane = item % PLANES, own = item / PLANES % 4 * BLOCK, share = item / (4 * PLANES);
    const bool adds_bias = first_plane == 0 && plane < BLOCK;  // of the channel `own + plane`

    float sums[BLOCK][KY * KX], bias_sum = 0.0f;
    UNROLL for (int c = 0; c < BLOCK; c++)
        UNROLL for (int tap = 0; tap < KY * KX; tap++) sums[c][tap] = 0.0f;

    const int end = min(tiles, (slice + 1) * tiles_per_slice);
    for (int tile = slice * tiles_per_slice; tile < end; tile++) {
        int sample = tile;
        const int left = take(&sample, divide_up(made.x, COLUMNS)) * COLUMNS;
        const int top = take(&sample, divide_up(made.y, ROWS)) * ROWS;
        const int z = take(&sample, made.z);

        // All loads are started before any is waited for.
        float fetched[CHANNELS];
        const int own_y = top + item / COLUMNS, own_x = left + item % COLUMNS;
        const int channels = own_y < made.y && own_x < made.x ? made.w - first_channel : 0;
        const int place = row_start(made, sample, first_channel, z, own_y) + own_x;
        UNROLL for (int c = 0; c < CHANNELS; c++)
            fetched[c] = c < channels ? gradient[place + c * (made.z * made.y * made.x)] : 0.0f;
        UNROLL for (int i = 0; i < LOADS; i++) {
            const int row = (i * GROUP + item) / PITCH, column = (i * GROUP + item) % PITCH;
            const int y = top + row - padding.y, x = left + column - padding.x;
            const bool is_needed = row < ROWS + KY - 1 && column < COLUMNS + KX - 1
                && is_within(y, read.y) && is_within(x, read.x);
            const int corner = row_start(read, sample, 0, z - padding.z, y) + x;
            float pixels[PLANES];
            UNROLL for (int p = 0; p < PLANES; p++) {
                const int channel = (first_plane + p) / KZ, kz = (first_plane + p) % KZ;
                const bool exists = channel < read.w && is_within(z - padding.z + kz, read.z);
                const int at = corner + (channel * read.z + kz) * (read.y * read.x);
                pixels[p] = is_needed && exists ? source[at] : 0.0f;
            }
            UNROLL for (int p = 0; p < PLANES; p++)
                ((__local float *)patches[p])[i * GROUP + item] = pixels[p];
        }
        UNROLL for (int c = 0; c < CHANNELS; c++) ((__local float *)slopes[c])[item] = fetched[c];
        barrier(CLK_LOCAL_MEM_FENCE);

        KEEP_LOOP for (int row = share; row < ROWS; row += SHARES) {
#if KY * KX <= 9
            UNROLL
#else
            KEEP_LOOP
#endif
            for (int quad = 0; quad < COLUMNS / 4; quad++) {
                float slope[BLOCK][4];
                UNROLL for (int c = 0; c < BLOCK; c++)
                    SPREAD(slopes[own + c][row * (COLUMNS / 4) + quad], slope[c], 0);
                UNROLL for (int ky = 0; ky < KY; ky++) {
                    float pixels[4 * QUADS];
                    UNROLL for (int q = 0; q < QUADS; q++)
                        SPREAD(patches[plane][(row + ky) * (PITCH / 4) + quad + q], pixels, 4 * q);
                    UNROLL for (int x = 0; x < 4; x++)
                        UNROLL for (int kx = 0; kx < KX; kx++)
                            UNROLL for (int c = 0; c < BLOCK; c++)
                                sums[c][ky * KX + kx] =
                                    fma(pixels[x + kx], slope[c][x], sums[c][ky * KX + kx]);
                }
            }
            if (adds_bias) {
                __local const float4 *line = slopes[own + plane] + row * (COLUMNS / 4);
                const float4 sum = (line[0] + line[1]) + (line[2] + line[3]);
                bias_sum += (sum.x + sum.y) + (sum.z + sum.w);
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    const int weights = made.w * planes * KY * KX;
    partials += (slice * SHARES + share) * (weights + made.w);
    UNROLL for (int c = 0; c < BLOCK; c++) {
        const int channel = first_channel + own + c;
        if (channel >= made.w || first_plane + plane >= planes) continue;
        UNROLL for (int tap = 0; tap < KY * KX; tap++)
            partials[(channel * planes + first_plane + plane) * KY * KX + tap] = sums[c][tap];
    }
    if (adds_bias && first_channel + own + plane < made.w)
        partials[weights + first_channel + own + plane] = bias_sum;
}
