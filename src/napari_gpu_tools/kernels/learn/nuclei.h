// What training and prediction must agree on: how a network is shown an image.
#ifndef NUCLEI_H
#define NUCLEI_H

// Intensities are scaled so that two percentiles are 0 and 1. What lies far beyond tells nothing.
INLINE float limited(float value) { return isnan(value) ? 0.0f : clamp(value, -1.0f, 4.0f); }

// Where a place lies between two pixels of an axis. The edge's pixel continues past it.
typedef struct {
    int below, above;
    float share;  // of the pixel above
} Between;

INLINE Between between(float place, int length)
{
    place = clamp(place, 0.0f, length - 1.0f);
    const Between found = {(int)place, min((int)place + 1, length - 1), place - (int)place};
    return found;
}

#define BLEND(a, b, share) fma((b) - (a), share, a)
#define INTERPOLATED(value_at, y, x)                                              \
    BLEND(BLEND(value_at(y.below, x.below), value_at(y.below, x.above), x.share), \
          BLEND(value_at(y.above, x.below), value_at(y.above, x.above), x.share), y.share)

// An image that is shrunk is averaged over `taps` places along each axis, `step` pixels apart.
INLINE float tap_offset(int tap, int taps, float step) { return (tap - 0.5f * (taps - 1)) * step; }

#endif
