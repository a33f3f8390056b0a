// Connected components, the part that reads pixels; union_find.cl has the rest.
//
// The flattened volume becomes two bit sets: the foreground, and the starts of runs of equal
// values along x. A run's number is the rank of its start, so the runs that one touches in a
// neighbouring row lie between the ranks of its two ends there.
// T is the unsigned type of the pixels' width.
#include "common.h"
#include "pack.h"
#include "segmentation/ranks.h"

// `significant` hides a float's sign bit. Unless `by_value`, all nonzero values count as one.
// A mask's bits may be `known` already, and then they are the foreground.
KERNEL find_runs(__global const T *restrict source, __global const uint *restrict known, int count,
                 int width, T significant, int by_value, __global uint *restrict foreground,
                 __global uint *restrict starts, __global ushort *restrict ranks,
                 __global int *restrict block_totals)
{
    __local int sums[SUMS_LENGTH];
    const int words = divide_up(count, 32);
    int found = 0;
    EACH_OWN_WORD(word, words) {
        const int first = word * 32;
        T previous = !first ? 0 : known ? known[word - 1] >> 31 : source[first - 1] & significant;
        const uint before = previous != 0;
        uint set = 0, changed = 0;
        if (known) {
            set = known[word];
        } else if (T_BYTES == 1 && !by_value) {
            __global const uint4 *bools = (__global const uint4 *)source + 2 * word;
            set = bits_of_bytes(bools[0]) | bits_of_bytes(bools[1]) << 16;
        } else {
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
        }
        if (count - first < 32) set &= (1u << (count - first)) - 1;
        if (!by_value) changed = ~(set << 1 | before);
        const int x = first % width;
        for (int bit = x ? width - x : 0; bit < 32; bit += width) changed |= 1u << bit;
        if (!known) foreground[word] = set;
        starts[word] = set & changed;
        found += popcount(set & changed);
    }
    RANK_BLOCK(found, starts, words, ranks, block_totals)
}

// The first place from i on that is set in `words` or clear in `others`, or else `limit`.
INLINE int next_place(__global const uint *words, __global const uint *others, int i, int limit)
{
    for (uint wanted = UINT_MAX << (i & 31); i < limit; i = (i | 31) + 1, wanted = UINT_MAX) {
        const uint found = (words[i >> 5] | (others ? ~others[i >> 5] : 0)) & wanted;
        if (found) return min((i & ~31) + lowest_bit(found), limit);
    }
    return limit;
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

// Joins wait in a queue, as a GPU's work-items would each wait for the others' long climbs.
#define QUEUE (IS_CPU ? 1 : 768)
#define LISTED (IS_CPU ? 32 * BLOCK : 2048)  // at a time; with more, fewer work-groups would fit
#define EACH_SIDE \
    _Pragma("unroll") for (int side = 0; side < 4; side++) if (side == 3 || shape.s0 > 1)

// The first pass hangs each run below one that it touches in an earlier row. The second, given the
// `roots` of the trees that made, joins the trees that touch. A work-group lists the runs that
// start in its block, and shares them out. `shape` is a frame's (z, y, x).
KERNEL link_runs(__global const T *restrict source, int count, int4 shape, int by_value,
                 int connectivity, __global const uint *restrict foreground,
                 __global const uint *restrict words, __global const ushort *restrict ranks,
                 __global const int *restrict block_ranks, __global const int *restrict roots,
                 __global int *parents)
{
    __local ushort places[LISTED];
    __local int2 queue[QUEUE];
    __local int queued;
    const Ranked starts = {words, ranks, block_ranks};
    const int first_run = block_ranks[group_index()], end_run = block_ranks[group_index() + 1];
    for (int turn = 0; turn * LISTED < end_run - first_run; turn++) {
        const int first = first_run + turn * LISTED, stop = min(first + LISTED, end_run);
        EACH_OWN_WORD(word, divide_up(count, 32)) {
            uint listed = ranks[word] - turn * LISTED;
            for (uint left = words[word]; left; left &= left - 1, listed++)
                if (listed < LISTED) places[listed] = (uint)word % BLOCK * 32 + lowest_bit(left);
        }
        if (local_index() == 0) queued = 0;
        barrier(CLK_LOCAL_MEM_FENCE);

        const uint height = shape.s1, width = shape.s2;
        for (int run = first + local_index(); run < stop; run += GROUP) {
            const uint start = group_index() * 32 * BLOCK + places[run - first];
            const uint row = start / width, plane = row / height, y = row - plane * height;
            const bool has_plane_below = shape.s0 > 1 && plane % shape.s0;
            const int row_start = row * width, row_end = row_start + width;
            const int end = next_place(words, foreground, start + 1,
                                       y || has_plane_below ? row_end : start + 1);
            const T value = by_value ? source[start] : 0;

            // No read waits for a branch, so that those of all sides are in flight together.
            int froms[4], firsts[4], ends[4], first_roots[4];
            EACH_SIDE {
                const int dz = side < 3 ? -1 : 0, dy = side < 3 ? side - 1 : -1;
                const int steps = (dz != 0) + (dy != 0), reach = steps < connectivity;
                const bool is_there =
                    (steps <= connectivity) & (y + dy < height) & (!dz | has_plane_below);
                const int offset = is_there ? (dz * (int)height + dy) * (int)width : 0;
                froms[side] = max((int)start - reach, row_start) + offset;
                firsts[side] = rank_of(starts, froms[side]) - has_bit(foreground, froms[side]);
                const int last = rank_of(starts, min(end + reach, row_end) - 1 + offset);
                ends[side] = is_there ? last : 0;
            }
            const int root = roots ? roots[run] : 0;
            if (roots) EACH_SIDE first_roots[side] = roots[min(firsts[side], run)];
            int parent = run, joined = root;
            EACH_SIDE for (int other = firsts[side], at = froms[side]; other < ends[side]; other++)
            {
                if (by_value) {
                    if (other > firsts[side] || !has_bit(foreground, at))
                        at = next_place(words, 0, at + 1, count);
                    if (source[at] != value) continue;
                }
                if (!roots) {
                    parent = min(parent, other);
                    break;
                }
                const int other_root = other == firsts[side] ? first_roots[side] : roots[other];
                if (other_root == root || other_root == joined) continue;
                const int place = IS_CPU ? QUEUE : atomic_inc(&queued);
                if (place < QUEUE) queue[place] = (int2)(root, other_root);
                else join(parents, root, other_root);
                joined = other_root;
            }
            if (!roots) parents[run] = parent;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int i = local_index(); i < min(queued, QUEUE); i += GROUP)
            join(parents, queue[i].x, queue[i].y);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}
