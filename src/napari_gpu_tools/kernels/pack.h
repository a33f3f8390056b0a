// Sixteen bytes of T, moved by one instruction. Buffers are aligned and padded to that size,
// so an array's last pack may be read or written whole.
#if T_BYTES == 1
#define PACK_LENGTH 16
#elif T_BYTES == 2
#define PACK_LENGTH 8
#elif T_BYTES == 4
#define PACK_LENGTH 4
#else
#define PACK_LENGTH 2
#endif

typedef PASTE(T, PACK_LENGTH) PackVector;
typedef union {
    uint4 bits;
    PackVector vector;
    T values[PACK_LENGTH];
} Pack;

// A macro, because Oclgrind cannot run an inlined function that returns a union.
#define read_pack(array, index) ((Pack){.vector = ((__global const PackVector *)(array))[index]})
