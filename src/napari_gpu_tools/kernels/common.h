// Shared by every kernel file: the launch convention, indexing and borders.
//
// Grids are one-dimensional and padded to whole work-groups of GROUP items. A long launch is
// cut into slices, so a kernel finds its place through the macros below and never through
// get_global_id and its kin. The engine gives each kernel `first_group` as an extra first
// argument; a global offset would make PoCL compile the kernel again.
#ifndef COMMON_H
#define COMMON_H

#define KERNEL __kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
#define INLINE static inline __attribute__((always_inline))

#define PASTE_TOKENS(a, b) a##b
#define PASTE(a, b) PASTE_TOKENS(a, b)

// A tile holds at most 2^30 voxels, so an int can index it.
#define group_index() (first_group + (int)get_group_id(0))
#define local_index() ((int)get_local_id(0))
#define item_index() (group_index() * GROUP + local_index())
#define long_item_index() ((long)group_index() * GROUP + local_index())

INLINE int divide_up(int a, int b) { return (a + b - 1) / b; }

// SciPy's border modes, in the order of BORDER_MODES in ops/filters/_borders.py.
#define MODE_REFLECT 0
#define MODE_NEAREST 1
#define MODE_MIRROR 2
#define MODE_CONSTANT 3
#define MODE_WRAP 4

// The index in [0, n) that i stands for, however far outside it lies; -1 for the constant.
INLINE int border_index(int i, int n, int mode)
{
    if ((uint)i < (uint)n) return i;
    if (mode == MODE_CONSTANT) return -1;
    if (mode == MODE_NEAREST || n == 1) return clamp(i, 0, n - 1);
    const uint period = mode == MODE_WRAP ? n : 2u * n - (mode == MODE_MIRROR ? 2 : 0);
    uint phase = i < 0 ? -1 - i : i;
    if (phase >= period) phase %= period;
    if (i < 0) phase = period - 1 - phase;
    return phase < (uint)n ? phase : period - phase - (mode == MODE_REFLECT);
}

// The same without branches, for an i that is less than n places beyond either end.
INLINE int near_border_index(int i, int n, int mode)
{
    const int slope = mode == MODE_WRAP ? 1 : mode == MODE_REFLECT || mode == MODE_MIRROR ? -1 : 0;
    const int before = mode == MODE_WRAP ? n : -(mode == MODE_REFLECT || mode == MODE_CONSTANT);
    const int beyond = mode == MODE_CONSTANT ? -1 : (1 - slope) * (n - 1) - before;
    return (uint)i < (uint)n ? i : slope * i + (i < 0 ? before : beyond);
}

#endif
