// Pixel values as unsigned keys in the same order, so that one program serves every dtype of a
// width. T is the unsigned type of that width, and FLOAT_KEYS says that it holds floats' bits.
//
// `flip` holds the sign bit for a signed dtype. Its complement reverses the order, which turns a
// minimum into a maximum. Either way NaN gets the lowest key.
#ifndef KEYS_H
#define KEYS_H

#if FLOAT_KEYS
#define LAST_KEY 0xFF800000u  // of infinity
#define UNFOLD(bits) ((bits) ^ (0u - ((bits) >> 31)) >> 1)
#define TO_KEY(bits, flip) (((bits) & 0x7FFFFFFFu) > 0x7F800000u ? 0u : UNFOLD(bits) ^ (flip))
#define FROM_KEY(key, flip) UNFOLD((key) ^ (flip))
#else
#define LAST_KEY ((T)ULONG_MAX)
#define TO_KEY(bits, flip) ((bits) ^ (flip))
#define FROM_KEY(key, flip) ((key) ^ (flip))
#endif

#endif
