// Direct correlation with a kernel of any size.
//
// A work-item makes RUN outputs down a column, or down LANES columns on a CPU. It takes the
// kernel in pieces of TAPS rows by one column, and reads the inputs of a piece once for the whole
// run. Zero weights are skipped, as in SciPy, so a NaN spoils only what really depends on it.
// Every output is the same chain of operations, so its bits do not depend on where a tile starts.
#include "common.h"
#include "lanes.h"

typedef VECTOR(float) Lanes;
DEFINE_RAGGED_ACCESS(floats, float)

#define WINDOW (RUN + TAPS - 1)
#define EACH(i, n) _Pragma("unroll") for (int i = 0; i < (n); i++)
#define PIECES_PER_SUM 32  // longer sums would gather too much rounding

// The inputs of one piece, where its columns may lie outside the image.
INLINE void read_at_border(Lanes *window, __global const T *plane, const int *rows, int x,
                           int width, int mode, float cval)
{
    int columns[LANES];
    for (int lane = 0; lane < LANES; lane++) columns[lane] = border_index(x + lane, width, mode);
    EACH(i, WINDOW) {
        float values[LANES];
        for (int lane = 0; lane < LANES; lane++) {
            const float value = plane[rows[i] + max(columns[lane], 0)];
            values[lane] = columns[lane] < 0 ? cval : value;
        }
        window[i] = LOAD_VECTOR(values);
    }
}

// `weights` is (pieces, z, x, TAPS), and `first` is where output 0's first tap lies in the input.
KERNEL correlate(__global const T *restrict source, int4 shape, __global float *restrict target,
                 int4 part, __global const float *restrict weights, int4 taps, int4 first,
                 int mode, float cval)
{
    const uint across = divide_up(part.s2, LANES), runs = divide_up(part.s1, RUN);
    const uint line = item_index() / across;
    const int x = (item_index() - line * across) * LANES, z = line / runs;
    const int y = (line - z * runs) * RUN;
    if (z >= part.s0) return;

    Lanes totals[RUN], sums[RUN];
    EACH(i, RUN) totals[i] = sums[i] = 0.0f;
    int pieces = 0;
    for (int dy = 0; dy < taps.s1; dy += TAPS) {
        const int top = y + first.s1 + dy;
        int rows[WINDOW], rows_outside = 0;  // a bit for each row that stands for the constant
        if (top >= 0 && top + WINDOW <= shape.s1) {
            EACH(i, WINDOW) rows[i] = (top + i) * shape.s2;
        } else {
            EACH(i, WINDOW) {
                const int row = border_index(top + i, shape.s1, mode);
                rows[i] = max(row, 0) * shape.s2;
                rows_outside |= (row < 0) << i;
            }
        }
        for (int dz = 0; dz < taps.s0; dz++) {
            const int depth = border_index(z + first.s0 + dz, shape.s0, mode);
            __global const T *plane = source + max(depth, 0) * shape.s1 * shape.s2;
            for (int dx = 0; dx < taps.s2; dx++, weights += TAPS) {
                const int left = x + first.s2 + dx;
                int outside = depth < 0 ? -1 : rows_outside;
                float piece[TAPS];
                EACH(tap, TAPS) piece[tap] = weights[tap];
                Lanes window[WINDOW];
                if (LANES > 1 && (left < 0 || left + LANES > shape.s2)) {
                    read_at_border(window, plane, rows, left, shape.s2, mode, cval);
                } else {
                    const int column = border_index(left, shape.s2, mode);
                    __global const T *start = plane + max(column, 0);
                    EACH(i, WINDOW) window[i] = CONVERT_VECTOR(float, LOAD_VECTOR(start + rows[i]));
                    if (column < 0) outside = -1;
                }
                if (outside) EACH(i, WINDOW) if (outside >> i & 1) window[i] = cval;
                EACH(tap, TAPS) {
                    if (piece[tap] != 0.0f)
                        EACH(i, RUN) sums[i] = fma((Lanes)piece[tap], window[tap + i], sums[i]);
                }
                if (++pieces % PIECES_PER_SUM == 0)
                    EACH(i, RUN) totals[i] += sums[i], sums[i] = 0.0f;
            }
        }
    }

    target += (z * part.s1 + y) * part.s2 + x;
    EACH(i, RUN)
        if (y + i < part.s1) store_floats(totals[i] + sums[i], target + i * part.s2, part.s2 - x);
}
