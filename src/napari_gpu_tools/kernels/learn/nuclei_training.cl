// Batches for training a model of nuclei: random views of the labelled planes, what the network
// should give for them, and the gradient of its loss.
//
// The network has two outputs, both as logits: whether a pixel lies in a nucleus, and its depth,
// which is its distance from the nucleus's edge over the largest such distance in that nucleus.
// Depths are worked out for each view, so that a nucleus which the view's edge cuts has a centre
// in view, as one at an image's edge must.
#include "common.h"
#include "learn/nuclei.h"
#include "learn/random.h"
#include "nn/shapes.h"

INLINE float next_between(uint *key, float low, float high)
{
    return low + (high - low) * next_fraction(key);
}

// Close to a standard normal number.
INLINE float next_normal(uint *key)
{
    const uint bits = next_bits(key);
    return ((bits & 1023) + (bits >> 10 & 1023) + (bits >> 20 & 1023) - 1534.5f) / 512;
}

// The plane is mirrored at its edges.
INLINE float folded(float place, int length)
{
    const float phase = fabs(place + 0.5f) - 2 * length * floor(fabs(place + 0.5f) / (2 * length));
    return (phase < length ? phase : 2 * length - phase) - 0.5f;
}

// A plane's x is where it starts in `images` and `labels`, y its height and z its width. `choices`
// lists the planes, each as often as it is to be drawn. One pixel of a view spans about `zoom` of
// the plane's. `peaks` is cleared for find_depths.
KERNEL cut_views(__global const half *restrict images, __global const ushort *restrict labels,
                 __global const int4 *restrict planes, __global const int *restrict choices,
                 __global float *restrict shown, __global ushort *restrict ids,
                 __global int *restrict peaks, int choice_count, int side, int count, uint2 seed,
                 float zoom, int taps)
{
    const int at = item_index();
    if (at >= count) return;
    int sample = at;
    const int column = take(&sample, side), row = take(&sample, side);
    peaks[at] = 0;

    uint key = key_of(key_of(seed.x, seed.y), sample);
    const int4 plane = planes[choices[next_below(&key, choice_count)]];
    const int height = plane.y, width = plane.z;
    const float kind = next_fraction(&key), angle = next_between(&key, 0.0f, 2 * M_PI_F);
    const float size = next_between(&key, -1.0f, 1.0f), stretch = next_between(&key, -0.15f, 0.15f);
    // Interpolation smooths the noise, so some views keep to the plane's own pixels.
    const bool is_upright = kind < 0.35f;
    float2 across = (float2)(cos(angle), sin(angle)), scale = zoom;
    if (is_upright)
        across = fabs(across.x) > fabs(across.y) ? (float2)(sign(across.x), 0.0f)
                                                 : (float2)(0.0f, sign(across.y));
    else
        scale *= exp(size * (kind < 0.85f ? 0.3f : 0.7f) + (float2)(stretch, -stretch));
    const float2 down = (next_below(&key, 2) ? scale.y : -scale.y) * (float2)(-across.y, across.x);
    across *= scale.x;

    // Views reach a little past the plane, or its rim would seldom be seen.
    const float2 lengths = (float2)(width, height);
    const float2 margin = fmin(0.5f * lengths, 0.35f * side * zoom);
    float2 place;
    place.x = floor(next_between(&key, margin.x, width - margin.x));
    place.y = floor(next_between(&key, margin.y, height - margin.y));
    const float2 offset = (float2)(column - side / 2, row - side / 2);
    place += offset.x * across + offset.y * down;

    float value = 0.0f;
    for (int i = 0; i < taps * taps; i++) {
        const float step = 1.0f / taps;
        const float2 tap = place + tap_offset(i % taps, taps, step) * across
            + tap_offset(i / taps, taps, step) * down;
        const Between y = between(folded(tap.y, height), height);
        const Between x = between(folded(tap.x, width), width);
#define PIXEL(line, step) vload_half(plane.x + (line) * width + (step), images)
        value += INTERPOLATED(PIXEL, y, x) / (taps * taps);
    }
    const int y = clamp((int)(folded(place.y, height) + 0.5f), 0, height - 1);
    const int x = clamp((int)(folded(place.x, width) + 0.5f), 0, width - 1);
    ids[at] = labels[plane.x + y * width + x];

    // Other stains, exposures and cameras: contrast, gain, uneven light, background and noise.
    const float gamma = exp(next_between(&key, -0.3f, 0.3f));
    float gain = next_between(&key, -0.45f, 0.35f);
    gain += next_between(&key, -0.3f, 0.3f) * offset.x / side;
    const float background = next_between(&key, -0.08f, 0.12f), roughness = next_fraction(&key);
    const float noise = 0.1f * roughness * roughness * roughness * roughness;
    key = key_of(key, at);
    value = copysign(pow(fabs(value), gamma), value) * exp(gain) + background;
    shown[at] = limited(value + noise * next_normal(&key));
}

// For each pixel of a nucleus, the distance along its row to another id, or `side` if none comes.
KERNEL measure_rows(__global const ushort *restrict ids, __global ushort *restrict gaps, int side,
                    int count)
{
    const int at = item_index();
    if (at >= count) return;
    const int x = at % side, id = ids[at];
    int gap = id ? 1 : 0;
    while (id && gap < side && (x < gap || ids[at - gap] == id)
           && (x + gap >= side || ids[at + gap] == id))
        gap++;
    gaps[at] = gap;
}

// A view has as many peaks as pixels, so ids seldom share one.
INLINE int peak_of(int at, int id, int side)
{
    return at / (side * side) * (side * side) + id % (side * side);
}

// The squared distance to the nearest other id, and each nucleus's largest.
KERNEL find_depths(__global const ushort *restrict ids, __global const ushort *restrict gaps,
                   __global int *restrict squares, __global int *peaks, int side, int count)
{
    const int at = item_index();
    if (at >= count) return;
    const int y = at / side % side, id = ids[at];
    int least = gaps[at] * gaps[at];
    for (int step = 1; step * step < least; step++) {
        for (int way = -step; way <= step; way += 2 * step) {
            if (!is_within(y + way, side)) continue;
            const int other = at + way * side, gap = ids[other] == id ? gaps[other] : 0;
            least = min(least, step * step + gap * gap);
        }
    }
    squares[at] = least;
    if (id) atomic_max(peaks + peak_of(at, id, side), least);
}

// Both outputs are scored by cross-entropy, less the entropy of what is wanted, so that a perfect
// answer scores 0. Each pixel's loss is added to `losses`.
KERNEL score_views(__global const float *restrict output, __global const ushort *restrict ids,
                   __global const int *restrict squares, __global const int *restrict peaks,
                   __global float *restrict gradient, __global float *restrict losses, int side,
                   int count)
{
    const int at = item_index();
    if (at >= count) return;
    const int id = ids[at], pixels = side * side;
    const float radius = id ? sqrt((float)peaks[peak_of(at, id, side)]) : 1.0f;
    const float wanted[2] = {id ? 1.0f : 0.0f, fmin(sqrt((float)squares[at]) / radius, 1.0f)};
    // A small nucleus counts as one just as a large one does, but has fewer pixels to say so.
    const float weights[2] = {1.0f, id ? 3.0f * clamp(8.0f / radius, 0.7f, 2.0f) : 2.0f};
    float loss = 0.0f;
    for (int channel = 0; channel < 2; channel++) {
        const int own = at + (at / pixels + channel) * pixels;
        const float logit = output[own], p = wanted[channel];
        const float entropy = p > 0.0f && p < 1.0f ? -p * log(p) - (1 - p) * log(1 - p) : 0.0f;
        const float cross_entropy = fmax(logit, 0.0f) - logit * p + log1p(exp(-fabs(logit)));
        loss += weights[channel] * (cross_entropy - entropy);
        gradient[own] = weights[channel] * (1.0f / (1.0f + exp(-logit)) - p) / count;
    }
    losses[at] += loss;
}
