# toy16: a typical home-made CPU. It has 16-bit words, eight registers, two-address instructions,
# four flags, shifts by one bit, no multiply, and short branches.
format: 1
word: 16
endian: little
comment: ";"

registers:
  gpr:
    names: r0..r7
    spellings: {sp: r7}
  flags: {bits: 1, names: Z N C V}

abi:
  stack: sp           # there is no `link`: a call pushes its return address
  frame: r6
  arguments: r0..r3
  results: r0..r3
  preserved: r4..r6

memory:
  start:  0x0100
  size:   0xfe00
  stack:  4K
  output: 0xff00
  input:  0xff02
  exit:   0xff04

inline_asm: {constant: "#$x"}

operands:
  # A number that is too big for its field goes in a second word, and a code in the field says so.
  source:
    any:
      - gpr
      - {signed: 6, code: 64, asm: "#$x"}
      - {trailing: 16, code: 8, asm: "#$x"}
  offset:
    any:
      - {range: 0..30}
      - {trailing: 16, code: 31}
  near:    {signed: 9,  align: 2, relative: 2}
  nearby:  {signed: 13, align: 2, relative: 2}
  address: {unsigned: 16}

forms:
  Binary:
    operands: {rd: gpr, src: source}
    asm: $name $rd, $src
    bits: 00 op rd src
  Add:
    form: Binary
    does: |
      sum = rd + src + carry_in
      rd, Z, N = sum, sum == 0, sum[15]
      C, V = carry(rd, src, carry_in), overflow(rd, src, carry_in)
  Subtract:           # C is the borrow
    form: Binary
    keep: rd = difference
    does: |
      difference = rd - src - borrow
      keep
      Z, N = difference == 0, difference[15]
      C = rd <= src if borrow else rd < src
      V = ((rd ^ src) & (rd ^ difference))[15]
  Logic:
    form: Binary
    keep: rd = result
    does: keep; Z = result == 0; N = result[15]
  Unary:
    operands: {rd: gpr}
    asm: $name $rd
    bits: 0100 00000 op rd
  Shift:
    form: Unary
    does: rd = result; Z = result == 0; N = result[15]; C = out
  Memory:
    operands: {rd: gpr, rb: gpr, off: offset}
    asm: $name $rd, [$rb + $off]
    bits: 10 op rd rb off
  Branch:
    operands: {to: near}
    asm: $name $to
    bits: 1100 op to
    does: pc = to if taken else next
  Far:
    operands: {to: address}
    asm: $name $to
    bits: 1110 00000000000 op | to

instructions:
  mov:  {form: Binary,   op: 0000, does: rd = src}
  add:  {form: Add,      op: 0001, carry_in: 0}
  adc:  {form: Add,      op: 0010, carry_in: C}
  sub:  {form: Subtract, op: 0011, borrow: 0}
  sbc:  {form: Subtract, op: 0100, borrow: C}
  cmp:  {form: Subtract, op: 0101, borrow: 0, keep: pass}
  and:  {form: Logic,    op: 0110, result: rd & src}
  or:   {form: Logic,    op: 0111, result: rd | src}
  xor:  {form: Logic,    op: 1000, result: rd ^ src}
  test: {form: Logic,    op: 1001, result: rd & src, keep: pass}

  shl:  {form: Shift, op: 0000, out: "rd[15]", result: rd << 1}
  shr:  {form: Shift, op: 0001, out: "rd[0]",  result: rd >> 1}
  sar:  {form: Shift, op: 0010, out: "rd[0]",  result: signed(rd) >> 1}
  rcl:  {form: Shift, op: 0011, out: "rd[15]", result: rd << 1 | C}
  rcr:  {form: Shift, op: 0100, out: "rd[0]",  result: rd >> 1 | zext(C) << 15}
  swab: {form: Unary, op: 0101, does: rd = bswap(rd)}
  sxb:  {form: Unary, op: 0110, does: "rd = sext(rd[7:0])"}

  ld:   {form: Memory, op: 000, does: "rd = mem16[rb + off]"}
  ldb:  {form: Memory, op: 001, does: "rd = mem8[rb + off]"}
  st:   {form: Memory, op: 010, does: "mem16[rb + off] = rd"}
  stb:  {form: Memory, op: 011, does: "mem8[rb + off] = rd"}
  push: {form: Unary, op: 1000, does: "mem16[sp - 2] = rd; sp = sp - 2"}
  pop:  {form: Unary, op: 1001, does: "sp = sp + 2; rd = mem16[sp]"}

  beq:  {form: Branch, op: 0000, taken: Z}
  bne:  {form: Branch, op: 0001, taken: not Z}
  blo:  {form: Branch, op: 0010, taken: C}
  bhs:  {form: Branch, op: 0011, taken: not C}
  bmi:  {form: Branch, op: 0100, taken: N}
  bpl:  {form: Branch, op: 0101, taken: not N}
  blt:  {form: Branch, op: 0110, taken: N != V}
  bge:  {form: Branch, op: 0111, taken: N == V}
  bra:  {operands: {to: nearby}, bits: 1101 to, does: pc = to}

  jmp:   {form: Far,   op: 0,    does: pc = to}
  call:  {form: Far,   op: 1,    does: "mem16[sp - 2] = next; sp = sp - 2; pc = to"}
  jmpr:  {form: Unary, op: 1010, does: pc = rd}
  callr: {form: Unary, op: 1011, does: "mem16[sp - 2] = next; sp = sp - 2; pc = rd"}
  ret:   {bits: 1111 000000000000, does: "pc = mem16[sp]; sp = sp + 2"}
  trap:  {bits: 1111 111111111111, does: fault()}

aliases:
  nop: mov r0, r0
  not $rd: "xor $rd, #-1"

# Rewrites after register allocation, which `isaforge check` proves. `$a` matches any operand, and
# the same one wherever it comes again; `for` makes one rule of a family.
peepholes:
  # Arithmetic has already set Z and N. It sets C and V differently, so nothing may read those.
  flags-already-set:
    for: {op: add adc sub sbc and or xor}
    match: ["$op $a, $x", "cmp $a, #0"]
    if: dead(C, V)
    replace: $op $a, $x

  # A pattern may end in the block's branch. V is then dead, so the rule above gets its turn.
  test-sign:
    for: {signed plain: [blt bmi, bge bpl]}
    match: ["cmp $a, #0", "$signed $to"]
    replace: ["cmp $a, #0", "$plain $to"]

  # Rules are tried from the top, and the first that applies wins.
  reload:
    match: ["st $a, [$p + $i]", "ld $a, [$p + $i]"]
    replace: st $a, [$p + $i]
  load-after-store:
    match: ["st $a, [$p + $i]", "ld $b, [$p + $i]"]
    replace: ["st $a, [$p + $i]", "mov $b, $a"]

  # Two-address code copies an operand first, even where the other one could have been overwritten.
  commute:
    for: {op: add and or xor}
    match: ["$op $t, $d", "mov $d, $t"]
    if: dead(t)
    replace: $op $d, $t

  # Each item of this `for` gives two names a word. Inside [], text with a comma needs quotes.
  shift-byte:
    for: {shift mask: [shl 0xff00, shr 0xff]}
    match: [$shift $a, $shift $a, $shift $a, $shift $a, $shift $a, $shift $a, $shift $a, $shift $a]
    if: dead(C)
    replace: [swab $a, "and $a, #$mask"]
