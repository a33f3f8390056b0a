// Moves each frame by a shift of its own. With IS_LINEAR it interpolates into floats; without, it
// copies bits.
#include "common.h"
#include "time/combs.h"

DEFINE_ROW_READ(pixels, T, MODE_NEAREST)
DEFINE_RAGGED_ACCESS(results, OUT)

// A frame has three `moves`: what is added to a place in `target` to find it in `source`, and the
// start and stop of the part of `target` that the frame covers. Its `fractions` are added too.
// A neighbour of weight 0 is never read, so that a whole shift spreads no NaN.
KERNEL shift_frames(__global const T *restrict source, int4 source_shape,
                    __global const int4 *restrict moves, __global const float4 *restrict fractions,
                    OUT cval, __global OUT *restrict target, int4 shape)
{
    const int4 at = comb_of(item_index(), shape);
    if (at.s3 >= shape.s3) return;
    const int4 move = moves[3 * at.s3], start = moves[3 * at.s3 + 1], stop = moves[3 * at.s3 + 2];
    const bool is_covered =
        at.s0 >= start.s0 && at.s0 < stop.s0 && at.s1 >= start.s1 && at.s1 < stop.s1;
    const float4 part = fractions[at.s3];
    const int width = source_shape.s2;
    target += row_start(at.s3, at.s0, at.s1, shape);
    FOR_EACH_TOOTH(x, at, shape) {
        VECTOR(OUT) value = 0;
        for (int dz = 0; dz <= (IS_LINEAR && part.s0 > 0); dz++)
            for (int dy = 0; dy <= (IS_LINEAR && part.s1 > 0); dy++) {
                const int z = clamp(at.s0 + move.s0 + dz, 0, source_shape.s0 - 1);
                const int y = clamp(at.s1 + move.s1 + dy, 0, source_shape.s1 - 1);
                __global const T *row = source + row_start(at.s3, z, y, source_shape);
#if IS_LINEAR
                Floats along = TO_FLOATS(read_pixels(row, x + move.s2, 1, width));
                if (part.s2 > 0) {
                    const Floats next = TO_FLOATS(read_pixels(row, x + move.s2 + 1, 1, width));
                    along = along * (1 - part.s2) + next * part.s2;
                }
                value += along * ((dz ? part.s0 : 1 - part.s0) * (dy ? part.s1 : 1 - part.s1));
#else
                value = read_pixels(row, x + move.s2, 1, width);
#endif
            }
        if (!is_covered || x < start.s2 || x + LANES > stop.s2) {
            OUT values[LANES];
            STORE_VECTOR(value, values);
            for (int lane = 0; lane < LANES; lane++)
                if (!is_covered || x + lane < start.s2 || x + lane >= stop.s2) values[lane] = cval;
            value = LOAD_VECTOR(values);
        }
        store_results(value, target + x, shape.s2 - x);
    }
}
