// One step of an optimiser, which also clears the gradients. Parameters are small and launches are
// not free, so one launch takes up to four, laid end to end: `ends` has where each one stops.
#include "common.h"

#define PICK(part, a, b, c, d) (part == 0 ? a : part == 1 ? b : part == 2 ? c : d)

// With `moments`, which holds Adam's two running means for each number, it is Adam's step; the
// host has folded the correction of their bias into `rate` and `epsilon`. Without, it is plain
// gradient descent. `weights` has the share of a new gradient in each mean.
KERNEL descend(__global float *value0, __global float *gradient0, __global float *value1,
               __global float *gradient1, __global float *value2, __global float *gradient2,
               __global float *value3, __global float *gradient3, __global float2 *moments,
               int4 ends, float rate, float2 weights, float epsilon)
{
    const int at = item_index();
    if (at >= ends.w) return;
    const int part = (at >= ends.x) + (at >= ends.y) + (at >= ends.z);
    const int own = at - PICK(part, 0, ends.x, ends.y, ends.z);
    __global float *value = PICK(part, value0, value1, value2, value3) + own;
    __global float *gradient = PICK(part, gradient0, gradient1, gradient2, gradient3) + own;
    float slope = *gradient;
    if (moments) {
        float2 means = moments[at];
        means += weights * ((float2)(slope, slope * slope) - means);
        moments[at] = means;
        slope = means.x / (sqrt(means.y) + epsilon);
    }
    *value -= rate * slope;
    *gradient = 0.0f;
}
