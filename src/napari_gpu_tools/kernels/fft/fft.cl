// Convolution of one long real signal by FFT, in place. The method is in engine/fft/transform.py.
//
// In each pass a work-group takes 16 neighbouring columns of 16 x radix rows, `stride` apart. It
// transforms the columns in two stages, a wide one of 16 values and a narrow one of `radix`,
// which meet in local memory. Frequencies are never sorted, as a product needs no order.
// The outermost pass goes back, takes a point-wise step and goes forward again; the innermost
// goes forward, multiplies by the kernel's spectrum and goes back.
//
// `layout` describes the pass: its radix, its stride in complex numbers, the offset of its tables,
// and the number of its first work-group.
// That number is negative where the groups run backwards, to find their input still in the cache.
// A program serves passes of ONLY_RADIX, or all passes if that is 0.
#include "fft/butterflies.h"
#include "fft/placing.h"

#define ACROSS (16 / LANES)
#define PITCH (LANES == 1 ? 17 : ACROSS)  // odd, so that a column lies in different banks
#define TILE_SIZE (16 * (ONLY_RADIX ? ONLY_RADIX : MOST_RADIX) * PITCH)

// As numbered in engine/fft/transform.py.
#define STEP_LOAD 0
#define STEP_STORE 1
#define STEP_RATIO 2
#define STEP_UPDATE 3
#define INNER_STORE 0
#define INNER_CONVOLVE 1
#define INNER_CORRELATE 2
#define INNER_FORWARD 3
#define INNER_INVERSE 4

// A work-group's part of a pass.
typedef struct {
    int radix, first, stride;  // the last two count Lanes
    __global const float2 *between_stages;
    __global const Lanes *by_lane;  // the twiddle after a pass is the product of these two
    __global const float2 *by_group;
} Part;

INLINE Part part_of(int group, int4 layout, __global const float2 *tables)
{
    const int radix = ONLY_RADIX ? ONLY_RADIX : layout.s0;
    const int rows = 16 * radix, groups = layout.s1 / 16;
    group = abs(layout.s3 + group);
    const int block = group / groups, column = group - block * groups;
    Part part;
    part.radix = radix;
    part.stride = layout.s1 / LANES;
    part.first = block * rows * part.stride + column * ACROSS;
    part.between_stages = tables + layout.s2;
    part.by_lane = (__global const Lanes *)(part.between_stages + rows);
    part.by_group = part.between_stages + (17 + column) * rows;
    return part;
}

// On a GPU one narrow stage serves all radices, as a copy for each takes seconds to build. It
// calculates with as many slots as any needs, and stores only the rows that are there. For the
// spare slots it reads a little past each table.
#define EACH_SLOT(i) UNROLLED for (int i = 0; i < MOST_RADIX; i++)
#define EACH_ROW(i) EACH_SLOT(i) if (i == 0 || i < part.radix)
#define EACH_NARROW_ITEM \
    _Pragma("unroll 1") for (int item = me; item < 16 * ACROSS; item += GROUP)

// The innermost pass has one work-group to a block, whose own twiddles are all 1.
INLINE void read_twiddles_after(Lanes *after, Part part, int row, int lane, bool is_innermost)
{
    EACH_SLOT(i) after[i] = (part.by_lane + row * ACROSS + lane)[i * ACROSS];
    if (!is_innermost) EACH_SLOT(i) {
        const float2 w = (part.by_group + row)[i];
        after[i] = turn(after[i], w.x, w.y);
    }
}

// From the tile to `signal`, or in the innermost pass back into the tile.
INLINE void narrow_forward(int me, Part part, __local Lanes *tile, __global Lanes *signal,
                           bool is_innermost)
{
    EACH_NARROW_ITEM {
        const int row = item / ACROSS * part.radix, lane = item % ACROSS;
        __local Lanes *near = tile + row * PITCH + lane;
        __global Lanes *far = signal + (part.first + row * part.stride + lane);
        Lanes v[MOST_RADIX], after[MOST_RADIX];
        EACH_SLOT(i) v[i] = 0.0f;
        EACH_ROW(i) v[i] = near[i * PITCH];
        EACH_SLOT(i) {
            const float2 w = (part.between_stages + row)[i];
            v[i] = turn(v[i], w.x, w.y);
        }
        dft_of_radix(v, part.radix, false);
        read_twiddles_after(after, part, row, lane, is_innermost);
        EACH_SLOT(i) v[i] = product(v[i], after[i]);
        if (is_innermost) {
            EACH_ROW(i) near[i * PITCH] = v[i];
        } else {
            EACH_ROW(i) far[i * part.stride] = v[i];
        }
    }
}

INLINE void narrow_inverse(int me, Part part, __local Lanes *tile, __global const Lanes *signal,
                           bool is_innermost)
{
    EACH_NARROW_ITEM {
        const int row = item / ACROSS * part.radix, lane = item % ACROSS;
        __local Lanes *near = tile + row * PITCH + lane;
        __global const Lanes *far = signal + (part.first + row * part.stride + lane);
        Lanes v[MOST_RADIX], after[MOST_RADIX];
        EACH_SLOT(i) v[i] = 0.0f;
        if (is_innermost) {
            EACH_ROW(i) v[i] = near[i * PITCH];
        } else {
            EACH_ROW(i) v[i] = far[i * part.stride];
        }
        read_twiddles_after(after, part, row, lane, is_innermost);
        EACH_SLOT(i) v[i] = conjugate_product(v[i], after[i]);
        dft_of_radix(v, part.radix, true);
        EACH_SLOT(i) {
            const float2 w = (part.between_stages + row)[i];
            v[i] = turn(v[i], w.x, -w.y);
        }
        EACH_ROW(i) near[i * PITCH] = v[i];
    }
}

// A CPU would take twice as long over the spare slots, so there the radix is made a constant.
#if IS_CPU
#define AS(RADIX, stage) case RADIX: part.radix = RADIX, stage; break;
#define FOR_RADIX(stage)                                                                   \
    switch (part.radix) {                                                                  \
        AS(1, stage) AS(2, stage) AS(3, stage) AS(4, stage) AS(5, stage)                   \
        AS(6, stage) AS(7, stage) AS(8, stage) AS(9, stage) AS(10, stage)                  \
    }
#else
#define FOR_RADIX(stage) stage
#endif

#define EACH_OF_16(i) UNROLLED for (int i = 0; i < 16; i++)
#define EACH_WIDE_ITEM \
    _Pragma("unroll 1") for (int item = me; item < part.radix * ACROSS; item += GROUP)
// Where a wide item's value number i lies.
#define IN_TILE(i) ((item / ACROSS + (i) * part.radix) * PITCH + item % ACROSS)
#define IN_SIGNAL(i) (part.first + (item / ACROSS + (i) * part.radix) * part.stride + item % ACROSS)

INLINE void wide_forward(int me, Part part, __local Lanes *tile, __global const Lanes *signal)
{
    EACH_WIDE_ITEM {
        Lanes v[16];
        EACH_OF_16(i) v[i] = signal[IN_SIGNAL(i)];
        dft16(v);
        EACH_OF_16(i) tile[IN_TILE(i)] = v[i];
    }
}

INLINE void wide_inverse(int me, Part part, __local const Lanes *tile, __global Lanes *signal)
{
    EACH_WIDE_ITEM {
        Lanes v[16];
        EACH_OF_16(i) v[i] = tile[IN_TILE(i)];
        dft16(v);
        EACH_OF_16(i) signal[IN_SIGNAL(i)] = v[BACKWARDS(i, 16)];
    }
}

// cos(i pi / 32), for the part of the fold's twist that the tables do not hold.
__constant float TWIST[17] = {
    1.0f,          0.9951847267f, 0.9807852804f, 0.9569403357f, 0.9238795325f, 0.8819212643f,
    0.8314696123f, 0.7730104534f, 0.7071067812f, 0.6343932842f, 0.5555702330f, 0.4713967368f,
    0.3826834324f, 0.2902846773f, 0.1950903220f, 0.0980171403f, 0.0f};

// `values` and `factors` are real signals. Step in engine/fft/transform.py describes each step.
KERNEL fft_outer(__global Lanes *signal, __global const float2 *restrict tables, int4 layout,
                 int step, __global Lanes *values, __global const Lanes *restrict factors,
                 float subtracted, float offset, float lowest)
{
    __local Lanes tile[TILE_SIZE];
    const int me = local_index();
    Part part = part_of(group_index(), layout, tables);
    if (step != STEP_LOAD) FOR_RADIX(narrow_inverse(me, part, tile, signal, false));
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    EACH_WIDE_ITEM {
        Lanes v[16];
        if (step != STEP_STORE) EACH_OF_16(i) v[i] = values[IN_SIGNAL(i)];
        if (step != STEP_LOAD) {
            Lanes back[16];
            EACH_OF_16(i) back[BACKWARDS(i, 16)] = tile[IN_TILE(i)];
            dft16(back);
            EACH_OF_16(i) back[i] = turn(back[i], TWIST[i], -TWIST[16 - i]);
            if (step == STEP_STORE) {
                EACH_OF_16(i) values[IN_SIGNAL(i)] = back[i];
                continue;
            }
            if (step == STEP_RATIO) {
                EACH_OF_16(i) v[i] = max(v[i] - subtracted, 0.0f) / max(back[i] + offset, lowest);
            } else {
                EACH_OF_16(i) {
                    const Lanes factor = factors[IN_SIGNAL(i)], next = v[i] * back[i] * factor;
                    v[i] = factor == 0.0f ? v[i] : next < lowest ? (Lanes)0.0f : next;
                }
                EACH_OF_16(i) values[IN_SIGNAL(i)] = v[i];
            }
        }
        EACH_OF_16(i) v[i] = turn(v[i], TWIST[i], TWIST[16 - i]);
        dft16(v);
        EACH_OF_16(i) tile[IN_TILE(i)] = v[i];
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (step != STEP_STORE) FOR_RADIX(narrow_forward(me, part, tile, signal, false));
}

// One complex number from each of LANES rows of the tile.
INLINE Lanes read_column(__local const Lanes *rows, int column)
{
    __local const float2 *p = (__local const float2 *)rows + column;
#if LANES == 1
    return *p;
#else
    return (Lanes)(p[0], p[16], p[32], p[48], p[64], p[80], p[96], p[112]);
#endif
}

INLINE void write_column(__local Lanes *rows, int column, Lanes v)
{
    __local float2 *p = (__local float2 *)rows + column;
#if LANES == 1
    *p = v;
#else
    p[0] = v.s01, p[16] = v.s23, p[32] = v.s45, p[48] = v.s67;
    p[64] = v.s89, p[80] = v.sab, p[96] = v.scd, p[112] = v.sef;
#endif
}

// Every pass but the outermost. Those in the middle go one way only. In the innermost the stride
// is 16, so a last stage along the tile's rows completes the transform; spectra are stored with
// each tile transposed, as that stage reads them.
KERNEL fft_inner(__global Lanes *restrict signal, __global const float2 *restrict tables,
                 int4 layout, int action, __global const Lanes *restrict spectrum)
{
    __local Lanes tile[TILE_SIZE];
    const int me = local_index();
    Part part = part_of(group_index(), layout, tables);
    const bool is_innermost = action < INNER_FORWARD, goes_forward = action != INNER_INVERSE;
    const bool goes_back = action != INNER_FORWARD && action != INNER_STORE;
    if (goes_forward) wide_forward(me, part, tile, signal);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (goes_forward) FOR_RADIX(narrow_forward(me, part, tile, signal, is_innermost));
    barrier(CLK_LOCAL_MEM_FENCE);
    if (is_innermost) EACH_WIDE_ITEM {
        __local Lanes *rows = tile + item * LANES * PITCH;
        const int at = part.first + item, apart = part.radix * ACROSS;
        Lanes v[16];
        EACH_OF_16(i) v[i] = read_column(rows, i);
        dft16(v);
        if (action == INNER_STORE) {
            EACH_OF_16(i) signal[at + i * apart] = v[i];
            continue;
        }
        const float sign = action == INNER_CONVOLVE ? 1.0f : -1.0f;
        EACH_OF_16(i) {
            const Lanes factor = spectrum[at + i * apart];
            v[i] = v[i] * REAL_PARTS(factor) + times_i(v[i]) * (IMAGINARY_PARTS(factor) * sign);
        }
        dft16(v);
        EACH_OF_16(i) write_column(rows, i, v[BACKWARDS(i, 16)]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (goes_back) FOR_RADIX(narrow_inverse(me, part, tile, signal, is_innermost));
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (goes_back) wide_inverse(me, part, tile, signal);
}
