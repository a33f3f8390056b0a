// Connected components, the part that reads pixels; union_find.cl has the rest.
//
// The flattened volume becomes two bit sets: the foreground, and the starts of runs of equal
// values along x. A run's number is the rank of its start. Two runs in neighbouring rows first
// touch where one of them starts, so a few operations on words find every contact once.
// T is the unsigned type of the pixels' width.
#include "common.h"
#include "bits.h"
#include "pack.h"

// `significant` hides a float's sign bit. Unless `by_value`, all nonzero values count as one.
KERNEL find_runs(__global const T *restrict source, int count, int width, T significant,
                 int by_value, __global uint *restrict foreground, __global uint *restrict starts)
{
    const int word = item_index();
    if (word >= divide_up(count, 32)) return;
    const int first = word * 32;
    T previous = first ? source[first - 1] & significant : 0;
    const uint before = previous != 0;
    uint set = 0, changed = 0;
#pragma unroll
    for (int bit = 0; bit < 32; bit += PACK_LENGTH) {
        if (first + bit >= count) break;
        const Pack pack = read_pack(source, (first + bit) / PACK_LENGTH);
#pragma unroll
        for (int k = 0; k < PACK_LENGTH; k++) {
            const T value = pack.values[k] & significant;
            set |= (uint)(value != 0) << (bit + k);
            changed |= (uint)(value != previous) << (bit + k);
            previous = value;
        }
    }
    if (count - first < 32) set &= (1u << (count - first)) - 1;
    if (!by_value) changed = ~(set << 1 | before);
    for (int bit = (width - first % width) % width; bit < 32; bit += width) changed |= 1u << bit;
    foreground[word] = set;
    starts[word] = set & changed;
}

// The 32 bits from position i on; positions before the first are clear.
INLINE uint bits_from(__global const uint *words, int i)
{
    const int word = i >> 5, shift = i & 31;
    const uint low = word >= 0 ? words[word] : 0;
    if (shift == 0) return low;
    return low >> shift | (word >= -1 ? words[word + 1] << (32 - shift) : 0);
}

// Climbs from the larger node until the two meet or it is a root, which is then hung below the
// smaller. The smallest root is never read, so a giant component causes no queue at one address.
INLINE void join(__global int *parents, int a, int b)
{
    int below_a = -1, below_b = -1;
    while (a != b) {
        if (a < b) {
            const int node = a, below = below_a;
            a = b, below_a = below_b;
            b = node, below_b = below;
        }
        const int parent = atomic_cmpxchg(parents + a, a, b);
        if (parent == a) return;
        if (below_a >= 0) atomic_min(parents + below_a, parent);  // shortens the path
        below_a = a;
        a = parent;
    }
}

// The first pass hangs each run below its earliest neighbour. The second, given the roots of the
// trees that made, joins the trees that touch. `shape` is (z, y, x, frames).
KERNEL link_runs(__global const T *restrict source, int4 shape, int by_value, int connectivity,
                 __global const uint *restrict foreground, __global const uint *restrict starts,
                 __global const int *restrict ranks, int is_second_pass,
                 __global const int *restrict roots, __global int *parents)
{
    const int word = item_index(), height = shape.s1, width = shape.s2;
    if (word >= divide_up(shape.s3 * shape.s0 * height * width, 32)) return;
    const int first = word * 32;
    const uint mine = foreground[word], mine_left = bits_from(foreground, first - 1);
    if (!(mine | mine_left)) return;
    const uint my_starts = starts[word];
    const int first_x = first % width, first_y = first / width % height;
    // In a run of stacks, the plane below a frame's first belongs to another frame.
    uint in_first_plane = 0;
    if (shape.s3 > 1 && shape.s0 > 1) {
        const int area = height * width, frame_size = shape.s0 * area;
        for (int bit = 0, at = first % frame_size; bit < 32; bit++) {
            in_first_plane |= (uint)(at < area) << bit;
            if (++at == frame_size) at = 0;
        }
    }

    for (int side = 0; side < (shape.s0 > 1 ? 4 : 1); side++) {
        const int dz = side ? -1 : 0, dy = side ? side - 2 : -1, steps = (dz != 0) + (dy != 0);
        if (steps > connectivity || (dy && height == 1)) continue;
        const int offset = (dz * height + dy) * width;
        const uint theirs = bits_from(foreground, first + offset);
        const uint their_starts = bits_from(starts, first + offset);
        const uint straight = mine & theirs & (my_starts | their_starts);
        uint to_their_left = 0, from_my_left = 0;
        if (steps < connectivity) {
            const uint theirs_left = bits_from(foreground, first + offset - 1);
            to_their_left = my_starts & theirs_left & (their_starts | ~theirs);
            from_my_left = their_starts & mine_left & (my_starts | ~mine);
        }
        for (int kind = 0; kind < 3; kind++) {
            uint contacts = kind == 0 ? straight : kind == 1 ? to_their_left : from_my_left;
            if (dz) contacts &= ~in_first_plane;
            for (; contacts; contacts &= contacts - 1) {
                const int bit = lowest_bit(contacts);
                int x = first_x + bit, y = first_y;
                if (x >= width) y = (y + x / width) % height, x %= width;
                if ((uint)(y + dy) >= (uint)height || (kind && x == 0)) continue;
                const int here = first + bit - (kind == 2);
                const int there = first + bit + offset - (kind == 1);
                if (by_value && source[here] != source[there]) continue;
                const int a = rank_of(starts, ranks, here) - 1;
                const int b = rank_of(starts, ranks, there) - 1;
                if (is_second_pass) join(parents, roots[a], roots[b]);
                else atomic_min(parents + a, b);
            }
        }
    }
}
