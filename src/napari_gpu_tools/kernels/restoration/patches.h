// Non-local means: compares each voxel's patch with the patch at every offset.
//
// The image is cut into columns of RUN rows, LANES wide. A column takes BATCH offsets along y at
// a time, which share nearly all their reads. It sums squared differences over the patch's z and
// y in registers; the sum over x comes from its neighbours. All columns are laid end to end, so
// work-groups are full at any width, and the last `overlap` of a group only lend their sums.
// Every sum has a fixed order and none slides, so a voxel's bits do not depend on its tile and a
// bright spot does not disturb its row.
//
// `padded` starts at the first tap of the first offset, and covers every read. Its patches give
// the weights for `averaged`, which is laid out alike and may be the same buffer. Differences from
// the voxel itself are averaged, which keeps a large mean out of the sums. Vectors are (z, y, x),
// and `strides` are those of `padded`.
//
// A launch takes the batches of offsets from `batches.s0` up to `batches.s1`. Where those are not
// all, `target` and `carried` hold the two running sums between launches.
#include "common.h"

#pragma OPENCL FP_CONTRACT OFF

#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)
#define ROWS (RUN + CHUNK - 1)
