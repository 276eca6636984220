/* The fixed part of the threaded core. A block's code is a row of records: a handler's address,
   then its operands in 32-bit words. Each handler ends by jumping to the next one. */

#define BIAS m->bias
#define LOAD_START m->load_start
#define LOAD_SPAN m->load_span
#define STORE_START m->store_start
#define STORE_SPAN m->store_span

/* Without the attribute, -O2 makes these calls jumps all the same. */
#if __has_attribute(musttail)
#define TAIL __attribute__((musttail))
#else
#define TAIL
#endif

typedef s64 Handler(Machine *m, const u32 *ip, s64 fuel, Block *blocks);
typedef s64 Compiled(Machine *m, s64 fuel, u64 *counts);

INLINE u64 wide(const u32 *at) {
  u64 value;
  __builtin_memcpy(&value, at, sizeof value);
  return value;
}

#define HANDLER(name) static s64 name(Machine *m, const u32 *ip, s64 fuel, Block *blocks)
#define GO(record)                                                                                \
  do {                                                                                            \
    const u32 *next = record;                                                                     \
    TAIL return ((Handler *)wide(next))(m, next, fuel, blocks);                                   \
  } while (0)
#define MISS return m->miss = (u64)ip, fuel

/* A block is paid for and counted whole, when it is entered. */
#define ENTER(offset)                                                                             \
  do {                                                                                            \
    Block *block = (Block *)((u8 *)blocks + (offset));                                            \
    if (RARE(fuel < block->length))                                                               \
      return m->pc = block->address, fuel;                                                        \
    fuel -= block->length;                                                                        \
    block->count++;                                                                               \
    GO(block->code);                                                                              \
  } while (0)

/* The table holds blocks' offsets, with linear probing; 0 is an empty place. */
INLINE u32 *place(Machine *m, Block *blocks, u64 address) {
  u64 i = address * 0x9e3779b97f4a7c15u >> (64 - TABLE_BITS);
  while (m->table[i] && RARE(((Block *)((u8 *)blocks + m->table[i]))->address != address))
    i = (i + 1) & ((1 << TABLE_BITS) - 1);
  return &m->table[i];
}

#define JUMP(address)                                                                             \
  do {                                                                                            \
    u64 to = address;                                                                             \
    u32 found = *place(m, blocks, to);                                                            \
    if (RARE(!found))                                                                             \
      return m->pc = to, fuel;                                                                    \
    ENTER(found);                                                                                 \
  } while (0)

HANDLER(go_to) { ENTER(ip[2]); }

/* Checks a store that is made later. Operands: the slots of its guard and address, and its size. */
HANDLER(probe) {
  if (m->slots[ip[2]] && !search(m, m->slots[ip[3]], ip[4], 1))
    MISS;
  GO(ip + 5);
}

/* Operands: the function, its counters, and the block, for which it will pay again itself. */
HANDLER(call_region) {
  Block *entry = (Block *)((u8 *)blocks + ip[6]);
  entry->count--;
  m->pc = entry->address;
  fuel = ((Compiled *)wide(ip + 2))(m, fuel + entry->length, (u64 *)wide(ip + 4));
  if (m->miss_group)
    MISS;
  JUMP(m->pc);
}

HANDLER(resume) { JUMP(m->pc); }

void run(Machine *m) {
  m->miss = m->miss_group = 0;
  m->fuel = resume(m, 0, m->fuel, m->blocks);
}

void publish(Machine *m, u32 offset) {
  *place(m, m->blocks, m->blocks[offset / sizeof(Block)].address) = offset;
}
