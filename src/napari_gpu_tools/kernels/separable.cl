// One pass of a separable filter: correlation with `taps` weights along one axis.
//
// A work-item makes a run of outputs along that axis. It holds their sums and a sliding window
// of inputs in registers, so each input is read once for the whole run and the number of taps
// stays an argument. On a CPU each value is a vector of LANES neighbours. Every output is the
// same chain of fused multiply-adds in tap order, so its bits depend neither on the kernel nor
// on where a tile starts.
//
// `reach` is (input length, output length, input position of output 0's first tap, taps).
#include "common.h"

#if LANES == 1
typedef float Lanes;
#define LOAD_LANES(pointer) ((float)*(pointer))
#define STORE_LANES(value, pointer) (*(pointer) = (value))
#else
typedef PASTE(float, LANES) Lanes;
#define LOAD_LANES(pointer) PASTE(convert_float, LANES)(PASTE(vload, LANES)(0, pointer))
#define STORE_LANES(value, pointer) PASTE(vstore, LANES)(value, 0, pointer)
#endif

// sums[i] += weights[tap] * INPUT(i + tap), where INPUT is asked for positions in rising order.
#define CORRELATE_RUN(RUN, sums, weights, taps, INPUT)                                  \
    {                                                                                   \
        Lanes window[2 * RUN];                                                          \
        _Pragma("unroll") for (int i = 0; i < RUN; i++) {                               \
            sums[i] = 0.0f;                                                             \
            window[RUN + i] = INPUT(i);                                                 \
        }                                                                               \
        for (int done = 0; done < taps; done += RUN) {                                  \
            _Pragma("unroll") for (int i = 0; i < RUN; i++) {                           \
                window[i] = window[RUN + i];                                            \
                if (done + i + 1 < taps) window[RUN + i] = INPUT(done + RUN + i);       \
            }                                                                           \
            _Pragma("unroll") for (int tap = 0; tap < RUN; tap++) {                     \
                if (done + tap >= taps) break;                                          \
                const Lanes weight = weights[done + tap];                               \
                _Pragma("unroll") for (int i = 0; i < RUN; i++)                         \
                    sums[i] = fma(weight, window[tap + i], sums[i]);                    \
            }                                                                           \
        }                                                                               \
    }

// The first `count` lanes at `place`, for the ragged end of a row.
static Lanes load_some(__global const T *place, int count)
{
    float values[LANES];
    for (int lane = 0; lane < LANES; lane++) values[lane] = place[min(lane, count - 1)];
    return LOAD_LANES(values);
}

static void store_some(Lanes sums, __global float *place, int count)
{
    float values[LANES];
    STORE_LANES(sums, values);
    for (int lane = 0; lane < count; lane++) place[lane] = values[lane];
}

INLINE Lanes column_input(__global const T *column, int position, int length, int stride,
                          int lanes, int mode, float cval)
{
    position = border_index(position, length, mode);
    if (position < 0) return cval;
    __global const T *place = column + position * stride;
    return LANES == 1 || lanes == LANES ? LOAD_LANES(place) : load_some(place, lanes);
}

// Along an axis with `inner` values between its steps; neighbouring work-items read neighbours.
KERNEL correlate_columns(__global const T *restrict source, __global float *restrict target,
                         __global const float *restrict weights, int first_weight, int4 reach,
                         int mode, float cval, int outer, int inner, int stacked)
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
#define COLUMN_INPUT(i) column_input(source, first + (i), reach.s0, inner, lanes, mode, cval)
    CORRELATE_RUN(COLUMN_RUN, sums, weights, taps, COLUMN_INPUT)
#pragma unroll
    for (int i = 0; i < COLUMN_RUN; i++) {
        if (start + i >= reach.s1) break;
        if (LANES == 1 || lanes == LANES) STORE_LANES(sums[i], target + i * inner);
        else store_some(sums[i], target + i * inner, lanes);
    }
}

#define SEGMENT (GROUP * ROW_RUN * LANES)

// Along the last axis. The rows, each with its border, are laid end to end; a work-group filters
// one segment of that line in local memory, and stores the outputs that belong to a row.
KERNEL correlate_rows(__global const T *restrict source, __global float *restrict target,
                      __global const float *restrict weights, int first_weight, int4 reach,
                      int mode, float cval, int rows)
{
    __local float line[SEGMENT + ROW_MOST_TAPS - 1];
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
    float fetched[ROW_RUN * LANES];  // all reads are under way before the first is waited for
#if !IS_CPU
#pragma unroll
#endif
    for (int i = 0; i < ROW_RUN * LANES; i++) {
        const int position = border_index(x + reach.s2, reach.s0, mode);
        fetched[i] = position < 0 || row >= rows ? cval : source[row * reach.s0 + position];
        ADVANCE(row, x)
    }
    for (int i = SEGMENT + me; i < SEGMENT + taps - 1; i += GROUP) {
        const int position = border_index(x + reach.s2, reach.s0, mode);
        line[i] = position < 0 || row >= rows ? cval : source[row * reach.s0 + position];
        ADVANCE(row, x)
    }
#pragma unroll 16
    for (int i = 0; i < ROW_RUN * LANES; i++) line[me + i * GROUP] = fetched[i];
    barrier(CLK_LOCAL_MEM_FENCE);

    __local float *run = line + me * ROW_RUN * LANES;
    Lanes sums[ROW_RUN];
#if LANES == 1
#define ROW_INPUT(i) run[i]
    CORRELATE_RUN(ROW_RUN, sums, weights, taps, ROW_INPUT)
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
#if !IS_CPU
#pragma unroll
#endif
    for (int i = 0; i < ROW_RUN * LANES; i++) {
        if (x < reach.s1 && row < rows) target[row * reach.s1 + x] = line[me + i * GROUP];
        ADVANCE(row, x)
    }
}
