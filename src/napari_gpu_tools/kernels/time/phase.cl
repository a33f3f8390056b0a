// The steps of a phase correlation that lie around its transforms. Each frame has a signal of its
// own, laid out as in fft/grid.h.
#include "fft/grid.h"

#define SAMPLES 256

INLINE float taper(int at, int length)
{
    const float depth = min((min(at, length - 1 - at) + 0.5f) * 8 / length, 1.0f);
    return depth * depth * (3 - 2 * depth);
}

// Fades each frame to its mean at the edges, which would otherwise match best without any shift.
// Pixels that are not known get the mean too. A sample of the pixels gives it closely enough.
KERNEL sample_means(__global const float *restrict frames, int count, int size,
                    __global float *restrict means)
{
    if (item_index() >= count) return;
    frames += item_index() * size;
    float sum = 0, known = 0;
#pragma unroll 8
    for (uint sample = 0; sample < SAMPLES; sample++) {
        const float value = frames[mul_hi(sample * 2654435769u, (uint)size)];  // the golden ratio
        sum += fabs(value) < INFINITY ? value : 0.0f;
        known += fabs(value) < INFINITY;
    }
    means[item_index()] = sum / max(known, 1.0f);
}

KERNEL place_tapered(__global const float *restrict frames, __global const float *restrict means,
                     int count, int4 grid, __global float *restrict signals)
{
    const int items = 2 * grid.s3 / RUN, frame = item_index() / items, item = item_index() % items;
    if (frame >= count) return;
    const int first = item / 2 * RUN + item % 2 * grid.s3;
    frames += frame * grid.s0 * grid.s1 * grid.s2 + first;
    signals += frame * 2 * grid.s3 + signal_index(first, grid);
    for (int done = 0; done < RUN;) {
        const int3 at = voxel_at(first + done, grid);
        const int length = min(RUN - done, grid.s2 - at.s2);
        const float weight = taper(at.s0, grid.s0) * taper(at.s1, grid.s1);
        for (int i = 0; i < length; i++) {
            const float value = at.s0 < grid.s0 ? frames[done + i] - means[frame] : 0.0f;
            signals[2 * (done + i)] =
                fabs(value) < INFINITY ? value * weight * taper(at.s2 + i, grid.s2) : 0.0f;
        }
        done += length;
    }
}

INLINE float magnitude(float2 z) { return sqrt(z.x * z.x + z.y * z.y); }

// Turns each spectrum into the filter that correlates its frame with the reference. Dividing by
// both magnitudes would leave only phases, and give noise as much say as content; this divides by
// their root. The magnitude of `blur` lowers the finest detail. The reference has one frame, or one
// for each.
KERNEL whiten(__global float2 *restrict spectra, __global const float2 *restrict reference,
              __global const float2 *restrict blur, int count, int references, int numbers)
{
    const int first = item_index() * RUN, within = first % numbers;
    if (first >= count * numbers) return;
    spectra += first, blur += within, reference += references == 1 ? within : first;
    for (int i = 0; i < RUN; i++) {
        const float divisor = sqrt(magnitude(spectra[i])) * sqrt(magnitude(reference[i]));
        spectra[i] = reference[i] * (divisor > 0 ? magnitude(blur[i]) / divisor : 0.0f);
    }
}

// Negative lags have wrapped around into the second half, and changed their sign on the way.
INLINE float at_lag(__global const float *signal, int lag, int middle)
{
    lag = clamp(lag, -middle, middle - 1);
    return lag < 0 ? -signal[2 * (lag + middle) + 1] : signal[2 * lag];
}

// Of equal heights the shortest lag wins, so that a blank frame stays where it is.
INLINE bool is_better(float height, int lag, float best, int best_lag)
{
    return height > best || (height == best && abs(2 * lag + 1) < abs(2 * best_lag + 1));
}

// For each frame: the vertex of a parabola through the peak along z, y and x, and the peak's lag.
KERNEL find_peaks(__global const float *restrict signals, int4 grid,
                  __global float4 *restrict peaks)
{
    __local float heights[GROUP];
    __local int lags[GROUP];
    const int me = local_index(), middle = grid.s3;
    __global const float *signal = signals + group_index() * 2 * middle;
    float best = signal[0];
    int lag = 0;
#pragma unroll 4
    for (int at = me; at < middle; at += GROUP) {
        const float2 pair = vload2(at, signal);
        if (is_better(pair.x, at, best, lag)) best = pair.x, lag = at;
        if (is_better(-pair.y, at - middle, best, lag)) best = -pair.y, lag = at - middle;
    }
    heights[me] = best, lags[me] = lag;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (me) return;
    for (int other = 1; other < GROUP; other++)
        if (is_better(heights[other], lags[other], best, lag))
            best = heights[other], lag = lags[other];
    const int strides[3] = {grid.s1 * grid.s2, grid.s2, 1};
    float vertex[3];
    for (int axis = 0; axis < 3; axis++) {
        const float before = best - at_lag(signal, lag - strides[axis], middle);
        const float after = best - at_lag(signal, lag + strides[axis], middle);
        vertex[axis] = before + after > 0 ? 0.5f * (before - after) / (before + after) : 0.0f;
    }
    peaks[group_index()] = (float4)(vertex[0], vertex[1], vertex[2], lag);
}
