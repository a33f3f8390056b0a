// Sizes, extents and intensity sums of labelled objects.
//
// A work-item sums a small patch in registers, and adds the sums to an object's row of a hash
// table when it meets another object. Every sum is an exact integer of several 32-bit words, floats
// in fixed point, so neither the order of the atomics nor the tiling changes a bit. A row names its
// id and its extreme values by the voxel that holds them, which serves 64-bit types too.
//
// T is the unsigned type of the labels' width and V the intensity's type. SUM_WORDS is 0 where
// there is no intensity, and PRODUCT_WORDS where the products of coordinates are not wanted.
//
// The frames of a run are stacked along z, and `shape` is (all planes, y, x, planes of one frame).
// An object is one id in one frame.
#include "common.h"
#include "measure/digits.h"
#include "measure/wide_sums.h"
#include "pack.h"

// A row's words. Voxels are counted from 1, so that an empty row is zeros.
#define ID 0
#define NUMBER 1  // how many of its frame's objects had a row before it
#define LEAST 2
#define GREATEST 3
#define MOMENTS 4
#define STARTS 10  // complemented, so that they too are maxima
#define STOPS 13
#define COUNT 16
#define SUM 17  // as in ops/measure/_region_sums.py
#define SQUARES (SUM + SUM_WORDS)
#define PRODUCTS (ROW_WORDS - PRODUCT_WORDS)  // zz, zy, zx, yy, yx and xx, modulo 2^64

// After the rows comes a word that says that they are full, and then two for each frame.
#define IS_FULL (slots * ROW_WORDS)
#define OBJECTS(frame) (IS_FULL + 1 + 2 * (frame))
#define HIGHEST_ID(frame) (OBJECTS(frame) + 1)

#define MOST_PROBES 48

typedef struct {
    T id;
    int voxel, count, least_at, greatest_at;
    int2 moments, start, stop;  // (y, x), the moments from the patch's corner
    int yy, yx, xx;  // from that corner too
    V least, greatest;
    int scale;  // the bit of the fixed-point sum that these digits begin at
    long sums[DIGITS], squares[2 * DIGITS - 1];
} Tally;

// NaN is beyond everything at both ends, as in NumPy.
INLINE bool is_beyond(V value, V held, bool upwards)
{
    return !(V_IS_FLOAT && isnan((float)held)) && !(upwards ? value <= held : value >= held);
}

INLINE void offer(__global uint *place, __global const V *values, V value, int at, bool upwards)
{
    uint held = 0, seen;
    while ((seen = atomic_cmpxchg(place, held, at + 1)) != held) {
        if (!is_beyond(value, values[seen - 1], upwards)) return;
        held = seen;
    }
}

typedef struct {
    int start, size;  // in voxels
    int index;
} Frame;

INLINE Frame frame_at(int plane, int4 shape)
{
    const int size = shape.s3 * shape.s1 * shape.s2, index = plane / shape.s3;
    return (Frame){index * size, size, index};
}

INLINE int first_slot(T id, Frame frame, int slots)
{
    const ulong key = id + frame.start * 0xC2B2AE3D27D4EB4FUL;
    return mul_hi((uint)(((key ^ key >> 29) * 0x9E3779B97F4A7C15UL) >> 32), (uint)slots);
}

// Whether the row that names voxel `owner` is this object's.
INLINE bool is_own(uint owner, T id, Frame frame, __global const T *labels)
{
    return owner - 1 - frame.start < (uint)frame.size && labels[owner - 1] == id;
}

// The sum of (a + i)(b + j) over `count` voxels, from the sums of ab, a and b.
INLINE ulong moved_product(ulong ab, ulong a, ulong b, ulong count, ulong i, ulong j)
{
    return ab + a * j + (b + count * j) * i;
}

INLINE void add_products(__global uint *products, const Tally *tally, int4 corner)
{
    const int n = tally->count, y = tally->moments.s0, x = tally->moments.s1;
    add_words(products, 2, 0, moved_product(0, 0, 0, n, corner.s0, corner.s0));
    add_words(products + 2, 2, 0, moved_product(0, 0, y, n, corner.s0, corner.s1));
    add_words(products + 4, 2, 0, moved_product(0, 0, x, n, corner.s0, corner.s2));
    add_words(products + 6, 2, 0, moved_product(tally->yy, y, y, n, corner.s1, corner.s1));
    add_words(products + 8, 2, 0, moved_product(tally->yx, y, x, n, corner.s1, corner.s2));
    add_words(products + 10, 2, 0, moved_product(tally->xx, x, x, n, corner.s2, corner.s2));
}

// False if the table is too full.
INLINE bool hand_in(const Tally *tally, int4 corner, Frame frame, __global const T *labels,
                    __global const V *values, __global uint *rows, int slots)
{
    int slot = first_slot(tally->id, frame, slots);
    __global uint *row;
    for (int probe = 0;; slot = (slot + ++probe) & (slots - 1)) {
        if (probe == MOST_PROBES) return false;
        row = rows + slot * ROW_WORDS;
        const uint owner = atomic_cmpxchg(row + ID, 0, tally->voxel + 1);
        if (!owner) {
            row[NUMBER] = atomic_inc(rows + OBJECTS(frame.index));
            atomic_max(rows + HIGHEST_ID(frame.index), convert_uint_sat(tally->id));
        }
        if (!owner || is_own(owner, tally->id, frame, labels)) break;
    }
    const long count = tally->count;
    atomic_add(row + COUNT, tally->count);
    add_words(row + MOMENTS, 2, 0, count * corner.s0);
    add_words(row + MOMENTS + 2, 2, 0, count * corner.s1 + tally->moments.s0);
    add_words(row + MOMENTS + 4, 2, 0, count * corner.s2 + tally->moments.s1);
    atomic_max(row + STARTS, ~(uint)corner.s0);
    atomic_max(row + STARTS + 1, ~(uint)(corner.s1 + tally->start.s0));
    atomic_max(row + STARTS + 2, ~(uint)(corner.s2 + tally->start.s1));
    atomic_max(row + STOPS, (uint)corner.s0 + 1);
    atomic_max(row + STOPS + 1, (uint)(corner.s1 + tally->stop.s0));
    atomic_max(row + STOPS + 2, (uint)(corner.s2 + tally->stop.s1));
    if (PRODUCT_WORDS) add_products(row + PRODUCTS, tally, corner);
#if SUM_WORDS
    offer(row + LEAST, values, tally->least, tally->least_at, false);
    offer(row + GREATEST, values, tally->greatest, tally->greatest_at, true);
#pragma unroll
    for (int k = 0; k < DIGITS; k++)
        add_shifted(row + SUM, SUM_WORDS, tally->scale + k * DIGIT_BITS, tally->sums[k]);
#pragma unroll
    for (int k = 0; k < 2 * DIGITS - 1; k++)
        add_shifted(row + SQUARES, PRODUCTS - SQUARES, 2 * tally->scale + k * DIGIT_BITS,
                    tally->squares[k]);
#endif
    return true;
}

INLINE void add_value(Tally *tally, V value, int at)
{
    if (is_beyond(value, tally->least, false)) tally->least = value, tally->least_at = at;
    if (is_beyond(value, tally->greatest, true)) tally->greatest = value, tally->greatest_at = at;
    int digits[DIGITS];
    split_digits(value, tally->scale, digits);
#pragma unroll
    for (int k = 0; k < DIGITS; k++) {
        tally->sums[k] += digits[k];
#pragma unroll
        for (int j = 0; j < DIGITS; j++) tally->squares[k + j] += (long)digits[k] * digits[j];
    }
}

// Counts the box from `start` to `stop`. `significant` hides a float label's sign bit.
KERNEL count_objects(__global const T *restrict labels, T significant,
                     __global const V *restrict values, int4 shape, int4 start, int4 stop,
                     __global uint *rows, int slots)
{
    const int across = divide_up(stop.s2 - start.s2, PATCH_WIDTH);
    const int down = divide_up(stop.s1 - start.s1, PATCH_HEIGHT), item = item_index();
    const int4 corner = start + (int4)(item / across / down, item / across % down * PATCH_HEIGHT,
                                       item % across * PATCH_WIDTH, 0);
    if (corner.s0 >= stop.s0) return;
    const int height = min(PATCH_HEIGHT, stop.s1 - corner.s1);
    const int width = min(PATCH_WIDTH, stop.s2 - corner.s2);
    const int first = (corner.s0 * shape.s1 + corner.s1) * shape.s2 + corner.s2;

    const Frame frame = frame_at(corner.s0, shape);
    Tally tally = {0};
    for (int y = 0; y < height; y++) {
        const int line = first + y * shape.s2;
        if (width == PATCH_WIDTH) {  // a fixed length makes this a vector's worth of work
            T any = 0;
#pragma unroll
            for (int x = 0; x < PATCH_WIDTH; x++) any |= labels[line + x];
            if (!any) continue;
        }
        for (int x = 0; x < width; x++) {
            const T id = labels[line + x];
            if (!(id & significant)) continue;
            const V value = SUM_WORDS ? values[line + x] : 0;
            const int scale = scale_of(value);
            if (id != tally.id || !fits_digits(scale, tally.scale)) {
                if (tally.count && !hand_in(&tally, corner, frame, labels, values, rows, slots)) {
                    atomic_or(rows + IS_FULL, 1);
                    return;
                }
                const Tally fresh = {id, line + x, 0, line + x, line + x, (int2)0, (int2)(y, x),
                                     (int2)0, 0, 0, 0, value, value, digits_around(scale)};
                tally = fresh;
            }
            tally.count++;
            tally.moments += (int2)(y, x);
            if (PRODUCT_WORDS) tally.yy += y * y, tally.yx += y * x, tally.xx += x * x;
            tally.start.s1 = min(tally.start.s1, x);
            tally.stop = max(tally.stop, (int2)(y + 1, x + 1));
            if (SUM_WORDS) add_value(&tally, value, line + x);
        }
    }
    if (tally.count && !hand_in(&tally, corner, frame, labels, values, rows, slots))
        atomic_or(rows + IS_FULL, 1);
}

// Clears the objects that are not of `fewest` to `most` voxels, all from `start` to `stop`.
// Every id has its row. A pack for each work-item.
KERNEL keep_objects(__global const T *restrict labels, T significant, int4 shape,
                    __global const uint *restrict rows, int slots, int fewest, int most,
                    int4 start, int4 stop, __global uint4 *restrict target)
{
    const int area = shape.s1 * shape.s2, count = shape.s0 * area;
    if (item_index() >= divide_up(count, PACK_LENGTH)) return;
    Frame frame = {0, shape.s3 * area};
    int plane = 0;  // the frame's first
    Pack pack = {((__global const uint4 *)labels)[item_index()]};
    T seen = 0, answer = 0;
    for (int k = 0; k < PACK_LENGTH; k++) {
        const T id = pack.values[k];
        const int voxel = item_index() * PACK_LENGTH + k;
        if (!(id & significant) || voxel >= count) continue;
        if (voxel - frame.start >= frame.size) {
            plane = voxel / frame.size * shape.s3;
            frame.start = plane * area, seen = 0;
        }
        if (id != seen) {
            int slot = first_slot(id, frame, slots);
            for (int probe = 1; !is_own(rows[slot * ROW_WORDS + ID], id, frame, labels); probe++)
                slot = (slot + probe) & (slots - 1);
            __global const int *row = (__global const int *)rows + slot * ROW_WORDS;
            const bool is_kept = row[COUNT] >= fewest && row[COUNT] <= most &&
                                 ~row[STARTS] - plane >= start.s0 &&
                                 row[STOPS] - plane <= stop.s0 && ~row[STARTS + 1] >= start.s1 &&
                                 row[STOPS + 1] <= stop.s1 && ~row[STARTS + 2] >= start.s2 &&
                                 row[STOPS + 2] <= stop.s2;
            seen = id, answer = is_kept ? id : 0;
        }
        pack.values[k] = answer;
    }
    target[item_index()] = pack.bits;
}

INLINE long two_words(__global const uint *number) { return upsample(number[1], number[0]); }

// Writes a number of `length` words into as many columns as it needs, and returns the next column.
INLINE __global long *list_words(__global const uint *number, int length, __global long *column,
                                 int pitch)
{
    for (int word = 0; word < length; word += 2, column += pitch)
        *column =
            word + 1 < length ? upsample((int)number[word + 1], number[word]) : (int)number[word];
    return column;
}

// Lists a column of length `pitch` for each field of RegionSums, with the products ahead of the
// intensity's. A frame's objects begin at its entry in `firsts`. They are in order if their ids are
// 1, 2, 3 ..., and otherwise in any order.
// Places are along the last `ndim` axes, in a frame whose first voxel is at `corner`. Ids and
// extremes fill only the first bytes of their cells.
KERNEL list_objects(__global const T *restrict labels, __global const V *restrict values, int depth,
                    long4 corner, int ndim, __global const uint *restrict rows, int slots,
                    __global const int *restrict firsts, __global long *restrict listed, int pitch)
{
    if (item_index() >= slots) return;
    __global const uint *row = rows + item_index() * ROW_WORDS;
    if (!row[ID]) return;
    const T id = labels[row[ID] - 1];
    const int frame = ~row[STARTS] / depth;
    const bool is_consecutive = rows[OBJECTS(frame)] == rows[HIGHEST_ID(frame)];
    __global long *column = listed + firsts[frame] + (is_consecutive ? id - 1 : row[NUMBER]);
    const long shifts[3] = {corner.s0 - frame * depth, corner.s1, corner.s2};
    *(__global T *)column = id;
    column[pitch] = frame, column[2 * pitch] = row[COUNT];
    column += 3 * pitch;
    for (int axis = 3 - ndim; axis < 3; axis++, column += pitch) {
        column[0] = two_words(row + MOMENTS + 2 * axis) + row[COUNT] * shifts[axis];
        column[ndim * pitch] = ~row[STARTS + axis] + shifts[axis];
        column[2 * ndim * pitch] = row[STOPS + axis] + shifts[axis];
    }
    column += 2 * ndim * pitch;
#if PRODUCT_WORDS
    __global const uint *product = row + ROW_WORDS - ndim * (ndim + 1);
    for (int i = 3 - ndim; i < 3; i++)
        for (int j = i; j < 3; j++, product += 2, column += pitch)
            *column = moved_product(two_words(product), two_words(row + MOMENTS + 2 * i),
                                    two_words(row + MOMENTS + 2 * j), row[COUNT], shifts[i],
                                    shifts[j]);
#endif
#if SUM_WORDS
    *(__global V *)column = values[row[LEAST] - 1];
    *(__global V *)(column + pitch) = values[row[GREATEST] - 1];
    column = list_words(row + SUM, SUM_WORDS, column + 2 * pitch, pitch);
    list_words(row + SQUARES, PRODUCTS - SQUARES, column, pitch);
#endif
}
