// Arrays are float32 and C-ordered: (sample, channel, z, y, x). A kernel is given the shape of one
// sample as an int4 whose x, y and z are those lengths, and whose w is the number of channels.
// `read` is the shape of a convolution's input, and `made` that of its output.
#ifndef SHAPES_H
#define SHAPES_H

#define UNROLL _Pragma("unroll")
#define KEEP_LOOP _Pragma("unroll 1")

// Reads a float4 at once into four places of a private array, which then stays in registers.
#define SPREAD(quad, array, at)                                  \
    do {                                                         \
        const float4 four = (quad);                              \
        (array)[(at)] = four.x, (array)[(at) + 1] = four.y;      \
        (array)[(at) + 2] = four.z, (array)[(at) + 3] = four.w;  \
    } while (0)

INLINE int row_start(int4 shape, int sample, int channel, int z, int y)
{
    return (((sample * shape.w + channel) * shape.z + z) * shape.y + y) * shape.x;
}

INLINE bool is_within(int i, int length) { return (uint)i < (uint)length; }

// Takes the fastest digit off a running number.
INLINE int take(int *number, int base)
{
    const int digit = (uint)*number % (uint)base;
    *number = (uint)*number / (uint)base;
    return digit;
}

#endif
