// The convex hull of each object in a plane, from how far its lines reach: see shapes.cl.
//
// As in scikit-image, the hull goes around the middles of the pixels' edges. Points are (y, reach)
// in half pixels, so that the arithmetic is exact. Each side is a chain from top to bottom.
#include "common.h"

// Andrew's monotone chain: adds a point that lies no higher than the last. Returns the new length.
INLINE int extend(__global int2 *chain, int length, int y, int reach)
{
    if (length && chain[length - 1].s0 == y) {
        if (chain[length - 1].s1 >= reach) return length;
        length--;
    }
    for (; length >= 2; length--) {
        const int2 a = chain[length - 2], b = chain[length - 1];
        if (((long)b.s1 - a.s1) * (y - a.s0) > ((long)reach - a.s1) * (b.s0 - a.s0)) break;
    }
    chain[length] = (int2)(y, reach);
    return length + 1;
}

INLINE int chain_of(__global const int *reaches, int lines, int side, __global int2 *chain)
{
    int length = 0;
    for (int y = 0; y < lines; y++) {
        if ((long)reaches[2 * y] + reaches[2 * y + 1] < 0) continue;  // an empty line
        const int reach = 2 * reaches[2 * y + side];
        length = extend(chain, length, 2 * y - 1, reach);
        length = extend(chain, length, 2 * y, reach + 1);
        length = extend(chain, length, 2 * y + 1, reach);
    }
    return length;
}

// Makes each line reach its last pixel that is within the chain or on it.
INLINE void fill_to(__global const int2 *chain, int lines, int side, __global int *reaches)
{
    for (int y = 0; y < lines; y++) {
        while (chain[1].s0 < 2 * y) chain++;
        const int2 a = chain[0], b = chain[1];
        const long below = 2L * (b.s0 - a.s0);
        const long above = (long)a.s1 * (b.s0 - 2 * y) + (long)b.s1 * (2 * y - a.s0);
        reaches[2 * y + side] = (above < 0 ? above - below + 1 : above) / below;
    }
}

// For each object: the pixels of its hull, and the steps in half pixels along y and x between the
// two points of their outline that lie farthest apart. `starts` has each object's first line, and
// `chains` has room for two points for each half line.
KERNEL convex_hulls(__global int *restrict reaches, __global const int *restrict starts,
                    int objects, float aspect, __global int2 *restrict chains,
                    __global long *restrict found)
{
    const int object = item_index();
    if (object >= objects) return;
    const int lines = starts[object + 1] - starts[object];
    reaches += 2 * starts[object];
    chains += 4L * starts[object] + 2 * object;

    __global int2 *right = chains + chain_of(reaches, lines, 0, chains);
    chain_of(reaches, lines, 1, right);
    fill_to(chains, lines, 0, reaches);
    fill_to(right, lines, 1, reaches);
    long area = 0;
    for (int y = 0; y < lines; y++) area += max(reaches[2 * y] + reaches[2 * y + 1] + 1, 0);

    const int lefts = chain_of(reaches, lines, 0, chains);
    const int count = lefts + chain_of(reaches, lines, 1, chains + lefts);
    for (int k = 0; k < lefts; k++) chains[k].s1 = -chains[k].s1;
    int2 longest = 0;
    float most = 0.0f;
    for (int k = 0; k < count; k++) {
        const int2 from = chains[k];
        for (int other = 0; other < k; other++) {
            const int2 step = chains[other] - from;
            const float along = aspect * step.s0, across = step.s1,
                        square = along * along + across * across;
            if (square > most) most = square, longest = step;
        }
    }
    found[3 * object] = area, found[3 * object + 1] = longest.s0;
    found[3 * object + 2] = longest.s1;
}
