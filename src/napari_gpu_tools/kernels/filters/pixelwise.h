// For kernels that visit each pixel once. A work-group takes SPAN pixels of one frame, so that
// it can look up that frame's values. On a CPU it is one work-item, whose loop vectorises.
#ifndef PIXELWISE_H
#define PIXELWISE_H
// A loop's vector part and its remainder must round alike, or bits would depend on the tile.
#pragma OPENCL FP_CONTRACT OFF

#if IS_CPU
#define READ_AHEAD
#else
#define READ_AHEAD _Pragma("unroll 4")
#endif

#define frame_index(frame_size) (group_index() / divide_up(frame_size, SPAN))

#define FIND_SPAN(frame_size)                                                           \
    const int span_start = group_index() % divide_up(frame_size, SPAN) * SPAN;          \
    const int frame_start = frame_index(frame_size) * (frame_size);                     \
    const int span_stop = frame_start + min(span_start + SPAN, frame_size);

#define IN_SPAN(at) \
    READ_AHEAD for (int at = frame_start + span_start + local_index(); at < span_stop; at += GROUP)

#define FOR_EACH_PIXEL(at, frame_size) FIND_SPAN(frame_size) IN_SPAN(at)

// Single pixels do not keep a GPU's memory busy. So where a span is whole and aligned, a work-item
// has four loads of WIDTH pixels in flight. The macro ONE gets a pixel's index and value, and MANY
// the index and value of a vector. SPAN is a multiple of 4 * WIDTH * GROUP.
#define VISIT_VECTORS(source, frame_size, WIDTH, ONE, MANY)                             \
    FIND_SPAN(frame_size)                                                               \
    if (IS_CPU || frame_start % WIDTH || span_start + SPAN > (frame_size)) {            \
        IN_SPAN(at) { ONE(at, source[at]) }                                             \
    } else for (int done = 0; done < SPAN / WIDTH; done += 4 * GROUP) {                 \
        const int at = (frame_start + span_start) / WIDTH + done + local_index();       \
        PASTE(T, WIDTH) held[4];                                                        \
        _Pragma("unroll") for (int k = 0; k < 4; k++)                                   \
            held[k] = ((__global const PASTE(T, WIDTH) *)source)[at + k * GROUP];       \
        _Pragma("unroll") for (int k = 0; k < 4; k++) { MANY(at + k * GROUP, held[k]) } \
    }

#define VISIT_PIXELS(source, frame_size, ONE, FOUR) VISIT_VECTORS(source, frame_size, 4, ONE, FOUR)

// Sets each pixel of `target`, which is of type OUT, to the macro MAPPED of that of `source`.
#define MAP_PIXELS(frame_size) VISIT_PIXELS(source, frame_size, MAP_ONE, MAP_FOUR)
#define MAP_ONE(at, value) target[at] = MAPPED(value);
#define MAP_FOUR(at, v)                                                                 \
    ((__global PASTE(OUT, 4) *)target)[at] =                                            \
        (PASTE(OUT, 4))((OUT)MAPPED(v.s0), (OUT)MAPPED(v.s1), (OUT)MAPPED(v.s2), (OUT)MAPPED(v.s3));

#endif
