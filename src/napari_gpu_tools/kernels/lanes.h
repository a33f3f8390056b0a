// A CPU work-item handles LANES neighbours as one vector. On a GPU, LANES is 1.
#ifndef LANES_H
#define LANES_H

#if LANES == 1
#define VECTOR(type) type
#define LOAD_VECTOR(pointer) (*(pointer))
#define STORE_VECTOR(value, pointer) (*(pointer) = (value))
#define CONVERT_VECTOR(type, value) ((type)(value))
#else
#define VECTOR(type) PASTE(type, LANES)
#define LOAD_VECTOR(pointer) PASTE(vload, LANES)(0, pointer)
#define STORE_VECTOR(value, pointer) PASTE(vstore, LANES)(value, 0, pointer)
#define CONVERT_VECTOR(type, value) PASTE(convert_, VECTOR(type))(value)
#endif
#define AS_VECTOR(type, value) PASTE(as_, VECTOR(type))(value)

// For what is seldom called from unrolled code, where copies would make a CPU's build slow.
#if IS_CPU
#define RARE static __attribute__((noinline))
#else
#define RARE static
#endif

// Defines load_<name> and store_<name>, which touch only `count` lanes at the ragged end of a row.
#define DEFINE_RAGGED_ACCESS(name, type)                                                     \
    RARE VECTOR(type) load_few_##name(__global const type *place, int count)                 \
    {                                                                                        \
        type values[LANES];                                                                  \
        for (int lane = 0; lane < LANES; lane++) values[lane] = place[min(lane, count - 1)]; \
        return LOAD_VECTOR(values);                                                          \
    }                                                                                        \
    RARE void store_few_##name(VECTOR(type) value, __global type *place, int count)          \
    {                                                                                        \
        type values[LANES];                                                                  \
        STORE_VECTOR(value, values);                                                         \
        for (int lane = 0; lane < count; lane++) place[lane] = values[lane];                 \
    }                                                                                        \
    INLINE VECTOR(type) load_##name(__global const type *place, int count)                   \
    {                                                                                        \
        if (LANES == 1 || count >= LANES) return LOAD_VECTOR(place);                         \
        return load_few_##name(place, count);                                                \
    }                                                                                        \
    INLINE void store_##name(VECTOR(type) value, __global type *place, int count)            \
    {                                                                                        \
        if (LANES == 1 || count >= LANES) STORE_VECTOR(value, place);                        \
        else store_few_##name(value, place, count);                                          \
    }

#endif
