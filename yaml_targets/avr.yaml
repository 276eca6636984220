# avr: the ATmega328P. It has 32 byte registers, whose last six pair up as pointers, flash in a space
# of its own, and instructions that skip the next one. As for avr-gcc, addresses of flash count bytes.
format: 1
word: 8
comment: ";"

spaces:
  mem:  {address: 16}
  code: {address: 15}

registers:
  gpr:     r0..r31
  upper:   {names: r16..r31, codes: 0}
  middle:  {names: r16..r23, codes: 0}
  pointer: {pairs: r26..r31, names: X Y Z, codes: 3 2 0}
  pair:    {pairs: r0..r31, names: "r$high:r$low", codes: 0, spellings: {"r27:r26": X, "r29:r28": Y, "r31:r30": Z}}
  counter: {names: "r25:r24 X Y Z", codes: 0}
  base:    {names: Z Y, codes: 0}
  only_x:  X
  flags:   {bits: 1, names: CF ZF NF VF SF HF TF IF}
  status:  {tuples: CF ZF NF VF SF HF TF IF, parts: 8, names: SREG}
  halves:  SPL SPH
  stack:   {pairs: SPL SPH, names: SP}

# The registers and SREG are not modelled at their data addresses, so an access there faults.
memory:
  rom:    {start: 0, size: 32K}
  areas:  {io: {start: 0x20, size: 0x3d}, extended_io: {start: 0x60, size: 0xa0}}
  start:  0x100
  size:   2K
  stack:  256
  exit:   0x3e        # GPIOR0
  output: 0xc6        # UDR0

# As avr-gcc's, but r1 is not kept at zero, and the stack stays aligned for C's `int`.
abi:
  stack:       SP
  stack_align: 2
  frame:       Y
  arguments:   r25 r24 r23 r22 r21 r20 r19 r18
  results:     r25 r24 r23 r22 r21 r20 r19 r18
  preserved:   r2..r17 r28 r29
  descending:  true
  split_arguments:   false
  variadic_on_stack: true

elf: {machine: 83, flags: 5}

oracles:
  llvm-mc: {triple: avr, flags: -mcpu=atmega328p}

operators:
  lo8:    {asm: lo8($x),    value: "x[7:0]"}
  hi8:    {asm: hi8($x),    value: "x[15:8]"}
  pm_lo8: {asm: pm_lo8($x), value: "x[8:1]"}
  pm_hi8: {asm: pm_hi8($x), value: "x[15:9]"}
  pm:     {asm: pm($x),     value: x >> 1}
  gs:     {asm: gs($x),     value: x >> 1}

operands:
  byte:     {unsigned: 8}
  bit:      {unsigned: 3}
  six:      {unsigned: 6}
  low_port: {unsigned: 5, hex: true}
  data:     {unsigned: 16, hex: true}
  near:     {signed: 8,  align: 2, relative: 2}
  nearby:   {signed: 13, align: 2, relative: 2}
  far:      {unsigned: 23, align: 2, hex: true}

functions:
  borrow(a, b, c): not carry(a, ~b, not c)
  apart(r, p): r >> 1 != (r26 if p is X else r28 if p is Y else r30) >> 1

variants:
  port:
    any:  {operands: {a: {range: 0..60, hex: true}},  asm: $a, bits: a, does: "mem[a + 32]"}
    spl:  {operands: {a: {range: 61..61, hex: true}}, asm: $a, bits: 111101, does: SPL}
    sph:  {operands: {a: {range: 62..62, hex: true}}, asm: $a, bits: 111110, does: SPH}
    sreg: {operands: {a: {range: 63..63, hex: true}}, asm: $a, bits: 111111, does: SREG}
  indirect:
    x:   {operands: {p: only_x},  asm: $p,  bits: 11 00, does: "mem[p]", step: pass}
    inc: {operands: {p: pointer}, asm: $p+, bits: p 01, does: "mem[p]", step: p += 1, requires: "apart(r, p)"}
    dec: {operands: {p: pointer}, asm: -$p, bits: p 10, does: "mem[p - 1]", step: p -= 1, requires: "apart(r, p)"}
  condition:
    cs: {bits: 0 000, does: CF}
    eq: {bits: 0 001, does: ZF}
    mi: {bits: 0 010, does: NF}
    vs: {bits: 0 011, does: VF}
    lt: {bits: 0 100, does: SF}
    hs: {bits: 0 101, does: HF}
    ts: {bits: 0 110, does: TF}
    ie: {bits: 0 111, does: IF}
    cc: {bits: 1 000, does: not CF}
    ne: {bits: 1 001, does: not ZF}
    pl: {bits: 1 010, does: not NF}
    vc: {bits: 1 011, does: not VF}
    ge: {bits: 1 100, does: not SF}
    hc: {bits: 1 101, does: not HF}
    tc: {bits: 1 110, does: not TF}
    id: {bits: 1 111, does: not IF}
  flag:
    c: {bits: 000, does: CF}
    z: {bits: 001, does: ZF}
    n: {bits: 010, does: NF}
    v: {bits: 011, does: VF}
    s: {bits: 100, does: SF}
    h: {bits: 101, does: HF}
    t: {bits: 110, does: TF}
    i: {bits: 111, does: IF}

forms:
  Two:       {operands: {d: gpr, r: gpr},    bits: "op r[4] d r[3:0]"}
  Immediate: {operands: {d: upper, r: byte}, bits: "op r[7:4] d r[3:0]"}
  One:       {operands: {d: gpr},            bits: 1001010 d op}
  Result:             # `v` is the overflow
    keep: d = result
    zero: result == 0
    flags: "keep; ZF, NF, VF, SF = zero, result[7], v, result[7] ^ v"
  Add:
    form: Result
    does: |
      result, v = d + r + c, overflow(d, r, c)
      CF, HF = carry(d, r, c), carry(d[3:0], r[3:0], c)
      flags
  Subtract:
    form: Result
    c: 0
    does: |
      result, v = d - r - c, overflow(d, ~r, not c)
      CF, HF = borrow(d, r, c), borrow(d[3:0], r[3:0], c)
      flags
  Borrow: {form: Subtract, c: CF, zero: ZF and result == 0}
  Logic:  {form: Result, v: 0, does: result = value; flags}
  Shift:  {form: One Result, does: "result = concat(top, d[7:1]); v = result[7] ^ d[0]; CF = d[0]; flags"}
  Word:
    operands: {d: counter, k: six}
    bits: 1001011 op k[5:4] d k[3:0]
    latency: 2
    does: |
      result = value
      d, CF, ZF, NF, VF, SF = result, c, result == 0, result[15], v, result[15] ^ v
  Multiply:
    operands: {d: middle, r: middle}
    latency: 2
    shift: 0
    does: |
      product = left * right
      result = product << shift
      r0, r1, CF, ZF = result[7:0], result[15:8], product[15], result == 0
    left: sext(d, 16)
    right: sext(r, 16)
  Call:
    does: |
      back = zext(next, 16) >> 1
      mem[SP], mem[SP - 1] = back[7:0], back[15:8]
      SP -= 2
      pc = destination
    destination: to
  Return:
    latency: 4
    also_sets: pass
    does: pc = concat(mem[SP + 1], mem[SP + 2]) << 1; SP += 2; also_sets
  Skip:
    latency: 1 + taken + (taken and skipped == 4)
    does: "if test: skip()"
  PortBit:     {operands: {a: low_port, b: bit}, bits: 100110 op a b}
  RegisterBit: {operands: {d: gpr, b: bit},      bits: 11111 op d 0 b}

instructions:
  # Arithmetic and logic
  add:    {form: Two Add,            op: 000011, c: 0}
  adc:    {form: Two Add,            op: 000111, c: CF}
  adiw:   {form: Word, op: 0, value: d + k, c: "carry(d, k)", v: "~d[15] & result[15]"}
  sub:    {form: Two Subtract,       op: 000110}
  subi:   {form: Immediate Subtract, op: 0101}
  sbc:    {form: Two Borrow,         op: 000010}
  sbci:   {form: Immediate Borrow,   op: 0100}
  sbiw:   {form: Word, op: 1, value: d - k, c: d < k, v: "d[15] & ~result[15]"}
  and:    {form: Two Logic,          op: 001000, value: d & r}
  andi:   {form: Immediate Logic,    op: 0111,   value: d & r}
  or:     {form: Two Logic,          op: 001010, value: d | r}
  ori:    {form: Immediate Logic,    op: 0110,   value: d | r}
  eor:    {form: Two Logic,          op: 001001, value: d ^ r}
  com:    {form: One Logic, op: 0000, value: ~d, keep: "d, CF = result, 1"}
  neg:    {form: One Logic, op: 0001, value: -d, v: d == 0x80, keep: "d, CF, HF = result, d != 0, d[3:0] != 0"}
  inc:    {form: One Logic, op: 0011, value: d + 1, v: d == 0x7f}
  dec:    {form: One Logic, op: 1010, value: d - 1, v: d == 0x80}
  mul:    {form: Multiply Two, op: 100111, left: "zext(d, 16)", right: "zext(r, 16)"}
  muls:   {form: Multiply, operands: {d: upper, r: upper}, bits: 00000010 d r}
  mulsu:  {form: Multiply, bits: 000000110 d 0 r, right: "zext(r, 16)"}
  fmul:   {form: Multiply, bits: 000000110 d 1 r, shift: 1, left: "zext(d, 16)", right: "zext(r, 16)"}
  fmuls:  {form: Multiply, bits: 000000111 d 0 r, shift: 1}
  fmulsu: {form: Multiply, bits: 000000111 d 1 r, shift: 1, right: "zext(r, 16)"}

  # Branches
  rjmp:  {operands: {to: nearby}, bits: 1100 to, latency: 2, does: pc = to}
  ijmp:  {bits: 1001_0100_0000_1001, latency: 2, does: pc = Z << 1}
  jmp:   {operands: {to: far}, bits: "1001010 to[22:18] 110 to[17] | to[16:1]", latency: 3, does: pc = to}
  rcall: {form: Call, operands: {to: nearby}, bits: 1101 to, latency: 3}
  icall: {form: Call, bits: 1001_0101_0000_1001, latency: 3, destination: Z << 1}
  call:  {form: Call, operands: {to: far}, bits: "1001010 to[22:18] 111 to[17] | to[16:1]", latency: 4}
  ret:   {form: Return, bits: 1001_0101_0000_1000}
  reti:  {form: Return, bits: 1001_0101_0001_1000, also_sets: IF = 1}
  cp:    {form: Two Subtract,       op: 000101, keep: pass}
  cpc:   {form: Two Borrow,         op: 000001, keep: pass}
  cpi:   {form: Immediate Subtract, op: 0011,   keep: pass}
  cpse:  {form: Two Skip,         op: 000100, test: d == r}
  sbrc:  {form: RegisterBit Skip, op: 10, test: "not d[b]"}
  sbrs:  {form: RegisterBit Skip, op: 11, test: "d[b]"}
  sbic:  {form: PortBit Skip,     op: 01, test: "not mem[a + 32][b]"}
  sbis:  {form: PortBit Skip,     op: 11, test: "mem[a + 32][b]"}
  br:
    variants: condition
    operands: {to: near}
    asm: br$condition $to
    bits: 11110 condition[3] to condition[2:0]
    latency: 1 + taken
    does: pc = to if condition else next

  # Data transfer
  mov:  {form: Two, op: 001011, does: d = r}
  movw: {operands: {d: pair, r: pair}, bits: 00000001 d r, does: d = r}
  ldi:  {form: Immediate, op: 1110, does: d = r}
  lds:  {operands: {r: gpr, k: data}, bits: 1001000 r 0000 | k, latency: 2, does: "r = mem[k]"}
  sts:  {operands: {k: data, r: gpr}, bits: 1001001 r 0000 | k, latency: 2, does: "mem[k] = r"}
  ld:
    variants: indirect
    operands: {r: gpr}
    asm: ld $r, $indirect
    bits: 1001000 r indirect
    latency: 2
    does: r = indirect; step
  st:
    variants: indirect
    operands: {r: gpr}
    asm: st $indirect, $r
    bits: 1001001 r indirect
    latency: 2
    does: indirect = r; step
  ldd:
    operands: {r: gpr, p: base, q: six}
    asm: ldd $r, $p+$q
    bits: 10 q[5] 0 q[4:3] 0 r p q[2:0]
    latency: 2
    does: r = mem[p + q]
  std:
    operands: {r: gpr, p: base, q: six}
    asm: std $p+$q, $r
    bits: 10 q[5] 0 q[4:3] 1 r p q[2:0]
    latency: 2
    does: mem[p + q] = r
  lpm0: {asm: lpm, bits: 1001_0101_1100_1000, latency: 3, does: "r0 = code[Z]"}
  lpm:  {operands: {r: gpr}, asm: "lpm $r, Z", bits: 1001000 r 0100, latency: 3, does: "r = code[Z]"}
  lpm_inc:
    operands: {r: gpr}
    asm: lpm $r, Z+
    bits: 1001000 r 0101
    requires: apart(r, Z)
    latency: 3
    does: r = code[Z]; Z += 1
  spm:  {bits: 1001_0101_1110_1000, does: fault()}       # flash is ROM here
  in:   {variants: port, operands: {r: gpr}, asm: "in $r, $port",  bits: "10110 port[5:4] r port[3:0]", does: r = port}
  out:  {variants: port, operands: {r: gpr}, asm: "out $port, $r", bits: "10111 port[5:4] r port[3:0]", does: port = r}
  push: {operands: {r: gpr}, bits: 1001001 r 1111, latency: 2, does: "mem[SP] = r; SP -= 1"}
  pop:  {operands: {r: gpr}, bits: 1001000 r 1111, latency: 2, does: "r = mem[SP + 1]; SP += 1"}

  # Bits
  sbi:  {form: PortBit, op: 10, latency: 2, does: "mem[a + 32] |= 1 << b"}
  cbi:  {form: PortBit, op: 00, latency: 2, does: "mem[a + 32] &= ~(1 << b)"}
  lsr:  {form: Shift, op: 0110, top: "trunc(0, 1)"}
  ror:  {form: Shift, op: 0111, top: CF}
  asr:  {form: Shift, op: 0101, top: "d[7]"}
  swap: {form: One, op: 0010, does: "d = rotl(d, 4)"}
  bst:  {form: RegisterBit, op: 01, does: "TF = d[b]"}
  bld:  {form: RegisterBit, op: 00, does: "d = d & ~(1 << b) | zext(TF) << b"}
  se:   {variants: flag, asm: se$flag, bits: 1001_0100 0 flag 1000, does: flag = 1}
  cl:   {variants: flag, asm: cl$flag, bits: 1001_0100 1 flag 1000, does: flag = 0}

  # Control
  nop:   {bits: 0000_0000_0000_0000, does: pass}
  sleep: {bits: 1001_0101_1000_1000, does: barrier()}
  wdr:   {bits: 1001_0101_1010_1000, does: barrier()}
  break: {bits: 1001_0101_1001_1000, does: barrier()}

aliases:
  lsl $d: add $d, $d
  rol $d: adc $d, $d
  tst $d: and $d, $d
  clr $d: eor $d, $d
  ser $d: {means: "ldi $d, 255", printed: false}
  sbr $d, $k: {means: "ori $d, $k", printed: false}
  cbr $d, $k: andi $d, ${~k & 255}
  brlo $to: brcs $to
  brsh $to: brcc $to

assembly:
  here: 2             # in GNU's syntax, `rjmp .` goes on to the next instruction
  data: {.word: 2}
  symbols: {SPL: 0x3d, SPH: 0x3e, SREG: 0x3f}
  pseudos:
    ld $r, $p: {for: {p: Y Z}, means: "ldd $r, $p+0"}
    st $p, $r: {for: {p: Y Z}, means: "std $p+0, $r"}
    # A pair may be named by its low half.
    $op $low, $k: {for: {op: adiw sbiw, low d: [r24 r25:r24, r26 X, r28 Y, r30 Z]}, means: "$op $d, $k"}
    movw $low, $r:
      for: &pairs
        low p: [r0 r1:r0, r2 r3:r2, r4 r5:r4, r6 r7:r6, r8 r9:r8, r10 r11:r10, r12 r13:r12, r14 r15:r14,
                r16 r17:r16, r18 r19:r18, r20 r21:r20, r22 r23:r22, r24 r25:r24, r26 X, r28 Y, r30 Z]
      means: movw $p, $r
    movw $d, $low: {for: *pairs, means: "movw $d, $p"}
    brbs $s, $to:  {for: {s c: [0 cs, 1 eq, 2 mi, 3 vs, 4 lt, 5 hs, 6 ts, 7 ie]}, means: "br$c $to"}
    brbc $s, $to:  {for: {s c: [0 cc, 1 ne, 2 pl, 3 vc, 4 ge, 5 hc, 6 tc, 7 id]}, means: "br$c $to"}
    $op $s:
      for: {op does: [bset se, bclr cl], s f: [0 c, 1 z, 2 n, 3 v, 4 s, 5 h, 6 t, 7 i]}
      means: $does$f
