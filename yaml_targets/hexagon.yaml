# Qualcomm Hexagon V66: the scalar integer instructions, with Linux's ABI and system calls.
# Duplexes, compounds and hardware loops are not described.
format: 1
word: 32
endian: little
comment: //
elf: {machine: 164, flags: 0x66}
c: {triple: hexagon, flags: -mcpu=hexagonv66 -G0}
oracles:
  llvm-mc:  {triple: hexagon, flags: -mcpu=hexagonv66 -mno-compound -mno-pairing}
  keystone: {arch: hexagon, mode: big_endian,
             skip: wide label9 label15 label22 trap0 sub_mpyi brkpt jumpr_if}

registers:
  gpr:  {names: r0..r31, spellings: {sp: r29, fp: r30, lr: r31}}
  pair: {pairs: r0..r31, names: "r$high:$low"}
  pred: {names: p0..p3, bits: 8}

abi:
  stack: r29
  stack_align: 8
  link: r31
  frame: r30
  arguments: r0..r5
  results: r0 r1
  preserved: r16..r27 r30
  even_pairs: true
  split_arguments: false
  variadic_on_stack: true
  structs_on_stack: true

inline_asm:
  modifiers:
    L: {register: $low}
    H: {register: $high}
    I: {register: "", constant: i}

atomics:
  fence: barrier
  compare_exchange:
    32: |
      1: $old = memw_locked($address)
         p0 = cmp.eq($old,$expected)
         if (!p0) jump:nt 2f
         memw_locked($address,p0) = $value
         if (!p0) jump:nt 1b
      2:
    64: |
      1: $old = memd_locked($address)
         p0 = cmp.eq($old,$expected)
         if (!p0) jump:nt 2f
         memd_locked($address,p0) = $value
         if (!p0) jump:nt 1b
      2:

packets:
  slots: 3 2 1 0
  mark: {bits: 15:14, more: 01}
  issue:
    alu:       {slots: 3 2 1 0}
    xtype:     {slots: 3 2}
    control:   {slots: 3}
    load:      {slots: 0 1}
    store:     {slots: 0 1}
    exclusive: {slots: 0, without: store}
    jump:      {slots: 3 2 1 0, most: 2}
    call:      {slots: 3 2, without: jump call}
    indirect:  {slots: 2, without: jump call}
    late_jump: {slots: 0, without: jump call indirect store}
    solo:      {alone: true}
    beside_alu:
      {slots: 0, without: xtype control load store exclusive jump call indirect late_jump}

operands:
  # A constant extender is a word of its own, with the top 26 bits.
  wide:     {prefix: "0000 x[31:20] 01 x[19:6]", asm: "##$x"}
  far:      {prefix: "0000 x[31:20] 01 x[19:6]", asm: "##$x", relative: 0}
  u2:       {unsigned: 2, asm: "#$x"}
  u3:       {unsigned: 3, asm: "#$x"}
  u5:       {unsigned: 5, asm: "#$x"}
  u6:       {unsigned: 6, asm: "#$x"}
  u8:       {unsigned: 8, asm: "#$x"}
  u16:      {unsigned: 16, asm: "#$x"}
  s6:       {signed: 6, asm: "#$x"}
  s8:       {signed: 8, asm: "#$x"}
  u6_1:     {unsigned: 7, align: 2, asm: "#$x"}
  u6_2:     {unsigned: 8, align: 4, asm: "#$x"}
  u6_3:     {unsigned: 9, align: 8, asm: "#$x"}
  s4_0:     {signed: 4, asm: "#$x"}
  s4_1:     {signed: 5, align: 2, asm: "#$x"}
  s4_2:     {signed: 6, align: 4, asm: "#$x"}
  s4_3:     {signed: 7, align: 8, asm: "#$x"}
  # Those that end in x take an extender when they need one.
  u6x:      {any: [u6, wide]}
  u7x:      {any: [{unsigned: 7, asm: "#$x"}, wide]}
  u8x:      {any: [u8, wide]}
  u9x:      {any: [{unsigned: 9, asm: "#$x"}, wide]}
  s6x:      {any: [s6, wide]}
  s8x:      {any: [s8, wide]}
  s10x:     {any: [{signed: 10, asm: "#$x"}, wide]}
  s12x:     {any: [{signed: 12, asm: "#$x"}, wide]}
  s16x:     {any: [{signed: 16, asm: "#$x"}, wide]}
  u6_1x:    {any: [u6_1, wide]}
  u6_2x:    {any: [u6_2, wide]}
  u6_3x:    {any: [u6_3, wide]}
  s11_0x:   {any: [{signed: 11, asm: "#$x"}, wide]}
  s11_1x:   {any: [{signed: 12, align: 2, asm: "#$x"}, wide]}
  s11_2x:   {any: [{signed: 13, align: 4, asm: "#$x"}, wide]}
  s11_3x:   {any: [{signed: 14, align: 8, asm: "#$x"}, wide]}
  label9:   {any: [{signed: 11, align: 4, relative: 0}, far]}
  label15:  {any: [{signed: 17, align: 4, relative: 0}, far]}
  label22:  {any: [{signed: 24, align: 4, relative: 0}, far]}
  new_pred: {type: pred, new: register}
  new_gpr:  {type: gpr, new: distance}

functions:
  truth(c): 0xff if c else 0
  clamp(x, low, high): max(signed(min(signed(x), high)), low)
  ones(n): (1 << n) - 1
  # A count in a register has seven bits and a sign; a negative one shifts the other way.
  count(n): zext(n[6:0], 32)
  back(n): 128 - count(n)
  asr(x, n): x << back(n) if n[6] else signed(x) >> count(n)
  lsr(x, n): x << back(n) if n[6] else x >> count(n)
  asl(x, n): signed(x) >> back(n) if n[6] else x << count(n)
  lsl(x, n): x >> back(n) if n[6] else x << count(n)

variants:
  cond:
    "":   {asm: "", c: 0, neg: 0, dot: 0, pu: 00}
    t:    {asm: "if ($pu) ",      c: 1, neg: 0, dot: 0, operands: {pu: pred},     when: "pu[0]"}
    f:    {asm: "if (!$pu) ",     c: 1, neg: 1, dot: 0, operands: {pu: pred},     when: "not pu[0]"}
    tnew: {asm: "if ($pu.new) ",  c: 1, neg: 0, dot: 1, operands: {pu: new_pred}, when: "pu[0]"}
    fnew: {asm: "if (!$pu.new) ", c: 1, neg: 1, dot: 1, operands: {pu: new_pred}, when: "not pu[0]"}
  sense:
    "":  {asm: "",  bits: 0, does: test}
    not: {asm: "!", bits: 1, does: not test}
  hint:
    nt: {bits: 0}
    t:  {bits: 1, selectable: false}
  # What becomes of a result. `by` is the code for a count in a register.
  into:
    sub: {asm: -=,   bits: 000, by: 100, does: rx - value}
    add: {asm: +=,   bits: 001, by: 110, does: rx + value}
    and: {asm: "&=", bits: 010, by: 010, does: rx & value}
    or:  {asm: "|=", bits: 011, by: 000, does: rx | value}
    xor: {asm: ^=,   bits: 100, by: 011, does: rx ^ value}
  size:
    "":   {reg: gpr,  amount: u5, long: 0, shift: 1100 000 rs 11 0 n, shift_into: 1110,
           by_register: 0110 010, by_into: 1100}
    pair: {reg: pair, amount: u6, long: 1, shift: 0000 000 rs 11 n,   shift_into: 0010,
           by_register: 0011 100, by_into: 1011}
  half:
    l: {bits: 1, does: "x[15:0]"}
    h: {bits: 0, does: "x[31:16]"}

  # Addressing modes. `i` is the offset's field, whose bits count from 0 at any scale.
  mode:
    offset:
      {operands: {rs: gpr, off: offset}, asm: $rs+$off, does: rs + off,
       load:  "1001 0 i[10:9] 1 type rs 11 i[8:0] rd",
       store: "1010 0 i[10:9] 1 type rs 11 i[8] data i[7:0]"}
    step:
      {operands: {rx: gpr, off: step}, asm: $rx++$off, does: rx, then: rx += off, variants: cond,
       load:  "1001 1011 type rx 11 c dot neg pu i rd",
       store: "1010 1011 type rx 11 c data dot i neg pu"}
    index:
      {operands: {rs: gpr, ru: gpr, n: u2}, asm: $rs+$ru<<$n, does: rs + (ru << n),
       load:  "0011 1010 type rs 11 n[1] ru n[0] 00 rd",
       store: "0011 1011 type rs 11 n[1] ru n[0] 00 data"}
    absolute:
      {operands: {off: wide}, asm: $off, does: off,
       load:  "0100 1001 type 00000 11 000 i rd",
       store: "0100 1000 type 00000 11 0 data 00 i"}
    table:
      {operands: {ru: gpr, n: u2, off: wide}, asm: $ru<<$n+$off, does: (ru << n) + off,
       load:  "1001 1101 type ru 11 n[1] 1 i[5:2] n[0] i[1:0] rd",
       store: "1010 1101 type ru 11 n[1] data 1 n[0] i"}
    offset_if:
      {form: If, operands: {rs: gpr, off: short}, asm: $rs+$off, does: rs + off,
       load:  "0100 0 neg dot 1 type rs 11 0 pu i rd",
       store: "0100 0 neg dot 0 type rs 11 i[5] data i[4:0] 0 pu"}
    index_if:
      {form: If, operands: {rs: gpr, ru: gpr, n: u2}, asm: $rs+$ru<<$n, does: rs + (ru << n),
       load:  "0011 00 dot neg type rs 11 n[1] ru n[0] pu rd",
       store: "0011 01 dot neg type rs 11 n[1] ru n[0] pu data"}
    absolute_if:
      {form: If, operands: {off: wide}, asm: $off, does: off,
       load:  "1001 1111 type i[5:1] 11 1 dot neg pu i[0] 100 rd",
       store: "1010 1111 type 000 i[5:4] 11 dot data 1 i[3:0] neg pu"}
  source:
    reg: {operands: {rt: reg},     asm: $rt,     type: log 0, data: rt}
    new: {operands: {rt: new_gpr}, asm: $rt.new, type: 101, data: "log rt[1:0] 0",
          issue: exclusive}
  change:
    add:    {operands: {x: gpr}, asm: += $x,        bits: 000, does: old + x}
    sub:    {operands: {x: gpr}, asm: -= $x,        bits: 001, does: old - x}
    and:    {operands: {x: gpr}, asm: "&= $x",      bits: 010, does: old & x}
    or:     {operands: {x: gpr}, asm: "|= $x",      bits: 011, does: old | x}
    addi:   {operands: {x: u5},  asm: += $x,        bits: 100, does: old + x}
    subi:   {operands: {x: u5},  asm: -= $x,        bits: 101, does: old - x}
    clrbit: {operands: {x: u5},  asm: = clrbit($x), bits: 110, does: old & ~(1 << x)}
    setbit: {operands: {x: u5},  asm: = setbit($x), bits: 111, does: old | 1 << x}

forms:
  If: {variants: cond, only: {cond: t f tnew fnew}}
  A:  {issue: alu}
  X:  {issue: xtype}

  # By operands: d is written, x is also read, and a doubled letter is a pair.
  Dst:
    {operands: {rd: gpr, rs: gpr, rt: gpr}, asm: "$rd = $name($args)", args: "$rs,$rt",
     bits: op rs 11 0 rt fn rd, fn: 000, does: rd = value}
  DDsstt: {form: X Dst, operands: {rd: pair, rs: pair, rt: pair}}
  DDst:   {form: X Dst, operands: {rd: pair}}
  Ds:
    {form: X, operands: {rd: gpr, rs: gpr}, asm: $rd = $name($rs), bits: op rs 11 000000 fn rd,
     does: rd = value}
  Dss:    {form: Ds, operands: {rs: pair}}
  DDss:   {form: Ds, operands: {rd: pair, rs: pair}}
  Dsi:    {form: A, operands: {rd: gpr, rs: gpr}, asm: "$rd = $name($rs,$i)", does: rd = value}
  Xst:
    {form: X, operands: {rx: gpr, rs: gpr, rt: gpr}, asm: $rx $how $name($args), args: "$rs,$rt",
     bits: op rs 11 0 rt fn rx, fn: 000}
  XXst:   {form: Xst, operands: {rx: pair}}
  Xsi:
    {form: X, operands: {rx: gpr, rs: gpr}, asm: "$rx $how $name($rs,$i)", bits: op rs 11 0 i rx}

  Alu:
    {form: A Dst, variants: cond, asm: "$cond$rd = $name($args)",
     bits: 1111 c op rs 11 dot rt neg pu rd}
  Unary:
    {form: Ds A, variants: cond, asm: $cond$rd = $name($rs),
     bits: 0111 0000 op rs 11 c 0 neg dot pu 000 rd}
  Logic: {form: Dsi, operands: {i: s10x}, bits: "0111 0110 op i[9] rs 11 i[8:0] rd"}
  Mux:
    {form: A, operands: {rd: gpr, pu: pred}, asm: "$rd = mux($pu,$a,$b)",
     does: "rd = a if pu[0] else b"}

  Test:
    {form: X, operands: {pd: pred, rs: gpr, x: gpr}, asm: "$pd = $name($rs,$x)",
     bits: op rs 11 0 x fn 000 pd, fn: 000, does: pd = truth(test)}
  Either: {form: Test, variants: sense, asm: "$pd = $sense$name($rs,$x)", does: pd = truth(sense)}
  Cmp:    {form: Either A, bits: 1111 0010 0 op rs 11 0 x 000 sense 00 pd}
  CmpI:   {form: Either A, bits: "0111 0101 op rs 11 x[8:0] sense 00 pd"}
  Cmp64:  {form: Test, operands: {rs: pair, x: pair}, op: 1101_0010_100}
  CmpN:   {form: Test, op: 1100_0111_110}
  CmpNI:  {form: Test, bits: 1101 1101 0 op rs 11 0 field 0 fn 0 pd, field: x}
  Pred:
    {form: X, operands: {pd: pred, pt: pred, ps: pred}, asm: "$pd = $name($args)", args: "$pt,$ps",
     bits: 0110 1011 op 000 ps 11 0 000 pt 000 000 pd, does: pd = value}

  Shift:
    {form: X, variants: size, operands: {rd: reg, rs: reg, n: amount}, asm: "$rd = $name($rs,$n)",
     bits: 1000 shift 0 op rd, does: rd = value}
  ShiftInto:
    {form: X, variants: into size, operands: {rx: reg, rs: reg, n: amount},
     asm: "$rx $into $name($rs,$n)", does: rx = into, n6: 0 n,
     bits: "1000 shift_into into[2:1] 0 rs 11 n6[5:0] into[0] op rx"}
  ShiftBy:
    {form: X, variants: size, operands: {rd: reg, rs: reg, rt: gpr}, asm: "$rd = $name($rs,$rt)",
     bits: 1100 by_register rs 11 0 rt op 0 rd, does: rd = value}
  ShiftByInto:
    {form: X, variants: into size, operands: {rx: reg, rs: reg, rt: gpr},
     only: {into: sub add and or}, asm: "$rx $into $name($rs,$rt)", does: rx = into,
     bits: 1100 by_into by rs 11 0 rt op 0 rx}
  ShiftByXor: {form: ShiftByInto, only: {into: xor, size: pair}}
  ShiftWith:
    {form: X, operands: {rx: gpr, i: u8x, n: u5}, asm: "$rx = $name($i,$shift($rx,$n))",
     bits: "1101 1110 i[7:5] rx 11 i[4] n i[3:1] op[2] i[0] op[1:0] 0", does: rx = value}
  Field:
    {form: X, operands: {rd: gpr, rs: gpr, w: u5, at: u5}, asm: "$rd = $name($rs,$w,$at)",
     bits: "1000 op at[4:3] rs 11 0 w at[2:0] rd", does: rd = value}
  Field64:
    {form: Field, operands: {rd: pair, rs: pair, w: u6, at: u6},
     bits: "1000 op at[5:3] rs 11 w at[2:0] rd"}
  Bit:    {form: Dsi X, operands: {i: u5}, bits: 1000 1100 110 rs 11 0 i fn rd}
  BitBy:  {form: X Dst, op: 1100_0110_100}
  Sum:
    {form: X, operands: {rd: gpr, rs: gpr, ru: gpr}, does: rd = value,
     bits: "op i[5:4] rs 11 i[3] rd i[2:0] ru"}

  Byte:   {mem: memb, log: 00, reg: gpr,  offset: s11_0x, short: u6x,   plain: u6,   step: s4_0,
           cell: "mem8[a]"}
  Half:   {mem: memh, log: 01, reg: gpr,  offset: s11_1x, short: u6_1x, plain: u6_1, step: s4_1,
           cell: "mem16[a]"}
  Word:   {mem: memw, log: 10, reg: gpr,  offset: s11_2x, short: u6_2x, plain: u6_2, step: s4_2,
           cell: "mem32[a]"}
  Double: {mem: memd, log: 11, reg: pair, offset: s11_3x, short: u6_3x, step: s4_3,
           cell: "mem64[a]"}
  Load:
    {issue: load, variants: mode, operands: {rd: reg}, asm: $cond$rd = $mem($mode), bits: load,
     does: a = mode; rd = value; then, value: cell, type: log 0, cond: "", i: off, then: pass}
  Store:
    {issue: store, variants: source mode, asm: $cond$mem($mode) = $source, bits: store,
     does: a = mode; cell = rt; then, cond: "", i: off, then: pass}
  StoreI:
    {issue: store, operands: {rs: gpr, off: plain, i: s8x}, asm: $mem($rs+$off) = $i,
     bits: "0011 1100 0 log rs 11 i[7] off i[6:0]", does: a = rs + off; cell = i}
  StoreIIf:
    {form: StoreI If, operands: {i: s6x}, asm: $cond$mem($rs+$off) = $i,
     bits: "0011 100 dot neg log rs 11 i[5] off pu i[4:0]"}
  Memop:
    {issue: exclusive, variants: change, operands: {rs: gpr, off: short},
     asm: $mem($rs+$off) $change, does: a = rs + off; old = zext(cell); cell = change,
     bits: "0011 111 change[2] 0 log rs 11 0 off change[1:0] x"}

  NewJump:
    {issue: late_jump, variants: sense hint, operands: {rs: new_gpr, to: label9}, i: to,
     asm: "if ($sense$name($args)) jump:$hint $to", args: "$rs.new,$x",
     bits: "0010 0 op sense i[8:7] 0 rs[1:0] 0 11 hint x i[6:0] 0",
     does: pc = to if sense else next}
  NewJumpR: {form: NewJump, operands: {x: gpr}}
  NewJumpL: {form: NewJumpR, args: "$x,$rs.new"}
  NewJumpK: {form: NewJump, args: "$rs.new,#$k", x: 00000}
  NewJumpI: {form: NewJump, operands: {x: u5}}

instructions:
  # ALU32. Of instructions that cost the same, the compiler takes the earlier.
  mux:    {form: Mux, operands: {a: gpr, b: gpr}, bits: 1111 0100 000 a 11 0 b 0 pu rd}
  mux_ri: {form: Mux, operands: {a: gpr, b: s8x}, bits: 0111 0011 0 pu a 11 0 b rd}
  mux_ir: {form: Mux, operands: {a: s8x, b: gpr}, bits: 0111 0011 1 pu b 11 0 a rd}
  mux_ii: {form: Mux, operands: {a: s8x, b: s8},  bits: "0111 101 pu b[7:1] 11 b[0] a rd"}
  add:   {form: Alu, op: 011_000, value: rs + rt}
  sub:   {form: Alu, op: 011_001, value: rt - rs, args: "$rt,$rs"}
  and:   {form: Alu, op: 001_000, value: rs & rt}
  or:    {form: Alu, op: 001_001, value: rs | rt}
  xor:   {form: Alu, op: 001_011, value: rs ^ rt}
  andn:  {form: A Dst, name: and, op: 1111_0001_100, value: rt & ~rs, args: "$rt,~$rs"}
  orn:   {form: A Dst, name: or,  op: 1111_0001_101, value: rt | ~rs, args: "$rt,~$rs"}
  addi:  {form: Dsi, name: add, operands: {i: s16x}, value: rs + i,
          bits: "1011 i[15:9] rs 11 i[8:0] rd"}
  addi_if: {form: Dsi If, operands: {i: s8x}, value: rs + i, asm: "$cond$rd = add($rs,$i)",
            bits: 0111 0100 neg pu rs 11 dot i rd}
  andi:  {form: Logic, op: 00, value: rs & i, name: and}
  subri: {form: Logic, op: 01, value: i - rs, asm: "$rd = sub($i,$rs)"}
  ori:   {form: Logic, op: 10, value: rs | i, name: or}
  aslh:  {form: Unary, op: 000, value: rs << 16}
  asrh:  {form: Unary, op: 001, value: signed(rs) >> 16}
  zxtb:  {form: Unary If, op: 100, value: "zext(rs[7:0])"}
  sxtb:  {form: Unary, op: 101, value: "sext(rs[7:0])"}
  zxth:  {form: Unary, op: 110, value: "zext(rs[15:0])"}
  sxth:  {form: Unary, op: 111, value: "sext(rs[15:0])"}
  nop:   {form: A, bits: 0111 1111 000 00000 11 0 00000 000 00000, does: pass}

  # Transfers, and building registers from halves
  tfr:   {form: Ds A, asm: $rd = $rs, op: 0111_0000_011, fn: 000, value: rs}
  tfri:  {form: A, operands: {rd: gpr, i: s16x}, asm: $rd = $i, does: rd = i,
          bits: "0111 1000 i[15:14] 0 i[13:9] 11 i[8:0] rd"}
  tfri_if: {form: A If, operands: {rd: gpr, i: s12x}, asm: $cond$rd = $i, does: rd = i,
            bits: "0111 1110 neg pu 0 i[11:8] 11 dot i[7:0] rd"}
  tfril: {form: A, operands: {rx: gpr, i: u16}, asm: $rx.l = $i, does: "rx[15:0] = i",
          bits: "0111 0001 i[15:14] 1 rx 11 i[13:0]"}
  tfrih: {form: A, operands: {rx: gpr, i: u16}, asm: $rx.h = $i, does: "rx[31:16] = i",
          bits: "0111 0010 i[15:14] 1 rx 11 i[13:0]"}
  tfrp:  {form: A, variants: cond, operands: {rd: pair, rs: pair}, asm: $cond$rd = $rs,
          bits: "1111 c 101 000 rs[4:1] 1 11 dot rs[4:1] 0 neg pu rd", does: rd = rs}
  tfrpi: {form: A, operands: {rd: pair, i: s8}, asm: $rd = $i, does: rd = sext(i), s: "i[7]",
          bits: "0111 1100 0 i[7:1] 11 i[0] s s s s s s s s rd"}
  combine: {form: Alu, operands: {rd: pair}, op: 101_000, value: "concat(rs, rt)"}
  combine_ri: {form: Dsi, operands: {rd: pair, i: s8x}, name: combine, value: "concat(rs, i)",
               bits: 0111 0011 000 rs 11 1 i rd}
  combine_ir: {form: Dsi, operands: {rd: pair, i: s8x}, asm: "$rd = combine($i,$rs)",
               bits: 0111 0011 001 rs 11 1 i rd, value: "concat(i, rs)"}
  combine_ii: {form: A, operands: {rd: pair, i: s8x, j: s8}, asm: "$rd = combine($i,$j)",
               bits: "0111 1100 0 j[7:1] 11 j[0] i rd", does: "rd = concat(i, j)"}
  combine_iw: {form: A, operands: {rd: pair, i: s8, j: wide}, asm: "$rd = combine($i,$j)",
               bits: "0111 1100 100 j[5:1] 11 j[0] i rd", does: "rd = concat(i, j)"}
  combine_halves:
    {form: A Dst, variants: {a: half, b: half}, asm: "$rd = combine($rt.$a,$rs.$b)",
     op: 1111_0011_1 a b, does: "x = rt; high = a; x = rs; rd = concat(high, b)"}

  # Comparisons and predicates
  cmpeq:    {form: Cmp, name: cmp.eq,  op: 00, test: rs == x}
  cmpgt:    {form: Cmp, name: cmp.gt,  op: 10, test: signed(rs) > signed(x)}
  cmpgtu:   {form: Cmp, name: cmp.gtu, op: 11, test: rs > x}
  cmpeqi:   {form: CmpI, operands: {x: s10x}, name: cmp.eq,  op: "00 x[9]", test: rs == x}
  cmpgti:   {form: CmpI, operands: {x: s10x}, name: cmp.gt,  op: "01 x[9]", test: signed(rs) > x}
  cmpgtui:  {form: CmpI, operands: {x: u9x},  name: cmp.gtu, op: 100,       test: rs > x}
  cmpeqp:   {form: Cmp64, name: cmp.eq,  fn: 000, test: rs == x}
  cmpgtp:   {form: Cmp64, name: cmp.gt,  fn: 010, test: signed(rs) > signed(x)}
  cmpgtup:  {form: Cmp64, name: cmp.gtu, fn: 100, test: rs > x}
  cmpbeq:   {form: CmpN, name: cmpb.eq,  fn: 110, test: "rs[7:0] == x[7:0]"}
  cmpbgt:   {form: CmpN, name: cmpb.gt,  fn: 010, test: "signed(rs[7:0]) > signed(x[7:0])"}
  cmpbgtu:  {form: CmpN, name: cmpb.gtu, fn: 111, test: "rs[7:0] > x[7:0]"}
  cmpheq:   {form: CmpN, name: cmph.eq,  fn: 011, test: "rs[15:0] == x[15:0]"}
  cmphgt:   {form: CmpN, name: cmph.gt,  fn: 100, test: "signed(rs[15:0]) > signed(x[15:0])"}
  cmphgtu:  {form: CmpN, name: cmph.gtu, fn: 101, test: "rs[15:0] > x[15:0]"}
  cmpbeqi:  {form: CmpNI, operands: {x: u8},  name: cmpb.eq,  op: 00, fn: 0, test: "rs[7:0] == x"}
  cmpbgtui: {form: CmpNI, operands: {x: u7x}, name: cmpb.gtu, op: 10, fn: 0, test: "rs[7:0] > x",
             field: 0 x}
  cmpheqi:  {form: CmpNI, operands: {x: s8x}, name: cmph.eq,  op: 00, fn: 1,
             test: "sext(rs[15:0]) == x"}
  cmphgtui: {form: CmpNI, operands: {x: u7x}, name: cmph.gtu, op: 10, fn: 1, test: "rs[15:0] > x",
             field: 0 x}
  tstbiti:  {form: Either, operands: {x: u5}, name: tstbit, op: 1000_0101_00 sense,
             test: rs & 1 << x != 0}
  tstbit:   {form: Either, op: 1100_0111_00 sense, test: "rs & lsl(zext(1, 32), x) != 0"}
  bitsclri: {form: Either, operands: {x: u6}, name: bitsclr, test: rs & x == 0,
             bits: 1000 0101 10 sense rs 11 x 000 000 pd}
  bitsclr:  {form: Either, op: 1100_0111_10 sense, test: rs & x == 0}
  bitsset:  {form: Either, op: 1100_0111_01 sense, test: rs & x == x}
  seteq:    {form: A Dst, variants: sense, asm: "$rd = ${sense}cmp.eq($rs,$rt)",
             op: 1111_0011_01 sense, test: rs == rt, value: sense}
  seteqi:   {form: Dsi, variants: sense, operands: {i: s8x}, asm: "$rd = ${sense}cmp.eq($rs,$i)",
             bits: 0111 0011 01 sense rs 11 1 i rd, test: rs == i, value: sense}
  tfr_to_p: {form: Ds, operands: {rd: pred}, asm: $rd = $rs, op: 1000_0101_010, fn: 000_000,
             value: rs}
  tfr_of_p: {form: X, operands: {rd: gpr, ps: pred}, asm: $rd = $ps, does: rd = ps,
             bits: 1000 1001 010 000 ps 11 0 00000 000 rd}
  pand:     {form: Pred, name: and, op: 000, value: pt & ps}
  por:      {form: Pred, name: or,  op: 001, value: pt | ps}
  pxor:     {form: Pred, name: xor, op: 010, value: ps ^ pt,  args: "$ps,$pt"}
  pandn:    {form: Pred, name: and, op: 011, value: pt & ~ps, args: "$pt,!$ps"}
  porn:     {form: Pred, name: or,  op: 111, value: pt | ~ps, args: "$pt,!$ps"}
  pnot:     {form: X, operands: {pd: pred, ps: pred}, asm: $pd = not($ps), does: pd = ~ps,
             bits: 0110 1011 110 000 ps 11 0 00000 000 000 pd}
  ptfr:     {form: X, operands: {pd: pred, ps: pred}, asm: $pd = $ps, does: pd = ps,
             bits: 0110 1011 001 000 ps 11 0 000 ps 000 000 pd}

  # XTYPE: pairs, extremes and counts
  addp:   {form: DDsstt, name: add,  op: 1101_0011_000, fn: 111, value: rs + rt}
  subp:   {form: DDsstt, name: sub,  op: 1101_0011_001, fn: 111, value: rt - rs,  args: "$rt,$rs"}
  andp:   {form: DDsstt, name: and,  op: 1101_0011_111, fn: 000, value: rs & rt}
  andnp:  {form: DDsstt, name: and,  op: 1101_0011_111, fn: 001, value: rt & ~rs, args: "$rt,~$rs"}
  orp:    {form: DDsstt, name: or,   op: 1101_0011_111, fn: 010, value: rs | rt}
  ornp:   {form: DDsstt, name: or,   op: 1101_0011_111, fn: 011, value: rt | ~rs, args: "$rt,~$rs"}
  xorp:   {form: DDsstt, name: xor,  op: 1101_0011_111, fn: 100, value: rs ^ rt}
  maxp:   {form: DDsstt, name: max,  op: 1101_0011_110, fn: 100, value: "max(signed(rs), rt)"}
  maxup:  {form: DDsstt, name: maxu, op: 1101_0011_110, fn: 101, value: "max(rs, rt)"}
  minp:   {form: DDsstt, name: min,  op: 1101_0011_101, fn: 110, value: "min(signed(rs), rt)",
           args: "$rt,$rs"}
  minup:  {form: DDsstt, name: minu, op: 1101_0011_101, fn: 111, value: "min(rs, rt)",
           args: "$rt,$rs"}
  max:    {form: X Dst, op: 1101_0101_110, fn: 000, value: "max(signed(rs), rt)"}
  maxu:   {form: X Dst, op: 1101_0101_110, fn: 100, value: "max(rs, rt)"}
  min:    {form: X Dst, op: 1101_0101_101, fn: 000, value: "min(signed(rs), rt)", args: "$rt,$rs"}
  minu:   {form: X Dst, op: 1101_0101_101, fn: 100, value: "min(rs, rt)",         args: "$rt,$rs"}
  addh:   {form: X Dst, op: 1101_0101_000, name: add, args: "$rt.l,$rs.l",
           value: "sext((rt + rs)[15:0])"}
  subh:   {form: X Dst, op: 1101_0101_001, name: sub, args: "$rt.l,$rs.l",
           value: "sext((rt - rs)[15:0])"}
  notp:   {form: DDss, op: 1000_0000_100, fn: 100, value: ~rs,        name: not}
  negp:   {form: DDss, op: 1000_0000_100, fn: 101, value: -rs,        name: neg}
  absp:   {form: DDss, op: 1000_0000_100, fn: 110, value: abs(rs),    name: abs}
  brevp:  {form: DDss, op: 1000_0000_110, fn: 110, value: bitrev(rs), name: brev}
  sxtw:   {form: Ds,   op: 1000_0100_010, fn: 000, value: sext(rs),   operands: {rd: pair}}
  abs:    {form: Ds,   op: 1000_1100_100, fn: 100, value: abs(rs)}
  swiz:   {form: Ds,   op: 1000_1100_100, fn: 111, value: bswap(rs)}
  brev:   {form: Ds,   op: 1000_1100_010, fn: 110, value: bitrev(rs)}
  cl0:    {form: Ds,   op: 1000_1100_000, fn: 101, value: clz(rs)}
  cl1:    {form: Ds,   op: 1000_1100_000, fn: 110, value: clz(~rs)}
  ct0:    {form: Ds,   op: 1000_1100_010, fn: 100, value: ctz(rs)}
  ct1:    {form: Ds,   op: 1000_1100_010, fn: 101, value: ctz(~rs)}
  cl0p:   {form: Dss,  op: 1000_1000_010, fn: 010, value: clz(rs),    name: cl0}
  cl1p:   {form: Dss,  op: 1000_1000_010, fn: 100, value: clz(~rs),   name: cl1}
  ct0p:   {form: Dss,  op: 1000_1000_111, fn: 010, value: ctz(rs),    name: ct0}
  ct1p:   {form: Dss,  op: 1000_1000_111, fn: 100, value: ctz(~rs),   name: ct1}
  popcount: {form: Dss, op: 1000_1000_011, fn: 011, value: popcount(rs)}
  sath:   {form: Ds, op: 1000_1100_110, fn: 100, value: "clamp(rs, -32768, 32767)"}
  satuh:  {form: Ds, op: 1000_1100_110, fn: 101, value: "clamp(rs, 0, 65535)"}
  satub:  {form: Ds, op: 1000_1100_110, fn: 110, value: "clamp(rs, 0, 255)"}
  satb:   {form: Ds, op: 1000_1100_110, fn: 111, value: "clamp(rs, -128, 127)"}

  # XTYPE: two operations in one
  addasl:   {form: X Dst, operands: {n: u3}, op: 1100_0100_000, fn: n, args: "$rt,$rs,$n",
             value: rt + (rs << n)}
  addaddi:  {form: Sum, operands: {i: s6x}, op: 1101_1011_0, value: rs + ru + i,
             asm: "$rd = add($rs,add($ru,$i))"}
  addsubri: {form: Sum, operands: {i: s6x}, op: 1101_1011_1, value: rs - ru + i,
             asm: "$rd = add($rs,sub($i,$ru))"}
  add_add:  {form: Xst, how: +=,   name: add, op: 1110_1111_000, fn: 001, does: rx += rs + rt}
  sub_add:  {form: Xst, how: -=,   name: add, op: 1110_1111_100, fn: 001, does: rx -= rs + rt}
  add_sub:  {form: Xst, how: +=,   name: sub, op: 1110_1111_000, fn: 011, does: rx += rt - rs,
             args: "$rt,$rs"}
  sub_addi: {form: Xsi, how: -=,   name: add, op: 1110_0010_100, operands: {i: s8x},
             does: rx -= rs + i}
  add_addi: {form: Xsi, how: +=,   name: add, op: 1110_0010_000, operands: {i: s8x},
             does: rx += rs + i}
  and_and:  {form: Xst, how: "&=", name: and, op: 1110_1111_010, fn: 000, does: rx &= rs & rt}
  and_or:   {form: Xst, how: "&=", name: or,  op: 1110_1111_010, fn: 001, does: rx &= rs | rt}
  and_xor:  {form: Xst, how: "&=", name: xor, op: 1110_1111_010, fn: 010, does: rx &= rs ^ rt}
  or_and:   {form: Xst, how: "|=", name: and, op: 1110_1111_010, fn: 011, does: rx |= rs & rt}
  or_or:    {form: Xst, how: "|=", name: or,  op: 1110_1111_110, fn: 000, does: rx |= rs | rt}
  or_xor:   {form: Xst, how: "|=", name: xor, op: 1110_1111_110, fn: 001, does: rx |= rs ^ rt}
  xor_and:  {form: Xst, how: ^=,   name: and, op: 1110_1111_110, fn: 010, does: rx ^= rs & rt}
  xor_or:   {form: Xst, how: ^=,   name: or,  op: 1110_1111_110, fn: 011, does: rx ^= rs | rt}
  xor_xor:  {form: Xst, how: ^=,   name: xor, op: 1110_1111_100, fn: 011, does: rx ^= rs ^ rt}
  or_andn:  {form: Xst, how: "|=", name: and, op: 1110_1111_001, fn: 000, does: rx |= rs & ~rt,
             args: "$rs,~$rt"}
  and_andn: {form: Xst, how: "&=", name: and, op: 1110_1111_001, fn: 001, does: rx &= rs & ~rt,
             args: "$rs,~$rt"}
  xor_andn: {form: Xst, how: ^=,   name: and, op: 1110_1111_001, fn: 010, does: rx ^= rs & ~rt,
             args: "$rs,~$rt"}
  xor_xorp: {form: XXst, how: ^=,  name: xor, op: 1100_1010_100, operands: {rs: pair, rt: pair},
             does: rx ^= rs ^ rt}
  or_andi:  {form: Xsi, how: "|=", name: and, operands: {i: s10x}, does: rx |= rs & i,
             bits: "1101 1010 00 i[9] rs 11 i[8:0] rx"}
  or_ori:   {form: Xsi, how: "|=", name: or,  operands: {i: s10x}, does: rx |= rs | i,
             bits: "1101 1010 10 i[9] rs 11 i[8:0] rx"}

  # XTYPE: multiplication
  mpyi:      {form: X Dst, op: 1110_1101_000, fn: 000, value: rs * rt}
  mpy:       {form: X Dst, op: 1110_1101_000, fn: 001, value: "mulh(signed(rs), signed(rt))"}
  mpyu:      {form: X Dst, op: 1110_1101_010, fn: 001, value: "mulh(rs, rt)"}
  mpyh:      {form: X Dst, op: 1110_1100_000, name: mpy, args: "$rs.l,$rt.l",
              value: "sext(rs[15:0], 32) * sext(rt[15:0], 32)"}
  mpyp:      {form: DDst, op: 1110_0101_000, name: mpy,  value: "sext(rs, 64) * sext(rt, 64)"}
  mpyup:     {form: DDst, op: 1110_0101_010, name: mpyu, value: "zext(rs, 64) * zext(rt, 64)"}
  mpyii:     {form: Dsi X, operands: {i: u8x}, name: +mpyi, value: rs * i,
              bits: 1110 0000 000 rs 11 0 i rd}
  mpyin:     {form: Dsi X, operands: {i: u8},  name: -mpyi, value: rs * -i,
              bits: 1110 0000 100 rs 11 0 i rd}
  add_mpyi:  {form: Xst, how: +=, name: mpyi, op: 1110_1111_000, does: rx += rs * rt}
  sub_mpyi:  {form: Xst, how: -=, name: mpyi, op: 1110_1111_100, does: rx -= rs * rt}
  add_mpyii: {form: Xsi, how: +=, name: mpyi, op: 1110_0001_000, does: rx += rs * i,
              operands: {i: u8x}}
  sub_mpyii: {form: Xsi, how: -=, name: mpyi, op: 1110_0001_100, does: rx -= rs * i,
              operands: {i: u8x}}
  add_mpyp:  {form: XXst, how: +=, name: mpy,  op: 1110_0111_000,
              does: "rx += sext(rs, 64) * sext(rt, 64)"}
  sub_mpyp:  {form: XXst, how: -=, name: mpy,  op: 1110_0111_001,
              does: "rx -= sext(rs, 64) * sext(rt, 64)"}
  add_mpyup: {form: XXst, how: +=, name: mpyu, op: 1110_0111_010,
              does: "rx += zext(rs, 64) * zext(rt, 64)"}
  sub_mpyup: {form: XXst, how: -=, name: mpyu, op: 1110_0111_011,
              does: "rx -= zext(rs, 64) * zext(rt, 64)"}
  mpyi_addi: {form: Sum, operands: {i: u6x}, value: rs * ru + i, asm: "$rd = add($i,mpyi($rs,$ru))",
              bits: "1101 0111 0 i[5:4] rs 11 i[3] ru i[2:0] rd"}
  mpyii_addi: {form: X, operands: {rd: gpr, rs: gpr, i: u6x, j: u6}, does: rd = rs * j + i,
               asm: "$rd = add($i,mpyi($rs,$j))",
               bits: "1101 1000 j[5] i[5:4] rs 11 i[3] rd i[2:0] j[4:0]"}
  mpyii_add: {form: Sum, operands: {i: u6x},  op: 1101_1111_1, value: ru + rs * i,
              asm: "$rd = add($ru,mpyi($rs,$i))"}
  mpyi_add:  {form: X, operands: {rx: gpr, ru: gpr, rs: gpr}, asm: "$rx = add($ru,mpyi($rx,$rs))",
              bits: 1110 0011 000 rs 11 0 rx 000 ru, does: rx = ru + rx * rs}

  # XTYPE: shifts and rotates, each for words and for pairs
  asr:         {form: Shift, op: 00, value: signed(rs) >> n}
  lsr:         {form: Shift, op: 01, value: rs >> n}
  asl:         {form: Shift, op: 10, value: rs << n}
  rol:         {form: Shift, op: 11, value: "rotl(rs, n)"}
  asr_into:    {form: ShiftInto, name: asr, op: 00, value: signed(rs) >> n,
                only: {into: sub add and or}}
  lsr_into:    {form: ShiftInto, name: lsr, op: 01, value: rs >> n}
  asl_into:    {form: ShiftInto, name: asl, op: 10, value: rs << n}
  rol_into:    {form: ShiftInto, name: rol, op: 11, value: "rotl(rs, n)"}
  asr_by:      {form: ShiftBy, name: asr, op: 00, value: "asr(rs, rt)"}
  lsr_by:      {form: ShiftBy, name: lsr, op: 01, value: "lsr(rs, rt)"}
  asl_by:      {form: ShiftBy, name: asl, op: 10, value: "asl(rs, rt)"}
  lsl_by:      {form: ShiftBy, name: lsl, op: 11, value: "lsl(rs, rt)"}
  asr_by_into: {form: ShiftByInto, name: asr, op: 00, value: "asr(rs, rt)"}
  lsr_by_into: {form: ShiftByInto, name: lsr, op: 01, value: "lsr(rs, rt)"}
  asl_by_into: {form: ShiftByInto, name: asl, op: 10, value: "asl(rs, rt)"}
  lsl_by_into: {form: ShiftByInto, name: lsl, op: 11, value: "lsl(rs, rt)"}
  asr_by_xor:  {form: ShiftByXor, name: asr, op: 00, value: "asr(rs, rt)"}
  lsr_by_xor:  {form: ShiftByXor, name: lsr, op: 01, value: "lsr(rs, rt)"}
  asl_by_xor:  {form: ShiftByXor, name: asl, op: 10, value: "asl(rs, rt)"}
  lsl_by_xor:  {form: ShiftByXor, name: lsl, op: 11, value: "lsl(rs, rt)"}
  lsli_by:     {form: X, operands: {rd: gpr, i: s6, rt: gpr}, asm: "$rd = lsl($i,$rt)",
                bits: "1100 0110 100 i[5:1] 11 0 rt 11 i[0] rd", does: "rd = lsl(i, rt)"}
  asl_andi:    {form: ShiftWith, name: and, shift: asl, op: 000, value: rx << n & i}
  asl_ori:     {form: ShiftWith, name: or,  shift: asl, op: 001, value: rx << n | i}
  asl_addi:    {form: ShiftWith, name: add, shift: asl, op: 010, value: (rx << n) + i}
  asl_subri:   {form: ShiftWith, name: sub, shift: asl, op: 011, value: i - (rx << n)}
  lsr_andi:    {form: ShiftWith, name: and, shift: lsr, op: 100, value: rx >> n & i}
  lsr_ori:     {form: ShiftWith, name: or,  shift: lsr, op: 101, value: rx >> n | i}
  lsr_addi:    {form: ShiftWith, name: add, shift: lsr, op: 110, value: (rx >> n) + i}
  lsr_subri:   {form: ShiftWith, name: sub, shift: lsr, op: 111, value: i - (rx >> n)}

  # XTYPE: bits and fields
  extractu:  {form: Field,   op: 1101_0, value: rs >> at & ones(w)}
  extract:   {form: Field,   op: 1101_1, value: signed(rs << 32 - w - at) >> 32 - w,
              requires: 0 < w and w + at <= 32}
  insert:    {form: Field,   op: 1111_0, value: rd & ~(ones(w) << at) | rs << at & ones(w) << at}
  extractup: {form: Field64, op: 0001, name: extractu, value: "rs >> at & ones(zext(w, 64))"}
  extractp:  {form: Field64, op: 1010, name: extract, value: signed(rs << 64 - w - at) >> 64 - w,
              requires: 0 < w and w + at <= 64}
  insertp:   {form: Field64, op: 0011, name: insert,
              does: "m = ones(zext(w, 64)) << at; rd = rd & ~m | rs << at & m"}
  setbit:    {form: Bit, fn: 000, value: rs | 1 << i}
  clrbit:    {form: Bit, fn: 001, value: rs & ~(1 << i)}
  togglebit: {form: Bit, fn: 010, value: rs ^ 1 << i}
  setbit_by:    {form: BitBy, name: setbit,    fn: 000, value: "rs | lsl(zext(1, 32), rt)"}
  clrbit_by:    {form: BitBy, name: clrbit,    fn: 010, value: "rs & ~lsl(zext(1, 32), rt)"}
  togglebit_by: {form: BitBy, name: togglebit, fn: 100, value: "rs ^ lsl(zext(1, 32), rt)"}

  # Loads and stores, each in all addressing modes
  loadb:      {form: Load Byte, value: sext(cell)}
  loadub:     {form: Load Byte, mem: memub, type: 001}
  loadh:      {form: Load Half, value: sext(cell)}
  loaduh:     {form: Load Half, mem: memuh, type: 011}
  loadw:      {form: Load Word}
  loadd:      {form: Load Double}
  storeb:     {form: Store Byte}
  storeh:     {form: Store Half}
  storew:     {form: Store Word}
  stored:     {form: Store Double, only: {source: reg}}
  storeib:    {form: StoreI Byte}
  storeih:    {form: StoreI Half}
  storeiw:    {form: StoreI Word}
  storeib_if: {form: StoreIIf Byte}
  storeih_if: {form: StoreIIf Half}
  storeiw_if: {form: StoreIIf Word}
  memopb:     {form: Memop Byte}
  memoph:     {form: Memop Half}
  memopw:     {form: Memop Word}

  # Frames
  allocframe:
    issue: exclusive
    operands: {n: {unsigned: 14, align: 8, asm: "#$x"}}
    asm: allocframe($n)
    bits: 1010 0000 100 11101 11 000 n
    does: mem64[r29 - 8] = concat(r31, r30); r30 = r29 - 8; r29 = r29 - 8 - n
  deallocframe:
    issue: load
    bits: 1001 0000 000 11110 11 0 00000 000 11110
    does: saved = mem64[r30]; r31, r30, r29 = saved >> 32, saved, r30 + 8
  dealloc_return:
    issue: late_jump
    bits: 1001 0110 000 11110 11 0 00000 000 11110
    does: saved = mem64[r30]; r31, r30, r29 = saved >> 32, saved, r30 + 8; pc = saved >> 32

  # Jumps and calls
  jump:     {issue: jump, operands: {to: label22}, i: to, does: pc = to,
             bits: "0101 100 i[21:13] 11 i[12:0] 0"}
  call:     {issue: call, operands: {to: label22}, i: to, does: r31 = next; pc = to,
             bits: "0101 101 i[21:13] 11 i[12:0] 0"}
  jumpr:    {issue: indirect, operands: {rs: gpr}, does: pc = rs,
             bits: 0101 0010 100 rs 11 0 00000 000 00000}
  callr:    {issue: indirect, operands: {rs: gpr}, does: r31 = next; pc = rs,
             bits: 0101 0000 101 rs 11 0 00000 000 00000}
  jump_if:  {form: If, issue: jump, variants: hint, operands: {to: label15}, i: to, does: pc = to,
             asm: "${cond}jump:$hint $to",
             bits: "0101 1100 i[14:13] neg i[12:8] 11 i[7] hint dot 0 pu i[6:0] 0"}
  jumpr_if: {form: If, issue: indirect, variants: hint, operands: {rs: gpr}, does: pc = rs,
             asm: "${cond}jumpr:$hint $rs",
             bits: 0101 0011 01 neg rs 11 0 hint dot 0 pu 000 00000}
  call_if:  {form: If, issue: call, only: {cond: t f}, operands: {to: label15}, i: to,
             asm: "${cond}call $to", does: r31 = next; pc = to,
             bits: "0101 1101 i[14:13] neg i[12:8] 11 i[7] 000 pu i[6:0] 0"}
  jeq:      {form: NewJumpR, name: cmp.eq,  op: 0000, test: rs == x}
  jgt:      {form: NewJumpR, name: cmp.gt,  op: 0001, test: signed(rs) > signed(x)}
  jgtu:     {form: NewJumpR, name: cmp.gtu, op: 0010, test: rs > x}
  jlt:      {form: NewJumpL, name: cmp.gt,  op: 0011, test: signed(x) > signed(rs)}
  jltu:     {form: NewJumpL, name: cmp.gtu, op: 0100, test: x > rs}
  jeqi:     {form: NewJumpI, name: cmp.eq,  op: 1000, test: rs == x}
  jgti:     {form: NewJumpI, name: cmp.gt,  op: 1001, test: signed(rs) > x}
  jgtui:    {form: NewJumpI, name: cmp.gtu, op: 1010, test: rs > x}
  jodd:     {form: NewJumpK, name: tstbit,  op: 1011, test: rs & 1 != 0, k: 0}
  jeqn1:    {form: NewJumpK, name: cmp.eq,  op: 1100, test: rs == k, k: -1}
  jgtn1:    {form: NewJumpK, name: cmp.gt,  op: 1101, test: signed(rs) > k, k: -1}

  # Locked accesses. Nothing else runs here, so a store always succeeds. A store is alone,
  # since its predicate comes too late for a `.new` in its packet.
  memw_locked:
    {issue: beside_alu, operands: {rd: gpr, rs: gpr}, asm: "$rd = memw_locked($rs)",
     bits: 1001 001 0000 rs 11 00 0000 000 rd, does: "rd = mem32[rs]; barrier()"}
  memd_locked:
    {issue: beside_alu, operands: {rd: pair, rs: gpr}, asm: "$rd = memd_locked($rs)",
     bits: 1001 001 0000 rs 11 01 0000 000 rd, does: "rd = mem64[rs]; barrier()"}
  memw_locked_store:
    {issue: solo, operands: {pd: pred, rs: gpr, rt: gpr}, asm: "memw_locked($rs,$pd) = $rt",
     bits: 1010 0000 101 rs 11 0 rt 000000 pd, does: "mem32[rs] = rt; pd = 255; barrier()"}
  memd_locked_store:
    {issue: solo, operands: {pd: pred, rs: gpr, rt: pair}, asm: "memd_locked($rs,$pd) = $rt",
     bits: 1010 0000 111 rs 11 0 rt 000000 pd, does: "mem64[rs] = rt; pd = 255; barrier()"}

  # The system
  addpc:
    {issue: control, operands: {rd: gpr, i: u6x}, asm: "$rd = add(pc,$i)", does: rd = pc + i,
     bits: 0110 1010 010 01001 11 0 i 00 rd}
  trap0:
    issue: solo
    asm: "trap0(#1)"
    bits: 0101 0100 000 00000 11 0 00000 000 00100
    does: |
      if r6 == 93: exit(r0)
      elif r6 == 64: r0 = write(r0, r1, r2)
      elif r6 == 63: r0 = read(r0, r1, r2)
      elif r6 == 94: exit(r0)
      else: fault()
  barrier: {issue: solo, bits: 1010 1000 000 00000 11 0 00000 000 00000, does: barrier()}
  brkpt:   {issue: solo, bits: 0110 1100 001 00000 11 0 00000 000 00000, does: fault()}

aliases:
  $rd = not($rs):           "$rd = sub(#-1,$rs)"
  $rd = neg($rs):           "$rd = sub(#0,$rs)"
  $rd = zxtb($rs):          "$rd = and($rs,#255)"
  if ($p) jump $to:         {printed: false, means: "if ($p) jump:nt $to"}
  if ($p) jumpr $rs:        {printed: false, means: "if ($p) jumpr:nt $rs"}
  if ($p) $rd = $rs:        {printed: false, means: "if ($p) $rd = add($rs,#0)"}
  $pd = cmp.lt($a,$b):      {printed: false, means: "$pd = cmp.gt($b,$a)"}
  $pd = cmp.ltu($a,$b):     {printed: false, means: "$pd = cmp.gtu($b,$a)"}
  "$rd = mpyi($rs,#$i)":    {printed: false,
                             means: ["$rd = -mpyi($rs,#${-i})", "$rd = +mpyi($rs,#$i)"]}
  $rd = memb($rs):          {printed: false, means: "$rd = memb($rs+#0)"}
  $rd = memub($rs):         {printed: false, means: "$rd = memub($rs+#0)"}
  $rd = memh($rs):          {printed: false, means: "$rd = memh($rs+#0)"}
  $rd = memuh($rs):         {printed: false, means: "$rd = memuh($rs+#0)"}
  $rd = memw($rs):          {printed: false, means: "$rd = memw($rs+#0)"}
  $rd = memd($rs):          {printed: false, means: "$rd = memd($rs+#0)"}
  memb($rs) = $rt:          {printed: false, means: "memb($rs+#0) = $rt"}
  memh($rs) = $rt:          {printed: false, means: "memh($rs+#0) = $rt"}
  memw($rs) = $rt:          {printed: false, means: "memw($rs+#0) = $rt"}
  memd($rs) = $rt:          {printed: false, means: "memd($rs+#0) = $rt"}

weak: memw_locked memd_locked memw_locked_store memd_locked_store

assembly:
  align: bytes
  pseudos:
    allocframe($sp,$n):raw: {for: {sp: r29 sp}, means: allocframe($n)}
    r31:30 = $op($fp):raw:  {for: {op: deallocframe dealloc_return, fp: r30 fp}, means: $op}
    "$pd = cmp.ge($rs,#$i)":  "$pd = cmp.gt($rs,#${i - 1})"
    "$pd = cmp.geu($rs,#$i)": ["$pd = cmp.eq($rs,$rs) ${if i == 0}", "$pd = cmp.gtu($rs,#${i - 1})"]
    ${front...} $mem($rs) ${rest...}:
      for: {mem: memb memub memh memuh memw memd}
      means: "${front...} $mem($rs+#0) ${rest...}"
    ${front...} $op $to@plt: {for: {op: call jump}, means: "${front...} $op $to"}
    "$rx.l = #lo($x)": "$rx.l = #$x & 0xffff"
    "$rx.h = #hi($x)": "$rx.h = #$x >> 16 & 0xffff"

peepholes:
  # A pointer's step, merged into a load. Merged into a store, it would wait for the value stored.
  load-and-step:
    for: &loads {mem: memb memub memh memuh memw memd}
    match: ["$d = $mem($p+#0)", "$p = add($p,#$i)"]
    if: not overlap(d, p)
    replace: $d = $mem($p++#$i)
  step-and-load:
    for: *loads
    match: ["$p = add($p,#$i)", "$d = $mem($p+#${-i})"]
    if: not overlap(d, p)
    replace: $d = $mem($p++#$i)

  load-after-store:
    match: ["memw($p+#$i) = $a", "$b = memw($p+#$i)"]
    replace: ["memw($p+#$i) = $a", $b = $a]
  move-to-itself:
    match: $a = $a
    replace: ""
  step-in-place:
    match: ["$t = add($a,#$i)", $d = $t]
    if: dead(t)
    replace: $d = add($a,#$i)
