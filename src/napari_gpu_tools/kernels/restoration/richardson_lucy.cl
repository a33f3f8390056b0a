// The steps of Richardson-Lucy that are not fused into the FFT's passes. All work on signals.
#include "fft/grid.h"

KERNEL drop_unreached(__global float *restrict data, __global const float *restrict reached,
                      float lowest)
{
    if (reached[item_index()] < lowest) data[item_index()] = 0.0f;
}

// The gradient by forward differences, as a unit vector. It shrinks where it is under `softness`
// times the value, or else the explicit step would turn rounding noise into a chequerboard.
INLINE float3 direction(float here, float3 next, float3 weights, float softness)
{
    const float3 gradient = (next - here) * weights;
    const float soft = softness * max(max(here, next.s0), max(next.s1, next.s2));
    return gradient * rsqrt(dot(gradient, gradient) + soft * soft + FLT_MIN);
}

// The divergence of that direction. The estimate ends at `stop`, and nothing flows over its faces.
// `weights` is the finest spacing over that of each axis.
INLINE float curvature(__global const float *estimate, int4 grid, int4 stop, int3 at,
                       float3 weights, float softness)
{
    const uint sample = sample_of(at, grid);
    const int3 strides = (int3)(grid.s1 * grid.s2, grid.s2, 1);
    const int3 up = at + 1 < stop.s012 ? strides : (int3)0, down = at > 0 ? -strides : (int3)0;
#define AT(offset) estimate[signal_index(sample + (offset), grid)]
    const float here = AT(0);
    const float3 next = (float3)(AT(up.s0), AT(up.s1), AT(up.s2));
    const float3 after_z = (float3)(here, AT(down.s0 + up.s1), AT(down.s0 + up.s2));
    const float3 after_y = (float3)(AT(down.s1 + up.s0), here, AT(down.s1 + up.s2));
    const float3 after_x = (float3)(AT(down.s2 + up.s0), AT(down.s2 + up.s1), here);
    const float3 entering = (float3)(direction(AT(down.s0), after_z, weights, softness).s0,
                                     direction(AT(down.s1), after_y, weights, softness).s1,
                                     direction(AT(down.s2), after_x, weights, softness).s2);
    return dot(direction(here, next, weights, softness) - entering, weights);
}

// An unmatched back projector sharpens the misfit, and would ring where that ends at the image's
// edge. So it is faded out there, by how much of each voxel's light the image sees. `taper` starts
// as 1 on the data. `share` of that is known, and the estimate lies `centre` before it.
KERNEL taper_edges(__global float *restrict taper, __global const float *restrict factors,
                   int4 grid, int4 centre, float share)
{
    const int index = item_index();
    if (taper[index] == 0.0f) return;
    const int3 at = voxel_of_signal(index, grid) - centre.s012;
    const float factor = factors[signal_index(sample_of(at, grid), grid)];
    const float seen = factor > 0.0f ? min(1.0f / (factor * share), 1.0f) : 0.0f;
    taper[index] = seen * seen / share;
}

// Turns `signal` from the blurred estimate into the data's ratio to the model.
KERNEL ratio_and_misfit(__global float *restrict signal, __global const float *restrict data,
                        __global const float *restrict taper, __global float *restrict misfit,
                        float subtracted, float offset, float lowest)
{
    const int index = item_index();
    const float ratio = max(data[index] - subtracted, 0.0f) / max(signal[index] + offset, lowest);
    signal[index] = ratio;
    misfit[index] = (ratio - 1.0f) * taper[index];
}

// Turns `signal` from the back-projected ratio into the next guess, with the total-variation term
// of Dey et al. With an `estimate`, the update goes there, and the guess runs ahead of it.
// `boosted` is what an unmatched back projector adds, if there is one.
KERNEL update(__global float *restrict signal, __global const float *restrict guess,
              __global const float *restrict factors, __global const float *restrict boosted,
              float boost, float lowest, int4 grid, int4 stop, float tv, float4 weights,
              float softness, __global float *restrict estimate, float momentum)
{
    const int index = item_index();
    const float factor = factors[index];
    float next = guess[index];
    if (factor != 0.0f && next != 0.0f) {
        float step = signal[index] * factor;
        // Negative lobes must not zero a voxel, which could never return.
        if (boosted) step += fmin(fmax(boost * boosted[index], -0.5f * step), step);
        next *= step;
        if (tv > 0.0f) {
            const int3 at = voxel_of_signal(index, grid);
            next /= 1.0f - tv * curvature(guess, grid, stop, at, weights.s012, softness);
        }
        if (next < lowest) next = 0.0f;
    }
    if (estimate) {
        const float ahead = momentum * (next - estimate[index]);
        estimate[index] = next;
        // A falling voxel goes on falling by a factor, as one that reached zero could not return.
        next = ahead >= 0.0f ? next + ahead : next * (next / (next - ahead));
    }
    signal[index] = next;
}

INLINE void write_group_sum(float sum, __local float *shared, __global float *total)
{
    const int me = local_index();
    shared[me] = sum;
    for (int active = GROUP / 2; active > 0; active /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me < active) shared[me] += shared[me + active];
    }
    if (me == 0) *total = shared[0];
}

// Sums Csiszar's I-divergence between the data and the model, from `start` to `stop`. A work-item
// takes `run` values, and a work-group leaves one sum.
KERNEL divergence(__global const float *restrict data, __global const float *restrict blurred,
                  float background, float lowest, int4 grid, int4 start, int4 stop, int run,
                  __global float *restrict sums)
{
    __local float shared[GROUP];
    const int me = local_index();
    float sum = 0.0f;
    for (int i = 0; i < run; i++) {
        const uint index = ((uint)group_index() * run + i) * GROUP + me;
        if (index / 2 >= grid.s3 || !is_inside(voxel_of_signal(index, grid), start, stop)) continue;
        const float seen = data[index], model = max(blurred[index] + background, lowest);
        // Near a good fit the two terms cancel, and only log1p keeps what is left.
        const float excess = (seen - model) / model;
        sum += excess > -1.0f ? seen * log1p(excess) - (seen - model) : model;
    }
    write_group_sum(sum, shared, sums + group_index());
}

// Sums, in the same way, how the weighted squared error changes from an `earlier` estimate to this
// one. `sharp` is the estimate blurred less than by the PSF, which brings the sum nearer to the
// estimate's own error than to the model's. The data must not have been used to make them.
// With `is_squared` it sums each voxel's square, which gives the variance of the plain sum.
KERNEL error_change(__global const float *data, __global const float *weights,
                    __global const float *blurred, __global const float *earlier_blurred,
                    __global const float *sharp, __global const float *earlier_sharp,
                    int is_squared, float background, int4 grid, int run,
                    __global float *restrict sums)
{
    __local float shared[GROUP];
    float sum = 0.0f;
    for (int i = 0; i < run; i++) {
        const uint at = ((uint)group_index() * run + i) * GROUP + local_index();
        if (at / 2 >= grid.s3) continue;
        const float excess = blurred[at] + earlier_blurred[at] - 2.0f * (data[at] - background);
        const float change = weights[at] * (sharp[at] - earlier_sharp[at]) * excess;
        sum += is_squared ? change * change : change;
    }
    write_group_sum(sum, shared, sums + group_index());
}
