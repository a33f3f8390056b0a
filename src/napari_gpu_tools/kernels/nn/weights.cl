// What comes before and after a convolution: its weights put in the order in which it reads them,
// the sum of its partial gradients, and the transposition that makes a linear layer one.
#include "common.h"
#include "nn/shapes.h"

// `weights` is (outputs, inputs, depths, taps), and `shape` has those lengths. A packed array is
// (blocks, planes, taps, channels of a block), filled up with zeros; its `layout` is its size, its
// planes and its channels. `mirrored` takes the outputs' gradient to the inputs'.
KERNEL pack_filters(__global const float *restrict weights, __global float *restrict forward,
                    __global float *restrict mirrored, int4 shape, int4 forward_layout,
                    int4 mirrored_layout)
{
    const bool is_mirrored = item_index() >= forward_layout.x;
    const int4 layout = is_mirrored ? mirrored_layout : forward_layout;
    const int at = item_index() - (is_mirrored ? forward_layout.x : 0);
    if (at >= layout.x) return;
    int block = at;
    const int lane = take(&block, layout.z), tap = take(&block, shape.w);
    const int plane = take(&block, layout.y), volume = shape.z * shape.w;
    const int made = block * layout.z + lane, read = plane / shape.z;
    const int place = plane % shape.z * shape.w + tap;
    if (is_mirrored)
        mirrored[at] = read < shape.x && made < shape.y
            ? weights[(read * shape.y + made) * volume + volume - 1 - place] : 0.0f;
    else
        forward[at] = made < shape.x && read < shape.y
            ? weights[(made * shape.y + read) * volume + place] : 0.0f;
}

// Adds each column of `partials` to a gradient. SHARES items divide a column's rows among them.
KERNEL add_partials(__global const float *restrict partials, __global float *restrict of_weights,
                    __global float *restrict of_biases, int weights, int columns, int rows)
{
    const int share = local_index() / (GROUP / SHARES);
    const int column = group_index() * (GROUP / SHARES) + local_index() % (GROUP / SHARES);
    float sum = 0.0f;
    if (column < columns)
        for (int row = share; row < rows; row += SHARES) sum += partials[row * columns + column];
#if SHARES > 1
    __local float sums[GROUP];
    sums[local_index()] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (share > 0) return;
    for (int other = 1; other < SHARES; other++)
        sum += sums[local_index() + other * (GROUP / SHARES)];
#endif
    if (column < weights) of_weights[column] += sum;
    else if (column < columns) of_biases[column - weights] += sum;
}

// Shapes are (rows, columns). What the target has beyond the source's transpose is 0.
KERNEL transpose(__global const float *restrict source, __global float *restrict target, int2 read,
                 int2 made)
{
    const int at = item_index(), row = at / made.y, column = at % made.y;
    if (row < made.x) target[at] = column < read.x ? source[column * read.y + row] : 0.0f;
}
