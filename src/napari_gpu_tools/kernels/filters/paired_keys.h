// Some GPUs compare both halves of a register at once. With PAIRED, a uint holds two 16-bit keys.
#if !PAIRED
#define least min
#define most max
#elif defined(__NV_CL_C_VERSION)  // whose compiler does not find these instructions by itself
INLINE uint least(uint a, uint b) { asm("min.u16x2 %0, %0, %1;" : "+r"(a) : "r"(b)); return a; }
INLINE uint most(uint a, uint b) { asm("max.u16x2 %0, %0, %1;" : "+r"(a) : "r"(b)); return a; }
#else
INLINE uint least(uint a, uint b) { return as_uint(min(as_ushort2(a), as_ushort2(b))); }
INLINE uint most(uint a, uint b) { return as_uint(max(as_ushort2(a), as_ushort2(b))); }
#endif
