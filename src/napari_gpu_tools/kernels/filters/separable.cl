// The passes of a separable filter: correlation with `taps` weights along an axis.
//
// A work-item makes a run of outputs along that axis. It holds their sums and a sliding window
// of inputs in registers, so each input is read once for the whole run and the number of taps
// stays an argument. On a CPU each value is a vector of LANES neighbours. Every output is the
// same chain of fused multiply-adds in tap order, so its bits depend neither on the kernel nor
// on where a tile starts.
//
// A GPU's work-item may be PAIRED: it takes two lines, which then share each weight and index.
//
// `reach` is (input length, output length, input position of output 0's first tap, taps).
#include "common.h"

#define SLOW_TO_BUILD

#if PAIRED
typedef float2 Lanes;
#define LOAD_LANES(pointer) convert_float2(*(pointer))
#define STORE_LANES(value, pointer) (*(pointer) = (value))
#elif LANES == 1
typedef float Lanes;
#define LOAD_LANES(pointer) ((float)*(pointer))
#define STORE_LANES(value, pointer) (*(pointer) = (value))
#else
typedef PASTE(float, LANES) Lanes;
#define LOAD_LANES(pointer) PASTE(convert_float, LANES)(PASTE(vload, LANES)(0, pointer))
#define STORE_LANES(value, pointer) PASTE(vstore, LANES)(value, 0, pointer)
#endif

// What one step along a row of the image covers, in `correlate_columns`.
#if PAIRED
typedef PASTE(T, 2) Source;
typedef float2 Target;
#else
typedef T Source;
typedef float Target;
#endif

#define APPLY_TAP(RUN, sums, value, inputs)                                             \
    {                                                                                   \
        const Lanes weight = value;                                                     \
        _Pragma("unroll") for (int i = 0; i < RUN; i++)                                 \
            sums[i] = fma(weight, (inputs)[i], sums[i]);                                \
    }

// sums[i] += weights[tap] * input[i + tap]. FETCH(into, from) brings RUN inputs from a position on.
#define CORRELATE_RUN(RUN, sums, weights, taps, FETCH)                                  \
    {                                                                                   \
        Lanes window[2 * RUN];                                                          \
        FETCH((window + RUN), 0);                                                       \
        _Pragma("unroll") for (int i = 0; i < RUN; i++) sums[i] = 0.0f;                 \
        for (int done = 0; done < taps; done += RUN) {                                  \
            _Pragma("unroll") for (int i = 0; i < RUN; i++) window[i] = window[RUN + i]; \
            if (done + 1 < taps) FETCH((window + RUN), done + RUN);                     \
            if (done + RUN <= taps) {                                                   \
                _Pragma("unroll") for (int tap = 0; tap < RUN; tap++)                   \
                    APPLY_TAP(RUN, sums, weights[done + tap], window + tap)             \
            } else {                                                                    \
                _Pragma("unroll") for (int tap = 0; tap < RUN - 1; tap++)               \
                    if (done + tap < taps)                                              \
                        APPLY_TAP(RUN, sums, weights[done + tap], window + tap)         \
            }                                                                           \
        }                                                                               \
    }

#if LANES > 1
// The first `count` lanes at `place`, for the ragged end of a row.
static Lanes load_some(__global const T *place, int count)
{
    float values[LANES];
#pragma unroll 1
    for (int lane = 0; lane < LANES; lane++) values[lane] = place[min(lane, count - 1)];
    return LOAD_LANES(values);
}

static void store_some(Lanes sums, __global float *place, int count)
{
    float values[LANES];
    STORE_LANES(sums, values);
#pragma unroll 1
    for (int lane = 0; lane < count; lane++) place[lane] = values[lane];
}
#endif

// No branch comes between the reads, so they are all under way before the first is waited for.
INLINE void fetch_column(Lanes *into, __global const Source *column, int from, int length,
                         int stride, int lanes, int mode, float cval)
{
    if (from >= 0 && from + COLUMN_RUN <= length && (LANES == 1 || lanes == LANES)) {
        column += from * stride;
#pragma unroll
        for (int i = 0; i < COLUMN_RUN; i++) into[i] = LOAD_LANES(column + i * stride);
        return;
    }
#if LANES == 1
    int positions[COLUMN_RUN];
    if (from > -length && from + COLUMN_RUN < 2 * length) {
#pragma unroll
        for (int i = 0; i < COLUMN_RUN; i++)
            positions[i] = near_border_index(from + i, length, mode);
    } else {
#pragma unroll
        for (int i = 0; i < COLUMN_RUN; i++) positions[i] = border_index(from + i, length, mode);
    }
#pragma unroll
    for (int i = 0; i < COLUMN_RUN; i++) {
        const Lanes value = LOAD_LANES(column + max(positions[i], 0) * stride);
        into[i] = positions[i] < 0 ? (Lanes)cval : value;
    }
#else
    Lanes values[COLUMN_RUN];  // filled by a rolled loop, which a CPU's compiler builds far sooner
#pragma unroll 1
    for (int i = 0; i < COLUMN_RUN; i++) {
        const int position = border_index(from + i, length, mode);
        if (position < 0) values[i] = cval;
        else if (lanes == LANES) values[i] = LOAD_LANES(column + position * stride);
        else values[i] = load_some(column + position * stride, lanes);
    }
#pragma unroll
    for (int i = 0; i < COLUMN_RUN; i++) into[i] = values[i];
#endif
}

// Along an axis with `inner` values between its steps; neighbouring work-items read neighbours.
KERNEL correlate_columns(__global const Source *restrict source, __global Target *restrict target,
                         __global const float *restrict weights, int mode, float cval,
                         int first_weight, int4 reach, int outer, int inner, int stacked)
{
    const int stacks = divide_up(reach.s1, COLUMN_RUN * stacked), width = GROUP / stacked;
    const int start = (group_index() % stacks * stacked + local_index() / width) * COLUMN_RUN;
    const int column = group_index() / stacks * width + local_index() % width;
    const int block = column / divide_up(inner, LANES);
    if (start >= reach.s1 || block >= outer) return;
    const int offset = (column - block * divide_up(inner, LANES)) * LANES;
    const int lanes = min(inner - offset, LANES), first = start + reach.s2, taps = reach.s3;
    source += block * reach.s0 * inner + offset;
    target += (block * reach.s1 + start) * inner + offset;
    weights += first_weight;

    Lanes sums[COLUMN_RUN];
#define FETCH_COLUMN(into, from) \
    fetch_column(into, source, first + (from), reach.s0, inner, lanes, mode, cval)
    CORRELATE_RUN(COLUMN_RUN, sums, weights, taps, FETCH_COLUMN)
#if LANES == 1
#pragma unroll
    for (int i = 0; i < COLUMN_RUN; i++)
        if (start + i < reach.s1) target[i * inner] = sums[i];
#else
    Lanes values[COLUMN_RUN];
#pragma unroll
    for (int i = 0; i < COLUMN_RUN; i++) values[i] = sums[i];
#pragma unroll 1
    for (int i = 0; i < min(COLUMN_RUN, reach.s1 - start); i++) {
        if (lanes == LANES) STORE_LANES(values[i], target + i * inner);
        else store_some(values[i], target + i * inner, lanes);
    }
#endif
}

#if PAIRED
#define READ_AT(i) (float2)(source[i], source[(i) + rows * reach.s0])
#define WRITE_AT(i, value) (target[i] = (value).x, target[(i) + rows * reach.s1] = (value).y)
#else
#define READ_AT(i) (float)source[i]
#define WRITE_AT(i, value) (target[i] = (value))
#endif
#define SEGMENT (GROUP * ROW_RUN * LANES)
#define FETCH_ROW(into, from) \
    do { _Pragma("unroll") for (int i = 0; i < ROW_RUN; i++) into[i] = run[(from) + i]; } while (0)

// Along the last axis. The rows, each with its border, are laid end to end; a work-group filters
// one segment of that line in local memory, and stores the outputs that belong to a row.
// If PAIRED, there are twice as many `rows`, and each of the first half has a twin in the second.
KERNEL correlate_rows(__global const T *restrict source, __global float *restrict target,
                      __global const float *restrict weights, int mode, float cval,
                      int first_weight, int4 reach, int rows)
{
    __local Target line[SEGMENT + ROW_MOST_TAPS + ROW_RUN];
    const int taps = reach.s3, padded = reach.s1 + taps - 1, me = local_index();
    const int first_row = (group_index() * SEGMENT + me) / padded;
    const int first_x = group_index() * SEGMENT + me - first_row * padded;
    const int row_step = GROUP / padded, x_step = GROUP % padded;
    weights += first_weight;

#define ADVANCE(row, x)                     \
    row += row_step;                        \
    x += x_step;                            \
    if (x >= padded) { x -= padded; row++; }

    int row = first_row, x = first_x;
#if GROUP == 1
    for (int i = 0; i < SEGMENT + taps - 1; row++, x = 0) {
        // One row at a time, so that the stretch inside it is a plain loop that vectorises.
        const int stop = min(i + padded - x, SEGMENT + taps - 1), shift = x + reach.s2 - i;
        __global const T *values = source + min(row, rows - 1) * reach.s0;
        const int inside = clamp(-shift, i, stop), outside = clamp(reach.s0 - shift, inside, stop);
        for (int k = inside; k < outside; k++) line[k] = values[k + shift];
        for (; i < stop; i++) {
            if (i == inside && (i = outside) == stop) break;
            const int position = border_index(i + shift, reach.s0, mode);
            line[i] = position < 0 ? cval : values[position];
        }
    }
#else
    int places[ROW_RUN + 1];  // all found before the first read, as in fetch_column
#pragma unroll
    for (int i = 0; i <= ROW_RUN; i++) {
        const int position = border_index(x + reach.s2, reach.s0, mode);
        places[i] = position < 0 || row >= rows ? -1 : row * reach.s0 + position;
        ADVANCE(row, x)
    }
    if (me >= taps - 1) places[ROW_RUN] = places[0];
    Target fetched[ROW_RUN + 1];
#pragma unroll
    for (int i = 0; i <= ROW_RUN; i++) fetched[i] = READ_AT(max(places[i], 0));
#pragma unroll
    for (int i = 0; i <= ROW_RUN; i++)
        line[me + i * GROUP] = places[i] < 0 ? (Target)cval : fetched[i];
    for (int i = SEGMENT + GROUP + me; i < SEGMENT + taps - 1; i += GROUP) {
        const int position = border_index(x + reach.s2, reach.s0, mode);
        line[i] = position < 0 || row >= rows ? (Target)cval : READ_AT(row * reach.s0 + position);
        ADVANCE(row, x)
    }
#endif
    barrier(CLK_LOCAL_MEM_FENCE);

    __local Target *run = line + me * ROW_RUN * LANES;
    Lanes sums[ROW_RUN];
#if LANES == 1
    CORRELATE_RUN(ROW_RUN, sums, weights, taps, FETCH_ROW)
#else
    // Lanes lie along the filtered axis here, so a window of whole vectors cannot slide by one.
#pragma unroll
    for (int i = 0; i < ROW_RUN; i++) sums[i] = 0.0f;
    for (int tap = 0; tap < taps; tap++) {
        const Lanes weight = weights[tap];
#pragma unroll
        for (int i = 0; i < ROW_RUN; i++)
            sums[i] = fma(weight, LOAD_LANES(run + i * LANES + tap), sums[i]);
    }
#endif
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (int i = 0; i < ROW_RUN; i++) STORE_LANES(sums[i], run + i * LANES);
    barrier(CLK_LOCAL_MEM_FENCE);

    row = first_row, x = first_x;
#if GROUP == 1
    for (int i = 0; i < SEGMENT && row < rows; i += padded - x, row++, x = 0) {
        const int count = min(reach.s1 - x, SEGMENT - i);
        for (int k = 0; k < count; k++) target[row * reach.s1 + x + k] = line[i + k];
    }
#else
#pragma unroll
    for (int i = 0; i < ROW_RUN; i++) {
        if (x < reach.s1 && row < rows) WRITE_AT(row * reach.s1 + x, line[me + i * GROUP]);
        ADVANCE(row, x)
    }
#endif
}

#if LANES == 1 && !PAIRED && GROUP >= COLUMN_RUN
#define RUNS_ACROSS (GROUP / COLUMN_RUN)
// A line begins where the runs of the one before would go on, so no two runs share a bank.
#define PITCH (RUNS_ACROSS * ROW_RUN + 32)

// The last two axes at once, for short kernels. A work-group filters a band of columns into local
// memory, and then the band's rows from there, which spares the image a trip through memory.
KERNEL correlate_planes(__global const T *restrict source, __global float *restrict target,
                        __global const float *restrict weights, int mode, float cval,
                        int first_weight, int4 y_reach, int planes, int4 x_reach, int width)
{
    __local float band[COLUMN_RUN * PITCH + GROUP];  // idle runs read on past the last line
    const int across = divide_up(x_reach.s1, width), down = divide_up(y_reach.s1, COLUMN_RUN);
    const int me = local_index(), left = group_index() % across * width;
    const int top = group_index() / across % down * COLUMN_RUN,
              plane = group_index() / across / down;
    const int y_taps = y_reach.s3, x_taps = x_reach.s3, outputs = min(width, x_reach.s1 - left);
    __global const float *y_weights = weights + first_weight, *x_weights = y_weights + y_taps;

    if (me < outputs + x_taps - 1) {
        const int x = border_index(left + x_reach.s2 + me, x_reach.s0, mode);
        source += plane * y_reach.s0 * x_reach.s0 + max(x, 0);
        float sums[COLUMN_RUN];
#define FETCH_BAND(into, from) \
    fetch_column(into, source, top + y_reach.s2 + (from), y_reach.s0, x_reach.s0, 1, mode, cval)
        CORRELATE_RUN(COLUMN_RUN, sums, y_weights, y_taps, FETCH_BAND)
#pragma unroll
        for (int i = 0; i < COLUMN_RUN; i++) band[i * PITCH + me] = x < 0 ? cval : sums[i];
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    __local float *run = band + me / RUNS_ACROSS * PITCH + me % RUNS_ACROSS * ROW_RUN;
    float sums[ROW_RUN];
    CORRELATE_RUN(ROW_RUN, sums, x_weights, x_taps, FETCH_ROW)
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (int i = 0; i < ROW_RUN; i++) run[i] = sums[i];
    barrier(CLK_LOCAL_MEM_FENCE);

    if (me >= outputs) return;
    target += (plane * y_reach.s1 + top) * x_reach.s1 + left + me;
#pragma unroll
    for (int i = 0; i < COLUMN_RUN; i++)
        if (top + i < y_reach.s1) target[i * x_reach.s1] = band[i * PITCH + me];
}
#endif
