// Non-local means on a GPU. patches.h has the method.
//
// A work-item sums down a column, and then along a strip of RUN voxels in one row. The voxels of
// a strip share nearly all their reads of local memory, which would otherwise set the pace.
// A group has SLOTS columns, and each work-item SPAN of those and SPAN strips.
//
// With IS_KNOWN, a patch is CHUNK long on each axis. Otherwise `taps` has its shape.
//
// A padded plane is stored in panels that are PANEL wide, and `strides.s2` leads to the next one.
// The rows of a column are then a known step apart, and their addresses cost nothing.
#include "restoration/patches.h"

#define SLOW_TO_BUILD

#define PLANES (IS_3D ? CHUNK : 1)
// Where they fit, a column's own patches stay in registers. Reading them for each batch would
// overflow the cache.
#define HOLDS_OWN (IS_KNOWN && PLANES * ROWS < 100)
#define HAS_CUTOFF (!IS_KNOWN || CHUNK % 2 == 0)  // only scikit-image's patches have even sizes
#define WIDEST ((ROWS + 3) / 4 * 4)  // values for a strip, read four at a time
#define SLOTS (GROUP * SPAN)
#define LINE (SLOTS + 4)             // so that the strips of RUN rows lie in different banks
#define VALUES (BATCH * RUN * LINE)  // where the rows to average begin, after the columns' sums
#define ADDED(sum, term, has_begun) ((has_begun) ? (sum) + (term) : (term))
#define EACH_OWNED for (int c = 0, slot = local_index(); c < SPAN; c++, slot += GROUP)

INLINE long offset_of(int3 at, long4 strides)
{
    const uint x = at.s2;
    return at.s0 * strides.s0 + x / PANEL * strides.s2 + (long)at.s1 * PANEL + x % PANEL;
}

INLINE void read_line(float *values, __local const float *line, int count)
{
    EACH(i, WIDEST / 4) if (4 * i < count) {
        const float4 four = ((__local const float4 *)line)[i];
        values[4 * i] = four.s0, values[4 * i + 1] = four.s1;
        values[4 * i + 2] = four.s2, values[4 * i + 3] = four.s3;
    }
}

// The sums of `taps` values, but at most CHUNK, from each of RUN places on. They share pairs.
INLINE void sum_windows(float *sums, const float *values, int taps)
{
    EACH(i, RUN) sums[i] = 0.0f;
    EACH(pair, (CHUNK + 1) / 2) {
        const int at = 2 * pair;
        if (at + 1 < CHUNK && at + 1 < taps)
            EACH(i, RUN) sums[i] = ADDED(sums[i], values[at + i] + values[at + i + 1], pair);
        else if (at < taps)
            EACH(i, RUN) sums[i] = ADDED(sums[i], values[at + i], pair);
    }
}

INLINE void add_windows(__local float *mine, int done, float squares[BATCH][ROWS], int rows)
{
    EACH(k, BATCH) {
        float sums[RUN];
        sum_windows(sums, squares[k], rows - done);
        if (done) EACH(i, RUN) sums[i] += mine[(k * RUN + i) * LINE];
        EACH(i, RUN) mine[(k * RUN + i) * LINE] = sums[i];
    }
}

#if HOLDS_OWN
INLINE void sum_column(__local float *mine, float own[PLANES][ROWS], __global const float *other,
                       long area, int4 taps)
{
    float squares[BATCH][ROWS];
    EACH(row, ROWS + BATCH - 1) EACH(z, PLANES) {
        const float value = (other + z * area)[row * PANEL];
        EACH(k, BATCH) if (row - k >= 0 && row - k < ROWS) {
            const float difference = own[z][row - k] - value;
            squares[k][row - k] = fma(difference, difference, z ? squares[k][row - k] : 0.0f);
        }
    }
    add_windows(mine, 0, squares, taps.s1);
}
#else
INLINE void read_plane(float *owns, float *others, __global const float *own,
                       __global const float *other)
{
    EACH(j, ROWS) owns[j] = own[j * PANEL];
    EACH(j, ROWS + BATCH - 1) others[j] = other[j * PANEL];
}

INLINE void add_squares(float squares[BATCH][ROWS], const float *owns, const float *others)
{
    EACH(j, ROWS) EACH(k, BATCH) {
        const float difference = owns[j] - others[j + k];
        squares[k][j] = fma(difference, difference, squares[k][j]);
    }
}

INLINE void sum_column(__local float *mine, __global const float *own, __global const float *other,
                       long area, int4 taps)
{
    for (int done = 0; done < max(taps.s1, 1); done += CHUNK) {
        float squares[BATCH][ROWS];
        EACH(k, BATCH) EACH(j, ROWS) squares[k][j] = 0.0f;
        // Reading a plane ahead keeps a compiler from waiting for the reads one by one.
        float owns[ROWS], others[ROWS + BATCH - 1];
        long at = done * PANEL;
        read_plane(owns, others, own + at, other + at);
#pragma unroll 1
        for (int z = 1; z < taps.s0; z++) {
            add_squares(squares, owns, others);
            at += area;
            read_plane(owns, others, own + at, other + at);
        }
        add_squares(squares, owns, others);
        add_windows(mine, done, squares, taps.s1);
    }
}
#endif

// A patch that is wider than CHUNK needs that to be a multiple of 4.
INLINE void sum_strip(float *sums, __local const float *line, int across)
{
    for (int done = 0; done < max(across, 1); done += CHUNK) {
        float values[WIDEST], more[RUN];
        read_line(values, line + done, WIDEST);
        sum_windows(more, values, across - done);
        EACH(i, RUN) sums[i] = ADDED(sums[i], more[i], done);
    }
}

// 2 to the power of -gain * max(excess, 0), or 0 beyond the cutoff. A NaN stays one.
INLINE float weight_of(float excess, float gain, float cutoff)
{
    const float power = (excess + fabs(excess)) * (-0.5f * gain);
#ifdef __NV_CL_C_VERSION  // whose exp2 spends three more instructions on denormal numbers
    float weight;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(weight) : "f"(power));
#else
    const float weight = exp2(power);  // native_exp2 may be as rough as a driver likes
#endif
    return HAS_CUTOFF && power < -cutoff ? 0.0f : weight;
}

typedef struct {
    int3 column;        // the first voxel of the column in the same slot
    int output, width;  // from its first voxel to the end of the row; none if it has no voxels
    float centres[RUN], totals[RUN], weights[RUN];
#if HOLDS_OWN
    float own[PLANES][ROWS];
#else
    __global const float *own;
#endif
} Strip;

// Each RUN columns hold RUN strips, one for each of their rows. Returns its first voxel.
INLINE int3 place_strip(Strip *strip, long index, bool is_lent, int columns, int4 shape)
{
    const int bands = divide_up(shape.s1, RUN), band = index / columns, row = index % RUN;
    const int x = index - (long)band * columns;
    strip->column = (int3)(min(band / bands, shape.s0 - 1), band % bands * RUN, x);
    const int3 first = strip->column + (int3)(0, row, -row);
    const bool has_voxels = !is_lent && band < shape.s0 * bands && first.s1 < shape.s1;
    strip->output = (first.s0 * shape.s1 + first.s1) * shape.s2 + first.s2;
    strip->width = has_voxels ? shape.s2 - first.s2 : 0;
    return first;
}

INLINE void add_offset(Strip *strip, const float *sums, const float *values, float expected,
                       float gain, float cutoff)
{
    EACH(i, RUN) {
        const float weight = weight_of(sums[i] - expected, gain, cutoff);
        strip->totals[i] = fma(weight, values[i] - strip->centres[i], strip->totals[i]);
        strip->weights[i] += weight;
    }
}

KERNEL average_patches(__global const float *restrict padded,
                       __global const float *restrict averaged, __global float *restrict target,
                       __global float *restrict carried, int4 shape, long4 strides, int4 taps,
                       int4 before, int4 distance, int2 batches, int columns, int overlap,
                       float expected, float gain, float cutoff, float scale)
{
    __local float4 aligned_lines[(VALUES + (RUN + BATCH - 1) * LINE) / 4];
    __local float *lines = (__local float *)aligned_lines;
    if (IS_KNOWN) taps = (int4)(CHUNK);
    if (!IS_3D) taps.s0 = 1;
    Strip owned[SPAN];
    EACH_OWNED {
        Strip *strip = owned + c;
        const int made = SLOTS - overlap;
        const long index = (long)group_index() * made + slot;
        const int3 first = place_strip(strip, index, slot >= made, columns, shape);
        __global const float *own = padded + offset_of(strip->column + distance.s012, strides);
#if HOLDS_OWN
        EACH(z, PLANES) EACH(j, ROWS) strip->own[z][j] = own[z * strides.s0 + j * PANEL];
#else
        strip->own = own;
#endif
        EACH(i, RUN) {
            const bool resumes = batches.s0 > 0 && i < strip->width;
            const int3 centre = first + distance.s012 + before.s012 + (int3)(0, 0, i);
            strip->centres[i] = averaged[offset_of(centre, strides)];
            strip->totals[i] = resumes ? target[strip->output + i] : 0.0f;
            strip->weights[i] = resumes ? carried[strip->output + i] : 0.0f;
        }
    }

    const int high = 2 * distance.s1 + 1, wide = 2 * distance.s2 + 1, down = divide_up(high, BATCH);
    const int line = batches.s0 / wide;
    int3 shift = (int3)(line / down, line % down * BATCH, batches.s0 % wide);
    for (int batch = batches.s0; batch < batches.s1; batch++) {
        EACH_OWNED {
            const int3 corner = owned[c].column + shift;
            __global const float *other = padded + offset_of(corner, strides);
            __global const float *values = averaged + offset_of(corner + before.s012, strides);
            EACH(j, RUN + BATCH - 1) lines[VALUES + j * LINE + slot] = values[j * PANEL];
            sum_column(lines + slot, owned[c].own, other, strides.s0, taps);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        EACH_OWNED if (owned[c].width > 0) {
            __local const float *first = lines + slot % RUN * LINE + slot / RUN * RUN;
            EACH(k, BATCH) if (shift.s1 + k < high) {
                float sums[RUN], values[RUN];
                sum_strip(sums, first + k * RUN * LINE, taps.s2);
                read_line(values, first + VALUES + k * LINE, RUN);
                add_offset(owned + c, sums, values, expected, gain, cutoff);
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (++shift.s2 == wide) shift.s2 = 0, shift.s1 += BATCH;
        if (shift.s1 >= high) shift.s1 = 0, shift.s0++;
    }

    const bool is_last = shift.s0 > 2 * distance.s0;
    EACH_OWNED EACH(i, RUN) if (i < owned[c].width) {
        const Strip *strip = owned + c;
        const float mean = (strip->centres[i] + strip->totals[i] / strip->weights[i]) * scale;
        target[strip->output + i] = is_last ? mean : strip->totals[i];
        if (!is_last) carried[strip->output + i] = strip->weights[i];
    }
}
