// Sixteen bytes of T, moved by one instruction. Buffers are aligned and padded to that size,
// so an array's last pack may be read or written whole.
#define PACK_LENGTH (16 / T_BYTES)
typedef union {
    uint4 bits;
    T values[PACK_LENGTH];
} Pack;

INLINE Pack read_pack(__global const T *array, int index)
{
    Pack pack;
    pack.bits = ((__global const uint4 *)array)[index];
    return pack;
}
