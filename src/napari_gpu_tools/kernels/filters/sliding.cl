// The minimum or the sum of a window that slides along an axis, at a cost that levels off.
//
// Neighbouring windows share their middle. So a run of outputs is a backward scan of its first
// inputs, the middle, and a forward scan of its last inputs (van Herk; Gil and Werman). Nothing
// is subtracted, so a NaN stays within its windows. A long middle is read from blocks of 16.
// Runs lie on a grid that is fixed to the image, so a sum's bits do not depend on the tile.
//
// An axis is given as (input length, output length, phase, taps, input position of tap 0), where
// the position is for the start of the grid, which is `phase` places before the first output.
#include "common.h"
#include "lanes.h"

#define SLOW_TO_BUILD

// A reduction reads type T and writes type V. What `option` means is up to the reduction.
typedef VECTOR(V) Values;
#if REDUCTION == 0  // minimum of keys; `option` is their flip
#include "filters/sort_keys.h"
#define COMBINE min
INLINE Values entering(Values bits, ulong option, float scale) { return TO_KEY(bits, (T)option); }
INLINE Values leaving(Values keys, ulong option, float count) { return FROM_KEY(keys, (T)option); }
#elif REDUCTION == 1  // float sum, divided by `count`
#define COMBINE(a, b) ((a) + (b))
INLINE Values entering(VECTOR(T) pixels, ulong option, float scale)
{
    return CONVERT_VECTOR(float, pixels) * scale;
}
#include "filters/quotient.h"
DEFINE_QUOTIENT(Values)
INLINE Values leaving(Values sums, ulong option, float count) { return quotient(sums, count); }
#else  // sum as pairs of floats, of pixels (2; squared if `option` is set) or of pairs (3)
#include "filters/pairs.h"
#define COMBINE pair_sum
INLINE Values entering(VECTOR(T) pixels, ulong option, float scale)
{
#if REDUCTION == 2
    const Pairs pairs = pixel_pairs(pixels, scale);
    return option ? pair_product(pairs, pairs) : pairs;
#else
    return pixels;
#endif
}
INLINE Values leaving(Values sums, ulong option, float count) { return sums; }
#endif

DEFINE_RAGGED_ACCESS(pixels, T)
DEFINE_RAGGED_ACCESS(values, V)

// A CPU keeps these arrays in its cache, and would take many seconds to build unrolled loops.
#if IS_CPU
#define EACH_OF_16 _Pragma("unroll 1") for (int i = 0; i < 16; i++)
#else
#define EACH_OF_16 _Pragma("unroll") for (int i = 0; i < 16; i++)
#endif

// LANES neighbouring lines of the source, along the filtered axis.
typedef struct {
    int room;  // pixels from the lines' start to the source's end; spare lanes may read them
    int length, stride, mode;
    V outside;
    ulong option;
    float scale;
} Line;

// border_index for one position after another, without branches or divisions.
typedef struct {
    int phase, period, turn, before, beyond;
} Cursor;

INLINE Cursor cursor_at(Line line, int position)
{
    const int n = line.length, mode = line.mode;
    if (mode == MODE_CONSTANT) return (Cursor){position, INT_MAX, -1, -1, -1};
    if (mode == MODE_NEAREST || n == 1) return (Cursor){position, INT_MAX, 0, 0, n - 1};
    const uint period = mode == MODE_WRAP ? n : 2u * n - (mode == MODE_MIRROR ? 2 : 0);
    const uint rest = abs(position) % period;
    const int phase = position < 0 && rest ? period - rest : rest;
    return (Cursor){phase, period, period - (mode == MODE_REFLECT), 0, 0};
}

INLINE int next_place(Cursor *cursor, int length)
{
    const int at = cursor->phase;
    cursor->phase = at + 1 == cursor->period ? 0 : at + 1;
    return at < length ? max(at, cursor->before) : max(cursor->turn - at, cursor->beyond);
}

INLINE Values value_at(__global const T *start, Line line, int place)
{
    const int at = (REDUCTION == 1 ? max(place, 0) : place) * line.stride;
    const Values value = entering(load_pixels(start + at, line.room - at), line.option, line.scale);
    return REDUCTION == 1 && place < 0 ? (Values)line.outside : value;
}

// The total of the next `count` inputs, at least one. The cursor moves by whole batches of reads.
#define BATCH (IS_CPU ? 1 : 8)
INLINE Values total_of(__global const T *start, Line line, Cursor *cursor, int count)
{
    Values total = 0;
#pragma unroll 1
    for (int done = 0; done < count; done += BATCH) {
        Values inputs[BATCH];
#pragma unroll
        for (int i = 0; i < BATCH; i++)
            inputs[i] = value_at(start, line, next_place(cursor, line.length));
        total = done ? COMBINE(total, inputs[0]) : inputs[0];
#pragma unroll
        for (int i = 1; i < BATCH; i++)
            total = done + i < count ? COMBINE(total, inputs[i]) : total;
    }
    return total;
}

// For 16 windows from `first` on: `head` gets the first input of each, and `tail` the last.
INLINE void read_ends(Values *head, Values *tail, __global const T *start, Line line, int first,
                      int taps)
{
    // All places are known before the first read, so that the reads are under way together.
    int heads[16], tails[16];
    if (first >= 0 && first + taps + 15 <= line.length) {
        EACH_OF_16 heads[i] = first + i, tails[i] = first + taps - 1 + i;
    } else {
        Cursor front = cursor_at(line, first), back = cursor_at(line, first + taps - 1);
        EACH_OF_16 heads[i] = next_place(&front, line.length);
        EACH_OF_16 tails[i] = next_place(&back, line.length);
    }
    EACH_OF_16 head[i] = value_at(start, line, heads[i]);
    EACH_OF_16 tail[i] = value_at(start, line, tails[i]);
}

// Adds to head[15] the inputs from `from` on that lie between the heads and the tails.
INLINE void read_middle(Values *head, __global const T *start, Line line, int first, int from,
                        int taps)
{
    if (from >= taps - 1) return;
    Cursor cursor = cursor_at(line, first + from);
    head[15] = COMBINE(head[15], total_of(start, line, &cursor, taps - 1 - from));
}

// Turns `head` into the 16 results. They are made in runs of `taps`, the last being shorter.
INLINE void scan_runs(Values *head, Values *tail, int taps)
{
    int starts = 0, last = 0;
    for (int i = 0; i < 16; i += taps) starts |= 1 << i, last = i;
    const int in_middle = (2 << last) - (1 << clamp(17 - taps, 0, last + 1));
    EACH_OF_16 if (in_middle >> i & 1) head[15] = COMBINE(head[15], tail[i]);
    EACH_OF_16 {
        if (i && !(starts >> (16 - i) & 1)) head[15 - i] = COMBINE(head[15 - i], head[16 - i]);
    }
    EACH_OF_16 {
        if (i > 1 && !(starts >> (i - 1) & 3)) tail[i] = COMBINE(tail[i - 1], tail[i]);
        if (!(starts >> i & 1)) head[i] = COMBINE(head[i], tail[i]);
    }
}

// A work-item's (column of LANES lines, step along them). Steps of the same columns follow each
// other, and so find each other's inputs in the cache.
INLINE int2 column_and_step(int item, int columns, int steps)
{
    const int span = min(columns, GROUP), turn = item / span;
    return (int2)(turn / steps * span + item - turn * span, turn % steps);
}

// For an array of shape (outer, length, inner): the total of each 16 inputs along the middle axis.
KERNEL total_blocks(__global const T *restrict source, __global Values *restrict blocks,
                    int outer, int inner, int8 axis, int steps, int mode, V outside, ulong option,
                    float scale)
{
    const int across = divide_up(inner, LANES), columns = outer * across;
    const int2 me = column_and_step(item_index(), columns, steps);
    if (me.x >= columns) return;
    const int start = me.x / across * axis.s0 * inner + me.x % across * LANES;
    const int room = outer * axis.s0 * inner - start;
    const Line line = {room, axis.s0, inner, mode, outside, option, scale};
    Cursor cursor = cursor_at(line, axis.s4 + 16 * me.y);
    Values inputs[16];
    EACH_OF_16 inputs[i] = value_at(source + start, line, next_place(&cursor, line.length));
    EACH_OF_16 if (i) inputs[0] = COMBINE(inputs[0], inputs[i]);
    blocks[(long)me.y * columns + me.x] = inputs[0];
}

// The windows along that middle axis. Without `blocks`, long windows total their own.
KERNEL slide_columns(__global const T *restrict source, __global V *restrict target,
                     __global const Values *restrict blocks, int outer, int inner, int8 axis,
                     int mode, V outside, ulong option, float scale, float count)
{
    const int across = divide_up(inner, LANES), columns = outer * across, taps = axis.s3;
    const int2 me = column_and_step(item_index(), columns, divide_up(axis.s2 + axis.s1, 16));
    if (me.x >= columns) return;
    const int slab = me.x / across, offset = me.x % across * LANES, first = axis.s4 + 16 * me.y;
    const int start = slab * axis.s0 * inner + offset;
    const int room = outer * axis.s0 * inner - start;
    const Line line = {room, axis.s0, inner, mode, outside, option, scale};
    source += start;

    Values head[16], tail[16];
    read_ends(head, tail, source, line, first, taps);
    const int whole_blocks = taps > MOST_SHORT_TAPS ? taps / 16 : 1;
    if (blocks) {
        blocks += (long)me.y * columns + me.x;
        for (int block = 1; block < whole_blocks; block++)
            head[15] = COMBINE(head[15], blocks[(long)block * columns]);
    } else if (whole_blocks > 1) {
        Cursor cursor = cursor_at(line, first + 16);
#pragma unroll 1
        for (int block = 1; block < whole_blocks; block++)
            head[15] = COMBINE(head[15], total_of(source, line, &cursor, 16));
    }
    read_middle(head, source, line, first, 16 * whole_blocks, taps);
    scan_runs(head, tail, taps);
    target += slab * axis.s1 * inner + offset;
    EACH_OF_16 {
        const int place = 16 * me.y + i - axis.s2;
        if ((uint)place < (uint)axis.s1)
            store_values(leaving(head[i], option, count), target + place * inner, inner - offset);
    }
}

#if LANES == 1
#define PITCH (16 + (V_BYTES < 4 ? 4 / V_BYTES : 1))  // keeps neighbours in different banks
#else
#define PITCH 16

INLINE void transpose_16(Values *rows)
{
#pragma unroll 1
    for (int stage = 0; stage < 4; stage++) {
        Values dealt[16];
#pragma unroll
        for (int i = 0; i < 8; i++) {
            dealt[i] = (Values)(rows[2 * i].even, rows[2 * i + 1].even);
            dealt[i + 8] = (Values)(rows[2 * i].odd, rows[2 * i + 1].odd);
        }
#pragma unroll
        for (int i = 0; i < 16; i++) rows[i] = dealt[i];
    }
}
#endif

RARE void store_last_lanes(Values value, __global V *place, int skipped, int room)
{
    V lanes[LANES];
    STORE_VECTOR(value, lanes);
    for (int i = 0; i < min(LANES - skipped, room); i++) place[i] = lanes[skipped + i];
}

INLINE void short_windows(Values *head, Values *tail, __global const T *start, Line line,
                          int first, int taps)
{
    read_ends(head, tail, start, line, first, taps);
    read_middle(head, start, line, first, 16, taps);
    scan_runs(head, tail, taps);
}

// Short windows along y and then x, in one pass. Bands of 16 rows, each with its border in x, are
// laid end to end. A work-group filters a stretch of their columns along y into local memory, and
// then filters that along x. `outside` is the value beyond the edge before each of the two steps.
KERNEL slide_planes(__global const T *restrict source, __global V *restrict target, int planes,
                    int first_plane, int8 y, int8 x, int mode, V outside_y, V outside_x,
                    ulong option, float scale, float count)
{
    __local Values stretch[GROUP * PITCH];
    const int me = local_index(), taps = x.s3, my_run = me * LANES / 16;
    const int useful_runs = (GROUP * LANES - taps + 1) / 16;
    const uint band_runs = divide_up(x.s2 + x.s1 + taps - 1, 16);
    const uint bands = divide_up(y.s2 + y.s1, 16);
    const uint run_number = (uint)group_index() * useful_runs + my_run;
    const uint band = run_number / band_runs, plane = band / bands;
    const int column = (run_number - band * band_runs) * 16 + me * LANES % 16;
    const int row = (band - plane * bands) * 16, area = y.s0 * x.s0;

    Values head[16], tail[16];
    source += (first_plane + min((int)plane, planes - 1)) * area;
    Line line = {0, y.s0, x.s0, mode, outside_y, option, scale};
#if LANES == 1
    const int place = border_index(x.s4 + column, x.s0, mode);
    short_windows(head, tail, source + max(place, 0), line, y.s4 + row, y.s3);
    EACH_OF_16 stretch[me * PITCH + i] = REDUCTION == 1 && place < 0 ? outside_x : head[i];
#else
    // At a border the columns are picked from those of one vector, or of several if they wrap.
    int places[16];
    EACH_OF_16 {
        places[i] = border_index(x.s4 + column + i, x.s0, mode);
        if (places[i] < 0) stretch[me * PITCH + i] = outside_x;
    }
    while (true) {
        uint least = UINT_MAX;
        for (int i = 0; i < 16; i++) least = min(least, (uint)places[i]);
        if (least == UINT_MAX) break;
        line.room = max(planes - (int)plane, 1) * area - least;
        short_windows(head, tail, source + least, line, y.s4 + row, y.s3);
        transpose_16(head);
        EACH_OF_16 {
            if (places[i] - least >= 16) continue;
            stretch[me * PITCH + i] = head[places[i] - least];
            places[i] = -1;
        }
    }
#endif
    barrier(CLK_LOCAL_MEM_FENCE);

    // From here a work-item has one row of its 16 columns, or on a CPU all 16 rows as lanes.
    const int step = LANES == 1 ? PITCH : 1;
    __local Values *mine = stretch + (LANES == 1 ? 16 * my_run * PITCH + me % 16 : me * PITCH);
    const bool is_useful = my_run < useful_runs && plane < planes;
    if (is_useful) {
        EACH_OF_16 head[i] = mine[i * step], tail[i] = mine[(taps - 1 + i) * step];
        if (taps > 17) {
            Values middle = mine[16 * step];
            for (int k = 17; k < taps - 1; k++) middle = COMBINE(middle, mine[k * step]);
            head[15] = COMBINE(head[15], middle);
        }
        scan_runs(head, tail, taps);
    }
#if LANES == 1
    barrier(CLK_LOCAL_MEM_FENCE);
    if (is_useful) EACH_OF_16 mine[i * step] = head[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_OF_16 head[i] = stretch[me * PITCH + i];
#else
    transpose_16(head);
#endif

    const int first_x = column - x.s2;
    if (!is_useful || first_x <= -LANES || first_x >= x.s1) return;
    target += plane * y.s1 * x.s1;
    EACH_OF_16 {
        const int place = row + i - y.s2;
        if ((uint)place >= (uint)y.s1) continue;
        const Values result = leaving(head[i], option, count);
        if (LANES == 1 || first_x >= 0)
            store_values(result, target + place * x.s1 + first_x, x.s1 - first_x);
        else store_last_lanes(result, target + place * x.s1, -first_x, x.s1);
    }
}

#if LANES == 1
// Long windows along x, with the bits of slide_columns. The rows, each with its border, are laid
// end to end. A work-group holds GROUP runs of that line, and their totals, in local memory.
KERNEL slide_rows(__global const T *restrict source, __global V *restrict target, int rows, int8 x,
                  int mode, V outside, ulong option, float count)
{
    __local V runs[GROUP * PITCH], totals[GROUP];
    const int me = local_index(), taps = x.s3, border_runs = divide_up(taps - 1, 16);
    const int useful_runs = GROUP - border_runs;
    const int padded = 16 * (divide_up(x.s2 + x.s1, 16) + border_runs);
    const uint first_run = (uint)group_index() * useful_runs + me / 16;
    const int first_row = first_run / (padded / 16);
    const int first_column = (first_run - first_row * (padded / 16)) * 16 + me % 16;
    const int row_step = GROUP / padded, column_step = GROUP % padded;
    __local V *across = runs + me / 16 * PITCH + me % 16, *mine = runs + me * PITCH;
    int row = first_row, column = first_column;
#define NEXT_ACROSS                         \
    row += row_step, column += column_step; \
    if (column >= padded) column -= padded, row++;

    int places[16];
    EACH_OF_16 {
        const int place = border_index(x.s4 + column, x.s0, mode);
        places[i] = place < 0 ? -1 : min(row, rows - 1) * x.s0 + place;
        NEXT_ACROSS
    }
    const Line line = {1, 0, 1, mode, outside, option, 1.0f};
    V head[16], tail[16];
    EACH_OF_16 head[i] = value_at(source, line, places[i]);
    EACH_OF_16 across[i * (GROUP / 16) * PITCH] = head[i];
    barrier(CLK_LOCAL_MEM_FENCE);

    EACH_OF_16 head[i] = mine[i];
    V total = head[0];
    EACH_OF_16 if (i) total = COMBINE(total, head[i]);
    totals[me] = total;
    barrier(CLK_LOCAL_MEM_FENCE);

    if (me < useful_runs) {
        const int blocks = taps / 16, rest = taps % 16 - 1;  // an odd number of taps leaves one
        for (int block = 1; block < blocks; block++)
            head[15] = COMBINE(head[15], totals[me + block]);
        __local const V *end = mine + blocks * PITCH;
        total = end[0];
        for (int i = 1; i < rest; i++) total = COMBINE(total, end[i]);
        if (rest) head[15] = COMBINE(head[15], total);
        EACH_OF_16 tail[i] = end[rest + i + (rest + i < 16 ? 0 : PITCH - 16)];
        scan_runs(head, tail, max(taps, 17));
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_OF_16 mine[i] = head[i];
    barrier(CLK_LOCAL_MEM_FENCE);

    row = first_row, column = first_column;
    EACH_OF_16 {
        const int place = column - x.s2;
        if (me / 16 + i * (GROUP / 16) < useful_runs && row < rows && (uint)place < (uint)x.s1)
            target[row * x.s1 + place] = leaving(across[i * (GROUP / 16) * PITCH], option, count);
        NEXT_ACROSS
    }
}
#endif

// A matrix of `rows` by `columns`, in squares of 32 that go through local memory.
KERNEL transpose(__global const V *restrict source, __global V *restrict target, int rows,
                 int columns)
{
    __local V square[32][33];
    const int across = divide_up(columns, 32);
    const int top = group_index() / across * 32, left = group_index() % across * 32;
    const int first = local_index() * (IS_CPU ? 1024 / GROUP : 1), step = IS_CPU ? 1 : GROUP;
#define EACH_OF_SQUARE for (int n = 0, at = first; n < 1024 / GROUP; n++, at += step)
    EACH_OF_SQUARE {
        const int row = top + at / 32, column = left + at % 32;
        if (row < rows && column < columns)
            square[at / 32][at % 32] = source[row * columns + column];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_OF_SQUARE {
        const int row = top + at % 32, column = left + at / 32;
        if (row < rows && column < columns) target[column * rows + row] = square[at % 32][at / 32];
    }
}
