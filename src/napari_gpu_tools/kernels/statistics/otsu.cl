// The few cuts of each frame's histogram that could be Otsu's, a work-item for each frame.
//
// The variance between the classes has a flat maximum, so rounding decides it, and a device has
// neither the host's float64 nor its exact division. So this kernel only rules out the cuts that
// must lose, and lists the sums of the rest for the host to compare. The sums are those of
// scikit-image to the bit: whole numbers for integers, and float32 added in order for floats.
// A frame has at most 2^24 values, so that float32 holds its counts.
#include "common.h"

#if T_IS_FLOAT
typedef float Mass;
#define MASS_BITS(mass) (long)as_uint(mass)
// The product is rounded on its own: a compiler may not fuse an fma with the sum that follows.
#define MASS_OF(bin) fma((float)counts[bin], edges[bin] / 2 + edges[(bin) + 1] / 2, 0.0f)
#else
typedef long Mass;
#define MASS_BITS(mass) (mass)
#define MASS_OF(bin) ((long)counts[bin] * ((long)edges[0] + (bin)))
#endif

#define ROUNDING 5e-7f  // relative: of a conversion, and a division that may be 2.5 ulp off

// `counts` and `edges` are the histogram kernel's. A frame's list has MOST_CUTS entries of (last
// bin of the lower class, its count, its mass, the upper class's mass), and the unused ones are
// zeros. `totals` gets the frame's count, or 0 if the list is too short.
KERNEL list_cuts(__global const uint *restrict counts, int width, __global const T *restrict edges,
                 int bins, int frames, __global long4 *restrict cuts, __global int *restrict totals)
{
    const int frame = item_index();
    if (frame >= frames) return;
    counts += frame * width, edges += frame * (bins + 1), cuts += frame * MOST_CUTS;
    int total = 0;
    Mass all = 0;
#if T_IS_FLOAT
    Mass above[FLOAT_BINS];
    for (int bin = FLOAT_BINS - 1; bin >= 0; bin--)
        above[bin] = all, all += MASS_OF(bin), total += counts[bin];
#else
    for (int bin = 0; bin < width; bin++) all += MASS_OF(bin), total += counts[bin];
#endif

    // The first pass finds a variance that some cut surely reaches, and the second makes the list.
    float reached = 0;
    int listed = 0;
    for (int pass = 0; pass < 2; pass++) {
        int below = 0;
        Mass low_mass = 0;
        for (int bin = 0; bin < width; bin++) {
            if (!counts[bin]) continue;  // it ties with the cut before it, and the first wins
            below += counts[bin], low_mass += MASS_OF(bin);
            if (below == total) break;
#if T_IS_FLOAT
            const Mass high_mass = above[bin];
#else
            const Mass high_mass = all - low_mass;
#endif
            const float low = (float)low_mass / below, high = (float)high_mass / (total - below);
            const float gap = fabs(high - low), doubt = ROUNDING * (fabs(low) + fabs(high) + gap);
            const float weight = (float)below * (total - below);
            if (pass == 0) {
                const float least = fmax(gap - doubt, 0.0f);
                reached = fmax(reached, weight * least * least);
            } else if (weight * (gap + doubt) * (gap + doubt) >= reached && listed++ < MOST_CUTS) {
                cuts[listed - 1] = (long4)(bin, below, MASS_BITS(low_mass), MASS_BITS(high_mass));
            }
        }
    }
    totals[frame] = listed <= MOST_CUTS && listed ? total : 0;
    for (; listed < MOST_CUTS; listed++) cuts[listed] = 0;
}
