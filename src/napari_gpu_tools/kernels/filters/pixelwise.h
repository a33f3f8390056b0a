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

#define FOR_EACH_PIXEL(at, frame_size)                                                  \
    const int span_start = group_index() % divide_up(frame_size, SPAN) * SPAN;          \
    const int frame_start = frame_index(frame_size) * (frame_size);                     \
    const int span_stop = frame_start + min(span_start + SPAN, frame_size);             \
    READ_AHEAD for (int at = frame_start + span_start + local_index(); at < span_stop; at += GROUP)

#endif
