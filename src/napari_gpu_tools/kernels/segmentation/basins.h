// What the seeded watershed's kernels share. ops/segmentation/_flooding.py explains the method.
#include "common.h"
#include "bits.h"

// A link's two highest bits say what it is, and the rest are an index. 0 is outside the mask.
#define POINTER 0x40000000u  // to another link of the same array
#define BASIN 0x80000000u    // a basin's number, which varies between runs but decides nothing
#define MARKER 0xc0000000u   // a marked voxel's position
INLINE uint tag_of(uint link) { return link & 0xc0000000u; }
INLINE int index_of(uint link) { return link & 0x3fffffffu; }

// The group that a voxel is in by now: a BASIN that stands for several, a MARKER, or 0.
INLINE uint group_of(uint link, __global const uint *groups)
{
    return tag_of(link) == BASIN ? groups[index_of(link)] : link;
}

// A voxel's sides are its six faces, in the order of the neighbours' positions: -z, -y, -x, +x,
// +y, +z. A set of sides has a bit for each. `steps` holds the strides of z and y.
INLINE int step_to(int side, int2 steps)
{
    const int step = side == 0 || side == 5 ? steps.s0 : side == 1 || side == 4 ? steps.s1 : 1;
    return side < 3 ? -step : step;
}

// A pass is the face between two voxels: 3 * the later voxel + its side.
#define NO_PASS 0xffffffffu
INLINE uint pass_at(int voxel, int side, int2 steps)
{
    return side < 3 ? 3u * voxel + side : 3u * (voxel + step_to(side, steps)) + 5 - side;
}
INLINE int2 ends_of(uint pass, int2 steps)
{
    return (int2)(pass / 3 + step_to(pass % 3, steps), pass / 3);
}

#define UNREACHED 0xffff  // as a distance across a plateau

// The k-th of a work-item's EACH voxels: adjacent on a CPU, and interleaved on a GPU.
#if IS_CPU
#define voxel_index(k) (item_index() * EACH + (k))
#else
#define voxel_index(k) ((group_index() * EACH + (k)) * GROUP + local_index())
#endif
