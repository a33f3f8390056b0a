// Non-local means on a CPU. patches.h has the method.
//
// A group is one work-item with SPAN columns, since barriers would cost more than the work.
#include "restoration/patches.h"
#include "lanes.h"

typedef VECTOR(float) Floats;
DEFINE_RAGGED_ACCESS(floats, float)

#define LINE (SPAN * LANES)

// Adds up to CHUNK rows of the patch, over all its planes, to the column sums in `mine`.
INLINE void add_chunk(__local float *mine, bool is_first, __global const float *own,
                      __global const float *other, int planes, int rows, long4 strides)
{
    Floats squares[BATCH][ROWS];
    EACH(k, BATCH) EACH(j, ROWS) squares[k][j] = 0.0f;
    for (int z = 0; z < planes; z++, own += strides.s0, other += strides.s0) {
        Floats others[ROWS + BATCH - 1];
        EACH(j, ROWS + BATCH - 1) others[j] = LOAD_VECTOR(other + j * strides.s1);
        EACH(j, ROWS) {
            const Floats value = LOAD_VECTOR(own + j * strides.s1);
            EACH(k, BATCH) {
                const Floats difference = value - others[j + k];
                squares[k][j] = fma(difference, difference, squares[k][j]);
            }
        }
    }
    EACH(k, BATCH) {
        Floats sums[RUN];
        EACH(i, RUN) sums[i] = squares[k][i];
        EACH(tap, CHUNK - 1) if (tap + 1 < rows) EACH(i, RUN) sums[i] += squares[k][i + tap + 1];
        if (!is_first) EACH(i, RUN) sums[i] += LOAD_VECTOR(mine + (k * RUN + i) * LINE);
        EACH(i, RUN) STORE_VECTOR(sums[i], mine + (k * RUN + i) * LINE);
    }
}

// 2 to the power of -exponent, or 0 beyond the cutoff. A NaN stays one.
INLINE Floats weight_of(Floats exponent, float cutoff)
{
    const Floats power = exponent < 0.0f ? 0.0f : -exponent;
    // The library's exp2 would take most of the time. Adding 1.5 * 2^23 rounds to a whole number.
    const Floats shifted = power + 0x1.8p23f, rest = (power - (shifted - 0x1.8p23f)) * M_LN2_F;
    Floats series = 1.0f / 720 * rest + 1.0f / 120;
    series = ((series * rest + 1.0f / 24) * rest + 1.0f / 6) * rest + 0.5f;
    series = (series * rest + 1.0f) * rest + 1.0f;
    const VECTOR(uint) whole = PASTE(as_, VECTOR(uint))(shifted) + 127;
    return exponent > cutoff ? 0.0f : series * PASTE(as_, VECTOR(float))(whole << 23);
}

#define OFFSET(v) (v.s0 * strides.s0 + v.s1 * strides.s1 + v.s2)

typedef struct {
    long corner;  // in `padded`
    int output, rows, lanes;  // no rows if it only lends its sums to its neighbours
    Floats centres[RUN], totals[RUN], weights[RUN];
} Column;

INLINE void place_column(Column *column, long index, bool is_lent, int columns, int4 shape,
                         long4 strides)
{
    const int bands = divide_up(shape.s1, RUN), band = index / columns;
    const int x = (index - (long)band * columns) * LANES;
    const int y = band % bands * RUN, z = min(band / bands, shape.s0 - 1);
    const bool has_output = !is_lent && x < shape.s2 && band < shape.s0 * bands;
    column->corner = z * strides.s0 + y * strides.s1 + x;
    column->output = (z * shape.s1 + y) * shape.s2 + x;
    column->rows = has_output ? min(RUN, shape.s1 - y) : 0;
    column->lanes = min(LANES, shape.s2 - x);
}

// Adds the first `count` offsets of a batch, whose voxels start at `other`, to the means.
INLINE void add_batch(Column *column, __local const float *mine, __global const float *other,
                      long stride, int taps, int count, float expected, float gain, float cutoff)
{
    Floats values[RUN + BATCH - 1], sums[BATCH * RUN];
    EACH(j, RUN + BATCH - 1) values[j] = LOAD_VECTOR(other + j * stride);
    EACH(n, BATCH * RUN) sums[n] = -expected;
    for (int tap = 0; tap < taps; tap++)
        EACH(n, BATCH * RUN) sums[n] += LOAD_VECTOR(mine + n * LINE + tap);
    EACH(k, BATCH) if (k < count) EACH(i, RUN) {
        const Floats weight = weight_of(sums[k * RUN + i] * gain, cutoff);
        column->totals[i] = fma(weight, values[i + k] - column->centres[i], column->totals[i]);
        column->weights[i] += weight;
    }
}

KERNEL average_patches(__global const float *restrict padded,
                       __global const float *restrict averaged, __global float *restrict target,
                       __global float *restrict carried, int4 shape, long4 strides, int4 taps,
                       int4 before, int4 distance, int2 batches, int columns, int overlap,
                       float expected, float gain, float cutoff, float scale)
{
    __local float column_sums[BATCH * RUN * LINE];
    __global const float *own = padded + OFFSET(distance);
    const int across = 2 * distance.s2 + 1, down = divide_up(2 * distance.s1 + 1, BATCH);

    Column owned[SPAN];
#define EACH_COLUMN _Pragma("unroll 1") for (int c = 0; c < SPAN; c++)
    EACH_COLUMN {
        const int made = SPAN - overlap;
        Column *column = owned + c;
        place_column(column, (long)group_index() * made + c, c >= made, columns, shape, strides);
        EACH(i, RUN) {
            const int at = column->output + i * shape.s2;
            const bool resumes = batches.s0 > 0 && i < column->rows;
            const long centre = column->corner + OFFSET(before) + i * strides.s1;
            column->centres[i] = LOAD_VECTOR(averaged + OFFSET(distance) + centre);
            column->totals[i] = resumes ? load_floats(target + at, column->lanes) : 0.0f;
            column->weights[i] = resumes ? load_floats(carried + at, column->lanes) : 0.0f;
        }
    }

    for (int batch = batches.s0; batch < batches.s1; batch++) {
        const int3 shift = (int3)(batch / across / down, batch / across % down * BATCH,
                                  batch % across);
        __global const float *other = padded + OFFSET(shift);
        EACH_COLUMN for (int done = 0; done < taps.s1; done += CHUNK) {
            const long corner = owned[c].corner + done * strides.s1;
            add_chunk(column_sums + c * LANES, done == 0, own + corner, other + corner, taps.s0,
                      taps.s1 - done, strides);
        }
        EACH_COLUMN if (owned[c].rows)
            add_batch(owned + c, column_sums + c * LANES,
                      averaged + OFFSET(shift) + owned[c].corner + OFFSET(before), strides.s1,
                      taps.s2, 2 * distance.s1 + 1 - shift.s1, expected, gain, cutoff);
    }

    const bool is_last = batches.s1 == (2 * distance.s0 + 1) * down * across;
    EACH_COLUMN EACH(i, RUN) if (i < owned[c].rows) {
        const Column *column = owned + c;
        const int at = column->output + i * shape.s2;
        const Floats mean = (column->centres[i] + column->totals[i] / column->weights[i]) * scale;
        store_floats(is_last ? mean : column->totals[i], target + at, column->lanes);
        if (!is_last) store_floats(column->weights[i], carried + at, column->lanes);
    }
}
