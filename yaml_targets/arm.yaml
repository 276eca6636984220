# ARM A32 as in ARMv7-A with hardware divide: unified syntax, the soft-float AAPCS and Linux's
# system calls. There is no Thumb state, and no Q flag.
format: 1
word: 32
endian: little
unaligned: true
comment: "@"
elf:
  machine: 40
  flags: 0x05000200
  attributes: {section: .ARM.attributes, vendor: aeabi, tags: {6: 10, 7: 65, 8: 1, 44: 2}}
c:
  triple: armv7a-linux-gnueabi
  flags: -march=armv7ve -marm -mfloat-abi=soft
  lacks: thumb-mode
  # These promise Thumb, and whole groups of instructions of which only some are described.
  macros: {__ARM_ARCH_ISA_THUMB: "", __THUMB_INTERWORK__: "", __ARM_FEATURE_COPROC: "",
           __ARM_FEATURE_DSP: "", __ARM_FEATURE_QBIT: "", __ARM_FEATURE_SIMD32: ""}
oracles:
  llvm-mc:  {triple: armv7a-linux-gnueabi, flags: -mcpu=cortex-a7}
  keystone: {arch: arm, mode: arm v8}
  capstone: {arch: arm, mode: arm}

registers:
  gpr:
    names: r0..r12 sp lr pc
    also: r0..r15
    spellings: {sb: r9, sl: r10, fp: r11, ip: r12}
    pc: {pc: 8}
  nopc: r0..r12 sp lr
  even: {names: r0 r2 r4 r6 r8 r10 r12, codes: 0}
  odd:  {names: r1 r3 r5 r7 r9 r11 sp, codes: 0}
  flags: {names: N Z C V, bits: 1}

abi:
  stack: sp
  stack_align: 8
  link: lr
  frame: r11
  arguments: r0..r3
  results: r0..r3
  preserved: r4..r11
  even_pairs: true

inline_asm:
  constraints:
    l: gpr
    I: rotated
    J: {range: -4095..4095}
    K: {type: rotated, means: ~x}
    L: {type: rotated, means: -x}
    M: {range: 0..32}
    j: imm16
  modifiers:
    B: {constant: "${~x}"}
    L: {constant: "${x & 0xffff}"}
    Q: {register: $low}
    R: {register: $high}
    H: {register: $second}
    m: {memory: $x}

atomics:
  fence: dmb sy
  load:
    64: |
      ldrexd $old, ${old:H}, [$address]
      clrex
  compare_exchange:
    32: |
      1: ldrex $old, [$address]
         cmp $old, $expected
         bne 2f
         strex $scratch, $value, [$address]
         cmp $scratch, #0
         bne 1b
      2:
    64: |
      1: ldrexd $old, ${old:H}, [$address]
         cmp $old, $expected
         cmpeq ${old:H}, ${expected:H}
         bne 2f
         strexd $scratch, $value, ${value:H}, [$address]
         cmp $scratch, #0
         bne 1b
      2:

operators:
  lower16: {asm: ":lower16:$x", value: "x[15:0]",  addend: 16}
  upper16: {asm: ":upper16:$x", value: "x[31:16]", addend: 16}
  target1: {asm: $x(target1), value: x}   # in tables of constructors

operands:
  rotated:  {unsigned: 12, value: "rotr(field & 255, 2 * (field >> 8))", asm: "#$x"}
  imm16:    {unsigned: 16, asm: "#$x"}
  bit:      {unsigned: 5, asm: "#$x"}
  count:    {unsigned: 5, value: field + 1, asm: "#$x"}
  left:     {range: 1..31, asm: "#$x"}
  right:    {range: 1..32, bits: 5, asm: "#$x"}   # 32 is encoded as 0
  offset12: {magnitude: 12, asm: ", #$x", names: {"": 0}}
  offset8:  {magnitude: 8, asm: ", #$x", names: {"": 0}}
  step12:   {magnitude: 12, asm: "#$x"}
  step8:    {magnitude: 8, asm: "#$x"}
  branch26: {signed: 26, align: 4, relative: 8}
  list:     {registers: gpr}

functions:
  clamp(x, low, high): min(max(signed(x), low), high)
  saturate(x, bits):   clamp(x, -(1 << bits - 1), (1 << bits - 1) - 1)
  ones(size, lsb):     (1 << size) - 1 << lsb
  product(a, b):       sext(a, 64) * sext(b, 64)

variants:
  cond:
    eq: {bits: 0000, when: Z}
    ne: {bits: 0001, when: not Z}
    hs: {bits: 0010, when: C}
    lo: {bits: 0011, when: not C}
    mi: {bits: 0100, when: N}
    pl: {bits: 0101, when: not N}
    vs: {bits: 0110, when: V}
    vc: {bits: 0111, when: not V}
    hi: {bits: 1000, when: C and not Z}
    ls: {bits: 1001, when: not C or Z}
    ge: {bits: 1010, when: N == V}
    lt: {bits: 1011, when: N != V}
    gt: {bits: 1100, when: not Z and N == V}
    le: {bits: 1101, when: Z or N != V}
    "": {bits: 1110}

  # The suffix that sets flags. Into the pc, it would return from an exception.
  s:
    "": {bits: 0, does: pass}
    s:  {bits: 1, does: set_flags, operands: {rd: nopc}}

  # The second operand of data processing. `out` is the carry out of the shifter.
  op2:
    imm: {operands: {imm: rotated}, asm: $imm, bits: imm, i: 1, does: imm,
          out: "C if imm < 256 else imm[31]"}
    reg: {operands: {rm: gpr}, asm: $rm, bits: 00000 000 rm, i: 0, does: rm, out: C}
    "":  {variants: shift, only: {shift: lsl lsr asr ror rrx},
          asm: $rm$shift, bits: shift, i: 0, does: shift}
    by:  {variants: by, asm: "$rm, $by $rs", bits: by, i: 0, does: by}

  # A register, shifted by a constant.
  shift:
    reg: {operands: {rm: gpr}, asm: "", bits: 00000 000 rm, does: rm}
    lsl: {operands: {rm: gpr, n: left}, asm: ", lsl $n", bits: n 000 rm,
          does: rm << n, out: "rm[32 - n]"}
    lsr: {operands: {rm: gpr, n: right}, asm: ", lsr $n", bits: n 010 rm,
          does: rm >> n, out: "rm[n - 1]"}
    asr: {operands: {rm: gpr, n: right}, asm: ", asr $n", bits: n 100 rm,
          does: unsigned(signed(rm) >> n), out: "rm[n - 1]"}
    ror: {operands: {rm: gpr, n: left}, asm: ", ror $n", bits: n 110 rm,
          does: "rotr(rm, n)", out: "rm[n - 1]"}
    rrx: {operands: {rm: gpr}, asm: ", rrx", bits: 00000 110 rm,
          does: "concat(C, rm[31:1])", out: "rm[0]"}

  # A register, shifted by the low byte of another.
  by:
    lsl: {form: By, type: 00, does: "rm << rs[7:0]", last: "rm[32 - (rs & 255)]"}
    lsr: {form: By, type: 01, does: "rm >> rs[7:0]", last: "rm[(rs & 255) - 1]"}
    asr: {form: By, type: 10, does: "unsigned(signed(rm) >> rs[7:0])",
          last: "rm[min((rs & 255) - 1, 31)]"}
    ror: {form: By, type: 11, does: "rotr(rm, rs)", last: "rm[(rs - 1) & 31]"}

  # What `lsl` and its kin shift by. They are `mov` with a shifted operand.
  amount:
    imm: {variants: shift, asm: $n, bits: shift, does: shift}
    reg: {variants: by, asm: $rs, bits: by, does: by, operands: {rd: nopc}}

  sign:
    "":    {bits: 1, does: rn + index}
    minus: {bits: 0, does: rn - index, asm: "-"}

  # The addressing modes of words and unsigned bytes ...
  mode12:
    imm:      {form: Offset Imm12, operands: {imm: offset12}, asm: "[$rn$imm]"}
    pre.imm:  {form: Pre Imm12,    asm: "[$rn, $imm]!"}
    post.imm: {form: Post Imm12,   asm: "[$rn], $imm"}
    "":       {form: Offset Reg12, asm: "[$rn, $sign$rm$shift]"}
    pre:      {form: Pre Reg12,    asm: "[$rn, $sign$rm$shift]!"}
    post:     {form: Post Reg12,   asm: "[$rn], $sign$rm$shift"}

  # ... and of halfwords, signed bytes and doublewords.
  mode8:
    imm:      {form: Offset Imm8, operands: {imm: offset8}, asm: "[$rn$imm]"}
    pre.imm:  {form: Pre Imm8,    asm: "[$rn, $imm]!"}
    post.imm: {form: Post Imm8,   asm: "[$rn], $imm"}
    reg:      {form: Offset Reg8, asm: "[$rn, $sign$rm]"}
    pre.reg:  {form: Pre Reg8,    asm: "[$rn, $sign$rm]!"}
    post.reg: {form: Post Reg8,   asm: "[$rn], $sign$rm"}

  # Increment or decrement, after or before.
  order:
    ia: {bits: 01, lowest: rn,            moved: rn + size, asm: ""}
    ib: {bits: 11, lowest: rn + 4,        moved: rn + size}
    da: {bits: 00, lowest: rn - size + 4, moved: rn - size}
    db: {bits: 10, lowest: rn - size,     moved: rn - size}

  update:
    "":   {bits: 0, does: pass}
    back: {bits: 1, does: rn = moved, asm: "!", requires: "not regs[rn]"}

  # The bottom or top half of a factor.
  x: {b: {bits: 0, does: "rn[15:0]"}, t: {bits: 1, does: "rn[31:16]"}}
  y: {b: {bits: 0, does: "rm[15:0]"}, t: {bits: 1, does: "rm[31:16]"}}

  rotation:
    "":  {bits: 00, does: rm}
    ror: {operands: {n: {values: {8: 1, 16: 2, 24: 3}}}, asm: ", ror #$n", bits: n,
          does: "rotr(rm, n)"}

  # What is saturated or packed.
  scale:
    reg: {asm: "", bits: 00000 0, does: rm}
    lsl: {operands: {n: left},  asm: ", lsl $n", bits: n 0, does: rm << n}
    asr: {operands: {n: right}, asm: ", asr $n", bits: n 1, does: signed(rm) >> n}

forms:
  Data:
    variants: s op2 cond
    operands: {rd: gpr, rn: gpr}
    asm: $name$s$cond $rd, $rn, $op2
    bits: cond 00 i op s rn rd op2
    does: rd = result; s
    no_pc: rd is not pc and rn is not pc
  Move:
    variants: s op2 cond
    operands: {rd: gpr}
    asm: $name$s$cond $rd, $op2
    bits: cond 00 i op s 0000 rd op2
    does: rd = result; s
    no_pc: rd is not pc
  Shift:
    variants: s amount cond
    operands: {rd: gpr}
    asm: $name$s$cond $rd, $rm, $amount
    bits: cond 000 1101 s 0000 rd amount
    does: rd = result; s
    result: amount
    no_pc: rd is not pc
  Test:
    variants: op2 cond
    operands: {rn: gpr}
    asm: $name$cond $rn, $op2
    bits: cond 00 i op 1 rn 0000 op2
    does: set_flags
    no_pc: rn is not pc
  By:
    operands: {rm: nopc, rs: nopc}
    bits: rs 0 type 1 rm
    out: C if rs[7:0] == 0 else last
    requires: no_pc

  # How the flags follow from a result. An arithmetic one is the sum a + b + c.
  Logical:
    set_flags: N = result[31]; Z = result == 0; C = out
  Arithmetic:
    set_flags: N = result[31]; Z = result == 0; C = carry(a, b, c); V = overflow(a, b, c)

  Multiply:
    variants: cond
    operands: {rd: nopc, rn: nopc, rm: nopc}
    asm: $name$cond $rd, $rn, $rm
    bits: cond op rd fill rm op3 rn
    latency: 3
  Accumulate:
    form: Multiply
    operands: {ra: nopc}
    asm: $name$cond $rd, $rn, $rm, $ra
    fill: ra
  Long:
    variants: cond
    operands: {rd: nopc, hi: nopc, rn: nopc, rm: nopc}
    asm: $name$cond $rd, $hi, $rn, $rm
    bits: cond op hi rd rm op3 rn
    does: rd = result[31:0]; hi = result[63:32]
    requires: rd is not hi
    latency: 4
  FlaggedLong:
    form: Long
    variants: s
    asm: $name$s$cond $rd, $hi, $rn, $rm
    bits: cond 00001 op s hi rd rm 1001 rn
    does: rd = result[31:0]; hi = result[63:32]; s
    set_flags: N = result[63]; Z = result == 0
  Unary:
    variants: cond
    operands: {rd: nopc, rm: nopc}
    asm: $name$cond $rd, $rm
    bits: cond op 1111 rd 1111 op3 rm
  Extend:
    variants: rotation cond
    operands: {rd: nopc, rm: nopc}
    asm: $name$cond $rd, $rm$rotation
    bits: cond 01101 op 1111 rd rotation 00 0111 rm
  ExtendAdd:
    form: Extend
    operands: {rn: nopc}
    asm: $name$cond $rd, $rn, $rm$rotation
    bits: cond 01101 op rn rd rotation 00 0111 rm
  Field:
    variants: cond
    operands: {rd: nopc, rn: nopc, lsb: bit, size: count}
    asm: $name$cond $rd, $rn, $lsb, $size
    bits: cond 01111 op 1 size rd lsb 101 rn
    requires: lsb + size <= 32
  Saturate:
    variants: scale cond
    operands: {rd: nopc, rm: nopc}
    asm: $name$cond $rd, $size, $rm$scale
    bits: cond 01101 op 1 size rd scale 01 rm
  Pack:
    variants: scale cond
    operands: {rd: nopc, rn: nopc, rm: nopc}
    asm: $name$cond $rd, $rn, $rm$scale
    bits: cond 01101000 rn rd scale 01 rm
  Lanes:
    variants: cond
    operands: {rd: nopc, rn: nopc, rm: nopc}
    asm: $name$cond $rd, $rn, $rm
    bits: cond 01100 op rn rd 1111 op3 rm
    does: |
      for k in range(0, 32, size):
        a = rn[k + size - 1:k]
        b = rm[k + size - 1:k]
        rd[k + size - 1:k] = lane
  Wide:
    variants: cond
    operands: {rd: nopc, imm: imm16}
    asm: $name$cond $rd, $imm
    bits: cond 00110 op 00 imm[15:12] rd imm[11:0]

  # An addressing mode is one of these three ...
  Offset: {p: 1, w: 0, address: moved, write_back: pass}
  Pre:    {p: 1, w: 1, address: moved, write_back: rn = moved, operands: {rn: nopc},
           requires: apart}
  Post:   {form: Pre, p: 0, w: 0, address: rn}
  # ... with one of these four.
  Imm12: {operands: {imm: step12}, i: 0, u: "~imm[12]", low: "imm[11:0]", moved: rn + imm}
  Imm8:  {operands: {imm: step8},  i: 1, u: "~imm[8]",  low: "imm[7:0]",  moved: rn + imm}
  Reg12: {variants: sign shift, i: 1, u: sign, low: shift, moved: sign, index: shift,
          requires: rm is not pc}
  Reg8:  {variants: sign, operands: {rm: nopc}, i: 0, u: sign, low: 0000 rm, moved: sign, index: rm,
          requires: spared}

  Access12:
    variants: mode12 cond
    operands: {rt: nopc, rn: gpr}
    asm: $name$cond $rt, $mode12
    bits: cond 01 i p u byte w load rn rt low
    does: access; write_back
    apart: rt is not rn
  Access8:
    variants: mode8 cond
    operands: {rt: nopc, rn: gpr}
    asm: $name$cond $rt, $mode8
    bits: cond 000 p u i w load rn rt low[7:4] 1 op 1 low[3:0]
    does: access; write_back
    apart: rt is not rn
    spared: True
  Double:
    form: Access8
    operands: {rt: even, rt2: odd}
    asm: $name$cond $rt, $rt2, $mode8
    bits: cond 000 p u i w 0 rn rt&rt2 0 low[7:4] 1 op 1 low[3:0]
    requires: rt2 == rt + 1
    apart: rt is not rn and rt2 is not rn
    selectable: false
  LoadDouble:
    form: Double
    spared: rm is not rt and rm is not rt2
    latency: 3

  LoadExclusive:
    variants: cond
    operands: {rt: nopc, rn: nopc}
    asm: $name$cond $rt, [$rn]
    bits: cond 00011 size 1 rn rt 1111 1001 1111
    selectable: false
  StoreExclusive:
    variants: cond
    operands: {rd: nopc, rt: nopc, rn: nopc}
    asm: $name$cond $rd, $rt, [$rn]
    bits: cond 00011 size 0 rn rd 1111 1001 rt
    requires: [rd is not rt, rd is not rn]
    selectable: false
  TwoExclusive:
    operands: {rt: even, rt2: odd}
    requires: rt2 == rt + 1

  # A list of registers lies in order of number, from `lowest` upwards. The lists that ARMv7
  # deprecates are refused.
  List:
    operands: {regs: list}
    size: 4 * popcount(regs)
    address: lowest + 4 * popcount(regs & (1 << k) - 1)
    does: |
      for k in range(16):
        if regs[k]: access
      update
    requires: allowed
  LoadList:
    access: gpr[k] = mem32[address]
    allowed: not regs[sp] and not (regs[lr] and regs[pc])
    load: 1
    latency: 3
  StoreList:
    access: mem32[address] = gpr[k]
    allowed: not regs[sp] and not regs[pc]
    load: 0
  Multiple:
    form: List
    variants: order update cond
    operands: {rn: nopc}
    asm: $name$order$cond $rn$update, {$regs}
    bits: cond 100 order 0 update load rn regs
  Stack:
    form: List
    variants: cond
    asm: $name$cond {$regs}
    bits: cond 100 op load 1101 regs
    requires: popcount(regs) > 1   # one register takes an ldr or str

instructions:
  # Data processing
  and: {form: Data Logical, op: 0000, result: rn & op2}
  eor: {form: Data Logical, op: 0001, result: rn ^ op2}
  orr: {form: Data Logical, op: 1100, result: rn | op2}
  bic: {form: Data Logical, op: 1110, result: rn & ~op2}
  add: {form: Data Arithmetic, op: 0100, result: rn + op2,      a: rn,  b: op2,  c: 0}
  adc: {form: Data Arithmetic, op: 0101, result: rn + op2 + C,  a: rn,  b: op2,  c: C}
  sub: {form: Data Arithmetic, op: 0010, result: rn - op2,      a: rn,  b: ~op2, c: 1}
  sbc: {form: Data Arithmetic, op: 0110, result: rn + ~op2 + C, a: rn,  b: ~op2, c: C}
  rsb: {form: Data Arithmetic, op: 0011, result: op2 - rn,      a: op2, b: ~rn,  c: 1}
  rsc: {form: Data Arithmetic, op: 0111, result: op2 + ~rn + C, a: op2, b: ~rn,  c: C}
  cmp: {form: Test Arithmetic, op: 1010, result: rn - op2,      a: rn,  b: ~op2, c: 1}
  cmn: {form: Test Arithmetic, op: 1011, result: rn + op2,      a: rn,  b: op2,  c: 0}
  tst: {form: Test Logical, op: 1000, result: rn & op2}
  teq: {form: Test Logical, op: 1001, result: rn ^ op2}
  mvn: {form: Move Logical, op: 1111, result: ~op2}
  mov: {form: Move Logical, op: 1101, result: op2, only: {op2: imm reg}}
  lsl: {form: Shift Logical, only: {shift: lsl, by: lsl}}
  lsr: {form: Shift Logical, only: {shift: lsr, by: lsr}}
  asr: {form: Shift Logical, only: {shift: asr, by: asr}}
  ror: {form: Shift Logical, only: {shift: ror, by: ror}}
  rrx: {form: Shift Logical, only: {shift: rrx, amount: imm}, asm: "rrx$s$cond $rd, $rm"}
  movw: {form: Wide, op: 0, does: rd = imm}
  movt: {form: Wide, op: 1, does: rd = rd & 0xffff | imm << 16}

  # Multiplication and division
  mul:
    {form: Multiply, variants: s, asm: "mul$s$cond $rd, $rn, $rm", op: 0000000 s, fill: 0000,
     op3: 1001, result: rn * rm, does: rd = result; s, set_flags: "N = result[31]; Z = result == 0"}
  mla:
    {form: Accumulate, variants: s, asm: "mla$s$cond $rd, $rn, $rm, $ra", op: 0000001 s,
     op3: 1001, result: rn * rm + ra, does: rd = result; s,
     set_flags: "N = result[31]; Z = result == 0"}
  mls:   {form: Accumulate, op: 00000110, op3: 1001, does: rd = ra - rn * rm}
  umull: {form: FlaggedLong, op: 00, result: "zext(rn, 64) * rm"}
  umlal: {form: FlaggedLong, op: 01, result: "zext(rn, 64) * rm + concat(hi, rd)"}
  smull: {form: FlaggedLong, op: 10, result: "product(rn, rm)"}
  smlal: {form: FlaggedLong, op: 11, result: "product(rn, rm) + concat(hi, rd)"}
  umaal: {form: Long, op: 00000100, op3: 1001, result: "zext(rn, 64) * rm + hi + rd"}
  smmul: {form: Multiply, op: 01110101, op3: 0001, fill: 1111, does: "rd = mulh(signed(rn), rm)"}
  smmla: {form: Accumulate, op: 01110101, op3: 0001, does: "rd = mulh(signed(rn), rm) + ra"}
  smmls: {form: Accumulate, op: 01110101, op3: 1101,
          does: "rd = ((zext(ra, 64) << 32) - product(rn, rm)) >> 32"}
  sdiv:  {form: Multiply, op: 01110001, op3: 0001, fill: 1111, latency: 12,
          does: rd = 0 if rm == 0 else signed(rn) // signed(rm)}
  udiv:  {form: Multiply, op: 01110011, op3: 0001, fill: 1111, latency: 12,
          does: rd = 0 if rm == 0 else rn // rm}

  # Multiplication of signed halfwords
  smul:    {form: Multiply, variants: x y, asm: "smul$x$y$cond $rd, $rn, $rm",
            op: 00010110, op3: 1 y x 0, fill: 0000, does: rd = sext(x) * sext(y)}
  smla:    {form: Accumulate, variants: x y, asm: "smla$x$y$cond $rd, $rn, $rm, $ra",
            op: 00010000, op3: 1 y x 0, does: rd = sext(x) * sext(y) + ra}
  smulw:   {form: Multiply, variants: y, asm: "smulw$y$cond $rd, $rn, $rm",
            op: 00010010, op3: 1 y 10, fill: 0000, does: "rd = product(rn, y) >> 16"}
  smlaw:   {form: Accumulate, variants: y, asm: "smlaw$y$cond $rd, $rn, $rm, $ra",
            op: 00010010, op3: 1 y 00, does: "rd = product(rn, y)[47:16] + ra"}
  smlalxy: {form: Long, variants: x y, asm: "smlal$x$y$cond $rd, $hi, $rn, $rm",
            op: 00010100, op3: 1 y x 0, result: "product(x, y) + concat(hi, rd)"}

  # Bits, bytes and fields
  clz:    {form: Unary, op: 00010110, op3: 0001, does: rd = clz(rm)}
  rbit:   {form: Unary, op: 01101111, op3: 0011, does: rd = bitrev(rm)}
  rev:    {form: Unary, op: 01101011, op3: 0011, does: rd = bswap(rm)}
  rev16:  {form: Unary, op: 01101011, op3: 1011, does: "rd = rotr(bswap(rm), 16)"}
  revsh:  {form: Unary, op: 01101111, op3: 1011, does: rd = signed(bswap(rm)) >> 16}
  sxtb:   {form: Extend,    op: 010, does: "rd = sext(rotation[7:0])"}
  sxth:   {form: Extend,    op: 011, does: "rd = sext(rotation[15:0])"}
  uxtb:   {form: Extend,    op: 110, does: rd = rotation & 0xff}
  uxth:   {form: Extend,    op: 111, does: rd = rotation & 0xffff}
  uxtb16: {form: Extend,    op: 100, does: rd = rotation & 0x00ff00ff}
  sxtab:  {form: ExtendAdd, op: 010, does: "rd = rn + sext(rotation[7:0])"}
  sxtah:  {form: ExtendAdd, op: 011, does: "rd = rn + sext(rotation[15:0])"}
  uxtab:  {form: ExtendAdd, op: 110, does: rd = rn + (rotation & 0xff)}
  uxtah:  {form: ExtendAdd, op: 111, does: rd = rn + (rotation & 0xffff)}
  sbfx:   {form: Field, op: 0, does: rd = signed(rn << 32 - lsb - size) >> 32 - size}
  ubfx:   {form: Field, op: 1, does: rd = rn >> lsb & (1 << size) - 1}
  bfi:    {form: Field, bits: cond 0111110 size+lsb rd lsb 001 rn,
           does: "rd = rd & ~ones(size, lsb) | rn << lsb & ones(size, lsb)"}
  bfc:    {variants: cond, operands: {rd: nopc, lsb: bit, size: count},
           asm: "bfc$cond $rd, $lsb, $size", bits: cond 0111110 size+lsb rd lsb 001 1111,
           requires: lsb + size <= 32, does: "rd = rd & ~ones(size, lsb)"}
  pkhbt:  {form: Pack, only: {scale: reg lsl}, does: rd = rn & 0xffff | scale & 0xffff0000}
  pkhtb:  {form: Pack, only: {scale: asr},     does: rd = rn & 0xffff0000 | scale & 0xffff}

  # Saturation
  ssat:    {form: Saturate, op: 0, operands: {size: count}, does: "rd = saturate(scale, size)"}
  usat:    {form: Saturate, op: 1, operands: {size: bit},
            does: "rd = clamp(scale, 0, (1 << size) - 1)"}
  qadd:    {form: Lanes, bits: cond 00010000 rm rd 0000 0101 rn,
            does: "rd = clamp(sext(rn, 64) + sext(rm, 64), -0x80000000, 0x7fffffff)"}
  qsub:    {form: Lanes, bits: cond 00010010 rm rd 0000 0101 rn,
            does: "rd = clamp(sext(rn, 64) - sext(rm, 64), -0x80000000, 0x7fffffff)"}
  qadd16:  {form: Lanes, op: 010, op3: 0001, size: 16, lane: "saturate(sext(a) + sext(b), 16)"}
  qsub16:  {form: Lanes, op: 010, op3: 0111, size: 16, lane: "saturate(sext(a) - sext(b), 16)"}
  qadd8:   {form: Lanes, op: 010, op3: 1001, size: 8,  lane: "saturate(sext(a) + sext(b), 8)"}
  qsub8:   {form: Lanes, op: 010, op3: 1111, size: 8,  lane: "saturate(sext(a) - sext(b), 8)"}
  uqadd16: {form: Lanes, op: 110, op3: 0001, size: 16, lane: "a + min(b, ~a)"}
  uqsub16: {form: Lanes, op: 110, op3: 0111, size: 16, lane: "a - min(a, b)"}
  uqadd8:  {form: Lanes, op: 110, op3: 1001, size: 8,  lane: "a + min(b, ~a)"}
  uqsub8:  {form: Lanes, op: 110, op3: 1111, size: 8,  lane: "a - min(a, b)"}

  # Loads and stores
  ldr:   {form: Access12, load: 1, byte: 0, latency: 3, access: "rt = mem32[address]",
          operands: {rt: gpr}}
  ldrb:  {form: Access12, load: 1, byte: 1, latency: 3, access: "rt = zext(mem8[address])"}
  ldrh:  {form: Access8,  load: 1, op: 01,  latency: 3, access: "rt = zext(mem16[address])"}
  ldrsb: {form: Access8,  load: 1, op: 10,  latency: 3, access: "rt = sext(mem8[address])"}
  ldrsh: {form: Access8,  load: 1, op: 11,  latency: 3, access: "rt = sext(mem16[address])"}
  str:   {form: Access12, load: 0, byte: 0, access: "mem32[address] = rt", operands: {rt: gpr}}
  strb:  {form: Access12, load: 0, byte: 1, access: "mem8[address] = rt"}
  strh:  {form: Access8,  load: 0, op: 01,  access: "mem16[address] = rt"}
  ldrd:  {form: LoadDouble, op: 10, access: "rt, rt2 = mem32[address], mem32[address + 4]"}
  strd:  {form: Double, op: 11, access: "mem32[address], mem32[address + 4] = rt, rt2"}
  ldm:   {form: Multiple LoadList}
  stm:   {form: Multiple StoreList}
  pop:   {form: Stack LoadList,  op: 0101, lowest: sp,        update: sp = sp + size}
  push:  {form: Stack StoreList, op: 1001, lowest: sp - size, update: sp = sp - size}

  # Exclusive accesses. Nothing else runs here, so a store always succeeds.
  ldrex:  {form: LoadExclusive,  size: 00, does: "rt = mem32[rn]; barrier()"}
  ldrexb: {form: LoadExclusive,  size: 10, does: "rt = zext(mem8[rn]); barrier()"}
  ldrexh: {form: LoadExclusive,  size: 11, does: "rt = zext(mem16[rn]); barrier()"}
  ldrexd: {form: LoadExclusive TwoExclusive, asm: "ldrexd$cond $rt, $rt2, [$rn]",
           bits: cond 0001101 1 rn rt&rt2 0 1111 1001 1111,
           does: "rt, rt2 = mem32[rn], mem32[rn + 4]; barrier()"}
  strex:  {form: StoreExclusive, size: 00, does: "mem32[rn] = rt; rd = 0; barrier()"}
  strexb: {form: StoreExclusive, size: 10, does: "mem8[rn] = rt; rd = 0; barrier()"}
  strexh: {form: StoreExclusive, size: 11, does: "mem16[rn] = rt; rd = 0; barrier()"}
  strexd: {form: StoreExclusive TwoExclusive, asm: "strexd$cond $rd, $rt, $rt2, [$rn]",
           bits: cond 0001101 0 rn rd 1111 1001 rt&rt2 0,
           requires: rd is not rt2,
           does: "mem32[rn], mem32[rn + 4] = rt, rt2; rd = 0; barrier()"}
  clrex:  {bits: 11110101 0111 1111 1111 0000 0001 1111, does: barrier()}

  # Branches
  b:   {variants: cond, operands: {to: branch26}, asm: b$cond $to, bits: cond 1010 to,
        does: pc = to}
  bl:  {variants: cond, operands: {to: branch26}, asm: bl$cond $to, bits: cond 1011 to,
        does: lr = next; pc = to}
  bx:  {variants: cond, operands: {rm: gpr}, asm: bx$cond $rm,
        bits: cond 00010010 111111111111 0001 rm, does: pc = rm}
  blx: {variants: cond, operands: {rm: nopc}, asm: blx$cond $rm,
        bits: cond 00010010 111111111111 0011 rm, does: lr = next; pc = rm}

  # The flags as a word, hints and exceptions
  mrs: {variants: cond, operands: {rd: nopc}, asm: "mrs$cond $rd, apsr", selectable: false,
        bits: cond 00010000 1111 rd 000000000000, does: "rd = zext(concat(N, Z, C, V), 32) << 28"}
  msr: {variants: cond, operands: {rn: nopc}, asm: "msr$cond APSR_nzcvq, $rn", selectable: false,
        bits: cond 00010010 1000 111100000000 rn,
        does: "N, Z, C, V = rn[31], rn[30], rn[29], rn[28]"}
  nop: {variants: cond, asm: nop$cond, bits: cond 00110010 0000 1111 000000000000, does: pass}
  dmb: {operands: {domain: {names: {oshst: 2, osh: 3, nshst: 6, nsh: 7, ishst: 10, ish: 11,
                                    st: 14, sy: 15}}},
        bits: 11110101 0111 1111 1111 0000 0101 domain, does: barrier()}
  pld: {operands: {rn: gpr, imm: offset12}, asm: "pld [$rn$imm]", does: pass,
        bits: "11110101 ~imm[12] 101 rn 1111 imm[11:0]"}
  udf: {operands: {imm: imm16}, bits: "11100111 1111 imm[15:4] 1111 imm[3:0]", does: fault()}
  svc:
    variants: cond
    operands: {imm: {unsigned: 24, asm: "#$x"}}
    asm: svc$cond $imm
    bits: cond 1111 imm
    does: |
      if r7 == 1: exit(r0)
      elif r7 == 4: r0 = write(r0, r1, r2)
      elif r7 == 3: r0 = read(r0, r1, r2)
      elif r7 == 248: exit(r0)
      else: fault()

# `$c` is a condition, with any suffix before it. None of these is printed.
aliases:
  # An immediate that only the opposite instruction can hold
  "mov$c $rd, #$x":      {printed: false, means: ["mvn$c $rd, #${~x}", "movw$c $rd, #$x"]}
  "mvn$c $rd, #$x":      {printed: false, means: "mov$c $rd, #${~x}"}
  "cmp$c $rn, #$x":      {printed: false, means: "cmn$c $rn, #${-x}"}
  "cmn$c $rn, #$x":      {printed: false, means: "cmp$c $rn, #${-x}"}
  "add$c $rd, $rn, #$x": {printed: false, means: "sub$c $rd, $rn, #${-x}"}
  "sub$c $rd, $rn, #$x": {printed: false, means: "add$c $rd, $rn, #${-x}"}
  "and$c $rd, $rn, #$x": {printed: false, means: "bic$c $rd, $rn, #${~x}"}
  "bic$c $rd, $rn, #$x": {printed: false, means: "and$c $rd, $rn, #${~x}"}
  "adc$c $rd, $rn, #$x": {printed: false, means: "sbc$c $rd, $rn, #${~x}"}
  "sbc$c $rd, $rn, #$x": {printed: false, means: "adc$c $rd, $rn, #${~x}"}

  # The destination as the first operand too
  add$c $rd, $x: {printed: false, means: "add$c $rd, $rd, $x"}
  adc$c $rd, $x: {printed: false, means: "adc$c $rd, $rd, $x"}
  sub$c $rd, $x: {printed: false, means: "sub$c $rd, $rd, $x"}
  sbc$c $rd, $x: {printed: false, means: "sbc$c $rd, $rd, $x"}
  rsb$c $rd, $x: {printed: false, means: "rsb$c $rd, $rd, $x"}
  and$c $rd, $x: {printed: false, means: "and$c $rd, $rd, $x"}
  orr$c $rd, $x: {printed: false, means: "orr$c $rd, $rd, $x"}
  eor$c $rd, $x: {printed: false, means: "eor$c $rd, $rd, $x"}
  bic$c $rd, $x: {printed: false, means: "bic$c $rd, $rd, $x"}
  lsl$c $rd, $x: {printed: false, means: "lsl$c $rd, $rd, $x"}
  lsr$c $rd, $x: {printed: false, means: "lsr$c $rd, $rd, $x"}
  asr$c $rd, $x: {printed: false, means: "asr$c $rd, $rd, $x"}
  ror$c $rd, $x: {printed: false, means: "ror$c $rd, $rd, $x"}

  # Shifts and negation
  mov$c $rd, $rm, lsl $n: {printed: false, means: "lsl$c $rd, $rm, $n"}
  mov$c $rd, $rm, lsr $n: {printed: false, means: "lsr$c $rd, $rm, $n"}
  mov$c $rd, $rm, asr $n: {printed: false, means: "asr$c $rd, $rm, $n"}
  mov$c $rd, $rm, ror $n: {printed: false, means: "ror$c $rd, $rm, $n"}
  mov$c $rd, $rm, rrx:    {printed: false, means: "rrx$c $rd, $rm"}
  "lsl$c $rd, $rm, #0":   {printed: false, means: "mov$c $rd, $rm"}
  neg$c $rd, $rm:         {printed: false, means: "rsb$c $rd, $rm, #0"}

  # Labels and constants
  adr$c $rd, $x:  {printed: false, means: "add$c $rd, pc, #${x - 8} - ."}
  ldr$c $rt, =$x: {printed: false, means: "movw$c $rt, #:lower16:$x\nmovt$c $rt, #:upper16:$x"}
  ldr$c $rt, $x:  {printed: false, means: "ldr$c $rt, [pc, #${x - 8} - .]"}

  # Stacks
  push$c {$r}:          {printed: false, means: "str$c $r, [sp, #-4]!"}
  pop$c {$r}:           {printed: false, means: "ldr$c $r, [sp], #4"}
  ldmia$c $rn, {$regs}: {printed: false, means: "ldm$c $rn, {$regs}"}
  ldmfd$c $rn, {$regs}: {printed: false, means: "ldm$c $rn, {$regs}"}
  stmia$c $rn, {$regs}: {printed: false, means: "stm$c $rn, {$regs}"}
  stmfd$c $rn, {$regs}: {printed: false, means: "stmdb$c $rn, {$regs}"}

  # Other names for conditions
  ${op}cs $a:             {printed: false, means: "${op}hs $a"}
  ${op}cs $a, $b:         {printed: false, means: "${op}hs $a, $b"}
  ${op}cs $a, $b, $c:     {printed: false, means: "${op}hs $a, $b, $c"}
  ${op}cs $a, $b, $c, $d: {printed: false, means: "${op}hs $a, $b, $c, $d"}
  ${op}cc $a:             {printed: false, means: "${op}lo $a"}
  ${op}cc $a, $b:         {printed: false, means: "${op}lo $a, $b"}
  ${op}cc $a, $b, $c:     {printed: false, means: "${op}lo $a, $b, $c"}
  ${op}cc $a, $b, $c, $d: {printed: false, means: "${op}lo $a, $b, $c, $d"}

weak: ldrex ldrexb ldrexh ldrexd strex strexb strexh strexd clrex

assembly:
  optional: "#"
  weak_branch: next
  padding_ends: [00, 00 00, 00 00 a0]
  data: {.inst: 4}
  ignored: .vsave .movsp .personalityindex .unwind_raw .object_arch
  modes:
    before-v6k:
      after: {.arch: "armv[2-5]* armv6 armv6j xscale iwmmxt*",
              .cpu: "arm[2-9]* arm10* arm1136* strongarm* xscale iwmmxt* ep9312"}
      avoids: movw movt
      instead: {nop: "mov r0, r0"}
    v6k:
      after: {.arch: armv6k* armv6z*, .cpu: arm1176* mpcore*}
      avoids: movw movt
    thumb:
      after: {.arch: armv*-m armv*-m.* armv6m armv7m armv7em, .cpu: cortex-m* sc000 sc300}
      refused: it has only Thumb's instructions, which are not described
  registers: {a1: r0, a2: r1, a3: r2, a4: r3,
              v1: r4, v2: r5, v3: r6, v4: r7, v5: r8, v6: r9, v7: r10, v8: r11}
  pseudos:
    # Labels and constants. Two moves serve where no pool is in reach.
    ldr$c $rt, =$x:
      - "mov$c $rt, #${x + 0} ${if rt != 13 and rt != 15}"
      - "ldr$c $rt, [pc, #${pool(x)} - (. + 8)]"
      - "movw$c $rt, #:lower16:$x\nmovt$c $rt, #:upper16:$x"
    adr$c $rd, $x: ["add$c $rd, pc, #$x - (. + 8)", "sub$c $rd, pc, #. + 8 - $x"]
    str$c $rt, $x: "str$c $rt, [pc, #${x - 8} - .]"
    pld $x:        "pld [pc, #${x - 8} - .]"
    $op$c ${pair...}, $x: {for: {op: ldrd strd}, means: "$op$c ${pair...}, [pc, #${x - 8} - .]"}
    b$c $to(plt):  b$c $to

    # Operands that may be left out
    $op$c $rt, ${rest...}:
      for: {op: ldrd strd}
      means:
        - $op$c $rt, r1,  ${rest...} ${if rt == 0}
        - $op$c $rt, r3,  ${rest...} ${if rt == 2}
        - $op$c $rt, r5,  ${rest...} ${if rt == 4}
        - $op$c $rt, r7,  ${rest...} ${if rt == 6}
        - $op$c $rt, r9,  ${rest...} ${if rt == 8}
        - $op$c $rt, r11, ${rest...} ${if rt == 10}
        - $op$c $rt, sp,  ${rest...} ${if rt == 12}
    $op$c $rd, $rm: {for: {op: rsc mul sdiv udiv}, means: "$op$c $rd, $rd, $rm"}
    $op$c $rd, $rm, ${shift...}:
      for: {op: add adc sub sbc rsb rsc and orr eor bic}
      means: $op$c $rd, $rd, $rm, ${shift...}
    pkhtb$c $rd, $rn, $rm: pkhbt$c $rd, $rm, $rn
    dmb: dmb sy

    # Shifts by nothing, `asl`, and a plus before an index
    "${front...}, $shift #$n":
      {for: {shift: lsl lsr asr ror}, means: "${front...} ${if n == 0}"}
    "${front...}[$rn, $rm, lsl #$n]${rest...}": ${front...}[$rn, $rm]${rest...} ${if n == 0}
    "$shift$c $rd, $rm, #$n": {for: {shift: lsl lsr asr ror}, means: "mov$c $rd, $rm ${if n == 0}"}
    ${front...}, asl $n: ${front...}, lsl $n
    ${front...}[$rn, $rm, asl $n]${rest...}: ${front...}[$rn, $rm, lsl $n]${rest...}
    ${front...}[$rn, +${index...}]${rest...}: ${front...}[$rn, ${index...}]${rest...}
    ${front...}[$rn], +${index...}: ${front...}[$rn], ${index...}

    # Other names
    ${op}al ${rest...}: $op ${rest...}
    $stack$c ${rest...}:
      for: {stack order: [ldmea ldmdb, ldmed ldmib, ldmfa ldmda,
                          stmea stm, stmed stmda, stmfa stmib]}
      means: $order$c ${rest...}
    swi$c $x:          svc$c $x
    mrs$c $rd, cpsr:   mrs$c $rd, apsr
    msr$c $flags, $rn: {for: {flags: cpsr_f apsr}, means: "msr$c APSR_nzcvq, $rn"}

    # Source that is shared with Thumb says which instructions are conditional. That takes no code.
    $it $cond:
      for: {it: it itt ite ittt itte itet itee itttt ittte ittet ittee itett itete iteet iteee,
            cond: eq ne hs cs lo cc mi pl vs vc hi ls ge lt gt le al}
      means: ""

peepholes:
  # A pointer's step, merged into the access beside it
  post-index:
    for: &stepped
      access: ldr ldrb ldrh ldrsb ldrsh str strb strh
      step by: [add i, sub -i]
    match: ["$access $t, [$p]", "$step $p, $p, #$i"]
    let: {n: by}
    replace: ["$access $t, [$p], #$n"]
  post-index-behind:
    for: *stepped
    match: ["$step $p, $p, #$i", "$access $t, [$p, #${-by}]"]
    let: {n: by}
    replace: ["$access $t, [$p], #$n"]
  pre-index:
    for: *stepped
    match: ["$step $p, $p, #$i", "$access $t, [$p]"]
    let: {n: by}
    replace: ["$access $t, [$p, #$n]!"]
  pre-index-ahead:
    for: *stepped
    match: ["$access $t, [$p, #$n]", "$step $p, $p, #$i"]
    if: n == by
    replace: ["$access $t, [$p, #$n]!"]
  post-index-register:
    for: {access: ldr ldrb ldrh ldrsb ldrsh str strb strh}
    match: ["$access $t, [$p]", "add $p, $p, $m"]
    if: m is not t
    replace: ["$access $t, [$p], $m"]

  # Flags from the instruction that computes the value
  set-flags:
    for:
      op: add sub rsb and orr eor bic
      x: ["#$i", $m, "$m, lsl #$i", "$m, lsr #$i"]
    match: ["$op $d, $n, $x", "cmp $d, #0"]
    if: dead(C, V)
    replace: ["${op}s $d, $n, $x"]
  set-flags-shift:
    for: {op: lsl lsr asr, x: ["#$i", $m]}
    match: ["$op $d, $n, $x", "cmp $d, #0"]
    if: dead(C, V)
    replace: ["${op}s $d, $n, $x"]
  set-flags-move:
    match: ["mov $d, $n", "cmp $x, #0"]
    if: x is d or x is n
    replace: ["subs $d, $n, #0"]
  compare-and-subtract:
    for: {x: ["#$i", $m]}
    match: ["cmp $n, $x", "sub $d, $n, $x"]
    replace: ["subs $d, $n, $x"]
  subtract-and-compare:
    match: ["sub $d, $n, $m", "cmp $n, $m"]
    if: d is not n and d is not m
    replace: ["subs $d, $n, $m"]
  subtract-and-compare-number:
    match: ["sub $d, $n, #$i", "cmp $n, #$i"]
    if: d is not n
    replace: ["subs $d, $n, #$i"]
  test-sign:   # which leaves V dead, for set-flags
    for: {signed plain: [lt mi, ge pl]}
    match: ["cmp $n, #0", "b$signed $to"]
    replace: ["cmp $n, #0", "b$plain $to"]
  mask-and-select:
    match: ["tst $n, #$i", "mov $d, $m", "moveq $d, #0"]
    if: d is not m
    replace: ["ands $d, $n, #$i", "movne $d, $m"]

  # A long product, added to a pair
  accumulate-long:
    for:
      kind: u s
      low: ["$l, $t", "$t, $l"]
      high: ["$h, $u", "$u, $h"]
    match: ["${kind}mull $t, $u, $n, $m", "adds $l, $low", "adc $h, $high"]
    if: >-
      dead(t, u, N, Z, C, V) and l is not h
      and l is not t and l is not u and h is not t and h is not u
    replace: ["${kind}mlal $l, $h, $n, $m"]

  # Spills and moves
  compute-in-place:
    for: {op: add sub and orr eor lsl lsr, x: ["#$i", $m]}
    match: ["$op $t, $n, $x", "mov $d, $t"]
    if: dead(t)
    replace: $op $d, $n, $x
  load-after-store:
    match: ["str $a, [$p, #$i]", "ldr $b, [$p, #$i]"]
    replace: ["str $a, [$p, #$i]", "mov $b, $a"]
  move-to-itself:
    match: mov $a, $a
    replace: ""
  # Doublewords must be aligned, which only the stack is known to be.
  double-up:
    for: {access: ldr str}
    match: ["$access $a, [sp, #$i]", "$access $b, [sp, #${i + 4}]"]
    if: i % 4 == 0 and b is not sp
    replace: ["${access}d $a, $b, [sp, #$i]"]
  double-down:
    for: {access: ldr str}
    match: ["$access $b, [sp, #${i + 4}]", "$access $a, [sp, #$i]"]
    if: i % 4 == 0 and b is not sp
    replace: ["${access}d $a, $b, [sp, #$i]"]
