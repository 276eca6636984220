/* What all generated C shares: the machine's state, checked memory access, and floating point.
   Requires BIG_ENDIAN_TARGET and WORD_BYTES. It includes nothing, so any C compiler will do. */

typedef __UINT8_TYPE__ u8;
typedef __UINT16_TYPE__ u16;
typedef __UINT32_TYPE__ u32;
typedef __UINT64_TYPE__ u64;
typedef __INT32_TYPE__ s32;
typedef __INT64_TYPE__ s64;
typedef unsigned __int128 u128;
typedef __int128 s128;

#define INLINE static inline __attribute__((always_inline, unused))
#define RARE(condition) __builtin_expect(!!(condition), 0)

/* These three are mirrored in native.py. */
typedef struct {
  u64 start, size, code_end;
  u8 *data, *code;
} Region;

typedef struct {
  u64 address, count;
  s64 length; /* in steps; more than any fuel while the block has no code */
  const u32 *code;
} Block;

typedef struct {
  u64 pc;
  s64 fuel;
  u64 miss;       /* if not 0, the record whose group has been left to the stepper ... */
  u64 miss_group; /* ... and which group, if that record calls a compiled region */
  u64 bias;       /* from an address in the main region to the host's */
  u64 load_start, load_span, store_start, store_span; /* where a word needs no further check */
  u64 region_count;
  Region *regions;
  Block *blocks;
  u32 *table;
  u64 slots[]; /* the registers by index, then temporaries */
} Machine;

/* The host's address for an access, or null if it is bad, or a store to code. */
static __attribute__((noinline, unused)) u8 *search(Machine *m, u64 address, u64 size, int store) {
  for (Region *region = m->regions; region < m->regions + m->region_count; region++) {
    u64 offset = address - region->start;
    if (offset >= region->size || size > region->size - offset)
      continue;
    if (store && offset < region->code_end)
      for (u64 i = 0; i < size; i++)
        if (region->code[offset + i])
          return 0;
    return region->data + offset;
  }
  return 0;
}

/* Every access goes through this. Its user defines BIAS and the WINDOW macros. */
#define REACH(pointer, address, size, window, store, on_miss)                                     \
  pointer = (u8 *)(BIAS + address);                                                               \
  if (RARE((u64)address - window##_START >= window##_SPAN ||                                      \
           (size > WORD_BYTES &&                                                                  \
            (u64)address - window##_START + (size - WORD_BYTES) >= window##_SPAN)) &&             \
      !(pointer = search(m, address, size, store)))                                               \
  on_miss

#define SWAPPED (BIG_ENDIAN_TARGET != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__))
#define ACCESSORS(bits, swap)                                                                     \
  INLINE u##bits get##bits(const u8 *at) {                                                        \
    u##bits value;                                                                                \
    __builtin_memcpy(&value, at, sizeof value);                                                   \
    return SWAPPED ? swap(value) : value;                                                         \
  }                                                                                               \
  INLINE void put##bits(u8 *at, u##bits value) {                                                  \
    value = SWAPPED ? swap(value) : value;                                                        \
    __builtin_memcpy(at, &value, sizeof value);                                                   \
  }
ACCESSORS(8, )
ACCESSORS(16, __builtin_bswap16)
ACCESSORS(32, __builtin_bswap32)
ACCESSORS(64, __builtin_bswap64)

INLINE u64 reversed(u64 x) {
  x = (x & 0x5555555555555555) << 1 | (x >> 1 & 0x5555555555555555);
  x = (x & 0x3333333333333333) << 2 | (x >> 2 & 0x3333333333333333);
  return __builtin_bswap64((x & 0x0f0f0f0f0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f0f0f0f0f));
}

/* Every NaN that an operation makes is the positive quiet one, as in floats.py. */
#define FLOATS(bits, type, nan)                                                                   \
  INLINE type real##bits(u##bits x) {                                                             \
    return (union { u##bits pattern; type value; }){x}.value;                                     \
  }                                                                                               \
  INLINE u##bits pattern##bits(type x) {                                                          \
    return x != x ? nan : (union { type value; u##bits pattern; }){x}.pattern;                    \
  }                                                                                               \
  INLINE u##bits extreme##bits(u##bits a, u##bits b, int largest) {                               \
    type x = real##bits(a), y = real##bits(b);                                                    \
    return x != x ? pattern##bits(y) : y != y ? a : (x < y || (x == y && a > b)) == largest ? b : a; \
  }                                                                                               \
  INLINE int signals##bits(u##bits x) {                                                           \
    return real##bits(x) != real##bits(x) && (x & nan) != nan;                                    \
  }                                                                                               \
  INLINE u##bits extreme_number##bits(u##bits a, u##bits b, int largest) {                        \
    return signals##bits(a) || signals##bits(b) ? nan : extreme##bits(a, b, largest);             \
  }
FLOATS(32, float, 0x7fc00000u)
FLOATS(64, double, 0x7ff8000000000000u)

INLINE u64 to_unsigned(double x, u64 largest) {
  return !(x > 0) ? 0 : x >= (double)largest ? largest : (u64)x;
}

INLINE u64 to_signed(double x, u64 largest) {
  return x < 0 ? -to_unsigned(-x, largest + 1) : to_unsigned(x, largest);
}
