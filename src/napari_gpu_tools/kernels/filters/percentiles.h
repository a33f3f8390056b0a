// What is known of a frame's two percentiles, as in ops/filters/_percentiles.py. Each lies a
// fraction of the way from the value of one rank to that of the next.
#define RANKS 4  // the one below each percentile, and then the one above each

typedef struct {
    ulong bits[RANKS];   // the known bits of each rank's sort key; in the end, its value's bits
    ulong fractions[2];  // in steps of 2^-32
    ulong ranks[RANKS];  // among the keys that have those known bits
} Percentiles;
