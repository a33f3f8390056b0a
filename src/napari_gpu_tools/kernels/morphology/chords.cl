// Grey erosion by any footprint, given as chords: runs along x. Keys make it dilation too.
//
// The planes are padded, so that a neighbour is a plain offset. A "level" of length n holds the
// minimum of the n pixels that start at each place, and is made from a shorter level. A chord
// then costs a few reads of a level, however long it is. Level buffers have slack at their end,
// since the last work-group reads and writes past the last plane.
#include "common.h"
#include "filters/padding.h"

// A work-item makes RUN vectors, STRIDE apart.
#define STRIDE (GROUP * LANES)
#define EACH_OF_RUN _Pragma("unroll") for (int i = 0; i < RUN; i++)

KERNEL lengthen_level(__global const T *restrict shorter, __global T *restrict longer,
                      int shorter_length, int longer_length)
{
    const long first = (long)group_index() * RUN * STRIDE + local_index() * LANES;
    shorter += first;
    Keys least[RUN];
    EACH_OF_RUN least[i] = LOAD_VECTOR(shorter + i * STRIDE);
    for (int step = shorter_length; step < longer_length; step += shorter_length)
        EACH_OF_RUN least[i] = min(least[i], LOAD_VECTOR(shorter + step + i * STRIDE));
    EACH_OF_RUN STORE_VECTOR(least[i], longer + first + i * STRIDE);
}

// `reads` holds (plane, y, x, unused) in the level, for the target's first pixel. Unless this is
// the first level to be read, the target holds the minimum over the earlier ones. `shape` is the
// target's (z, y, x, frames), and the level holds a box of shape `padded` for each frame.
KERNEL read_level(__global const T *restrict level, __global T *restrict target,
                  __global const int4 *restrict reads, int read_count, int4 padded, int4 shape,
                  int first_pixel, int first_plane, T flip, int is_first)
{
    target += first_pixel;
    const uint pitch = padded.s2, groups = (shape.s1 * pitch - 1) / (RUN * STRIDE) + 1;
    const int plane = group_index() / groups;
    const uint first = (group_index() - plane * groups) * RUN * STRIDE + local_index() * LANES;
    const int frame = shape.s3 > 1 ? plane / shape.s0 : 0;
    level += (long)frame * padded.s0 * padded.s1 * pitch;
    first_plane -= frame * shape.s0;
    Keys least[RUN];
    EACH_OF_RUN least[i] = LAST_KEY;
    for (int r = 0; r < read_count; r++) {
        const int4 read = reads[r];
        const int z = first_plane + plane + read.s0;
        if ((uint)z >= (uint)padded.s0) continue;
        __global const T *place = level + ((long)z * padded.s1 + read.s1) * pitch + read.s2 + first;
        EACH_OF_RUN least[i] = min(least[i], LOAD_VECTOR(place + i * STRIDE));
    }
    EACH_OF_RUN {
        const uint place = first + i * STRIDE, y = place / pitch, x = place - y * pitch;
        if (y >= shape.s1 || x >= shape.s2) continue;
        __global T *pixel = target + (plane * shape.s1 + y) * shape.s2 + x;
        if (!is_first) {
            const Keys bits = load_pixels(pixel, shape.s2 - x), earlier = TO_KEY(bits, flip);
            least[i] = min(least[i], earlier);
        }
        store_pixels(FROM_KEY(least[i], flip), pixel, shape.s2 - x);
    }
}

// `first` minus `second`; or else `first`, with zero wherever the two differ.
KERNEL join_pixels(__global const T *first, __global const T *second, __global T *restrict target,
                   int count, int subtract)
{
    const int start = group_index() * RUN * STRIDE + local_index() * LANES;
    EACH_OF_RUN {
        const int at = start + i * STRIDE;
        if (at >= count) break;
        const Keys a = load_pixels(first + at, count - at);
        const Keys b = load_pixels(second + at, count - at);
#if FLOAT_KEYS
        const Keys difference = AS_VECTOR(uint, AS_VECTOR(float, a) - AS_VECTOR(float, b));
#else
        const Keys difference = a - b;
#endif
        store_pixels(subtract ? difference : a == b ? a : (Keys)0, target + at, count - at);
    }
}
