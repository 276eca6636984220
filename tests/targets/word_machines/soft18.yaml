# soft18: a soft core whose 18-bit instructions fill a block RAM that no load can read.
format: 1
word: 16

spaces:
  mem:  {unit: 16}
  code: {unit: 18, address: 14}

registers:
  gpr:   r0..r14 sp
  flags: {bits: 1, names: Z L B}      # equal, less (signed), below (unsigned)

abi: auto

memory:
  rom: {start: 0, size: 16K}
  start: 0
  size: 8K
  stack: 2K
  output: 0x4000
  exit: 0x4001

operands:
  byte:   {unsigned: 8}
  small:  {signed: 6}
  near:   {signed: 11, relative: 1}
  within: {unsigned: 14}

forms:
  Two:    {operands: {rd: gpr, ra: gpr}, bits: 000000 op rd ra}
  Small:  {operands: {rd: gpr, ra: gpr, n: small}, bits: op rd ra n}
  Byte:   {operands: {rd: gpr, n: byte}, bits: 0100 op rd n}
  Branch: {operands: {to: near}, bits: 0101 op to, does: pc = to if taken else next}
  Far:    {operands: {to: within}, bits: op to}
  One:    {operands: {ra: gpr}, bits: 1000 op 00000000 ra}

instructions:
  mov:   {form: Two, op: 0000, does: rd = ra}
  add:   {form: Two, op: 0001, does: rd = rd + ra}
  sub:   {form: Two, op: 0010, does: rd = rd - ra}
  and:   {form: Two, op: 0011, does: rd = rd & ra}
  or:    {form: Two, op: 0100, does: rd = rd | ra}
  xor:   {form: Two, op: 0101, does: rd = rd ^ ra}
  shr:   {form: Two, op: 0110, does: rd = ra >> 1}
  sar:   {form: Two, op: 0111, does: rd = signed(ra) >> 1}
  cmp:   {form: Two, op: 1000, does: "Z, L, B = rd == ra, signed(rd) < signed(ra), rd < ra"}

  addi:  {form: Small, op: 0001, does: rd = ra + n}
  ld:    {form: Small, op: 0010, does: "rd = mem[ra + n]"}
  st:    {form: Small, op: 0011, does: "mem[ra + n] = rd"}
  ldi:   {form: Byte,  op: 00,   does: rd = n}
  shin:  {form: Byte,  op: 01,   does: rd = rd << 8 | n}

  beq:   {form: Branch, op: 000, taken: Z}
  bne:   {form: Branch, op: 001, taken: not Z}
  blt:   {form: Branch, op: 010, taken: L}
  bge:   {form: Branch, op: 011, taken: not L}
  blo:   {form: Branch, op: 100, taken: B}
  bhs:   {form: Branch, op: 101, taken: not B}

  jmp:   {form: Far, op: 0110, does: pc = to}
  call:  {form: Far, op: 0111, does: "mem[sp - 1] = next; sp = sp - 1; pc = to"}
  jmpr:  {form: One, op: 00,   does: pc = ra}
  callr: {form: One, op: 01,   does: "mem[sp - 1] = next; sp = sp - 1; pc = ra"}
  ret:   {bits: 1001 00000000000000, does: "pc = mem[sp]; sp = sp + 1"}
