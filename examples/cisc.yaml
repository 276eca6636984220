# M68: a big-endian 32-bit CISC in the manner of the 68000, with the 68020's long multiply and divide.
# Data and address registers are apart. A move sets the flags unless it is to an address register, and
# a byte or word operation keeps the rest of its data register. Arguments are passed on the stack.
format: 1
endian: big
comment: ";"

registers:
  data:  d0..d7
  addr:  {names: a0..a6 sp, spellings: {a7: sp}}
  all:   {names: d0..d7 a0..a6 sp, codes: 0..15}
  flags: {bits: 1, names: X N Z V C}

operands:
  byte:   {signed: 8}
  disp16: {signed: 16}
  long:   {signed: 32}
  quick:  {range: 1..8, bits: 3}
  short:  {any: [{range: 2..126, align: 2, relative: 2, bits: 7}, {range: -128..-2, align: 2, relative: 2, bits: 7}]}
  near:   {signed: 16, relative: 2}

variants:
  size:
    b: {bits: 00, mv: 01, top: 7,  by: 1, imm: byte, pad: 00000000, sm: "mem8[sa]",  dm: "mem8[da]"}
    w: {bits: 01, mv: 11, top: 15, by: 2, imm: disp16, pad: "",       sm: "mem16[sa]", dm: "mem16[da]"}
    l: {bits: 10, mv: 10, top: 31, by: 4, imm: long,         pad: "",       sm: "mem32[sa]", dm: "mem32[da]"}
  # Effective addresses. One register may not be stepped by the source and used by the destination.
  src:
    d:     {operands: {ds: data},            asm: $ds,      bits: 000 ds, s: "ds[top:0]"}
    a:     {operands: {sb: addr},            asm: $sb,      bits: 001 sb, s: "sb[top:0]"}
    at:    {operands: {sb: addr},            asm: ($sb),    bits: 010 sb, sa: sb}
    inc:   {operands: {sb: addr},            asm: ($sb)+,   bits: 011 sb, sa: sb,      sstep: sb += by, requires: apart}
    dec:   {operands: {sb: addr},            asm: -($sb),   bits: 100 sb, sa: sb - by, sstep: sb -= by, requires: apart}
    disp:  {operands: {sb: addr, x: disp16}, asm: $x($sb),  bits: 101 sb, sa: sb + x,  sword: x}
    index: {operands: {sb: addr, si: all, x: {signed: 8}},  asm: "$x($sb,$si.l)", bits: 110 sb, sa: sb + si + x, sword: si 1000 x}
    abs:   {operands: {x: long},             asm: ($x).l,   bits: 111001, sa: x,       sword: x}
    imm:   {operands: {x: imm},              asm: "#$x",    bits: 111100, s: "x[top:0]", sword: pad x}
  dst:
    d:     {operands: {dd: data},            asm: $dd,      mode: 000, reg: dd, d: "dd[top:0]"}
    at:    {operands: {db: addr},            asm: ($db),    mode: 010, reg: db, da: db,      apart: sb is not db}
    inc:   {operands: {db: addr},            asm: ($db)+,   mode: 011, reg: db, da: db,      apart: sb is not db, dstep: db += by}
    dec:   {operands: {db: addr},            asm: -($db),   mode: 100, reg: db, da: db - by, apart: sb is not db, dstep: db -= by}
    disp:  {operands: {db: addr, y: disp16}, asm: $y($db),  mode: 101, reg: db, da: db + y,  apart: sb is not db, dword: y}
    index: {operands: {db: addr, di: all, y: {signed: 8}},  asm: "$y($db,$di.l)", mode: 110, reg: db, da: db + di + y,
            apart: sb is not db and sb is not di, dword: di 1000 y}
    abs:   {operands: {y: long},             asm: ($y).l,   mode: 111, reg: 001, da: y, dword: y}
  count:
    imm: {operands: {k: quick}, asm: "#$k", bits: k, ir: 0, n: k}
    reg: {operands: {k: data},  asm: $k,    bits: k, ir: 1, n: k & 63}
  cc:
    hi: {bits: 0010, does: not C and not Z}
    ls: {bits: 0011, does: C or Z}
    cc: {bits: 0100, does: not C}
    cs: {bits: 0101, does: C}
    ne: {bits: 0110, does: not Z}
    eq: {bits: 0111, does: Z}
    vc: {bits: 1000, does: not V}
    vs: {bits: 1001, does: V}
    pl: {bits: 1010, does: not N}
    mi: {bits: 1011, does: N}
    ge: {bits: 1100, does: N == V}
    lt: {bits: 1101, does: N != V}
    gt: {bits: 1110, does: not Z and N == V}
    le: {bits: 1111, does: Z or N != V}

forms:
  Source: {variants: size src, s: sm, sstep: pass, sword: "", apart: 1 == 1}
  Target: {variants: dst, d: dm, dstep: pass, dword: ""}
  Result: {keep: d = r, codes: "N, Z = r[top], r == 0", rest: "V, C = 0, 0"}
  Add:    {value: d + s, rest: "V = overflow(d, s); C = carry(d, s); X = carry(d, s)"}
  Sub:    {value: d - s, rest: "V = overflow(d, ~s, 1); C = d < s; X = d < s"}
  Cmp:    {value: d - s, rest: "V = overflow(d, ~s, 1); C = d < s", keep: pass}
  ToData:
    form: Source Result
    operands: {dd: data}
    asm: $name.$size $src, $dd
    bits: op dd 0 size src | sword
    d: dd[top:0]
    does: r = value; sstep; keep; codes; rest
  Logic:  {form: ToData, only: {src: d at inc dec disp index abs imm}}
  Single:
    form: Target Result
    variants: size
    asm: $name.$size $dst
    bits: op size mode reg | dword
    does: r = value; dstep; keep; codes; rest
  ToMemory:  {form: Single, operands: {ds: data}, s: "ds[top:0]", asm: "$name.$size $ds, $dst",
              bits: op ds 1 size mode reg | dword, only: {dst: at inc dec disp index abs}}
  Immediate: {form: Single, operands: {x: imm}, s: "x[top:0]", asm: "$name.$size #$x, $dst",
              bits: 0000 op size mode reg | pad x | dword}
  Quick:     {form: Single, operands: {x: quick}, s: "x[top:0]", asm: "$name.$size #$x, $dst",
              bits: 0101 x op size mode reg | dword}
  ToAddress: {form: Source, operands: {ad: addr}, only: {size: w l}, asm: "$name.$size $src, $ad",
              bits: "op ad size[1] 11 src | sword", apart: sb is not ad}
  Extend:    {form: Result, variants: size, operands: {ds: data, dd: data}, asm: "$name.$size $ds, $dd",
              bits: op dd 1 size 000 ds, s: "ds[top:0]", d: "dd[top:0]",
              does: "r = value; keep; N, Z, V, C, X = r[top], Z and r == 0, v, c, c"}
  Shift:
    form: Result
    variants: size count
    operands: {dd: data}
    asm: $name.$size $count, $dd
    bits: 1110 count left size ir op dd
    d: dd[top:0]
    does: |
      r = trunc(value, top + 1)
      keep; codes
      V, C = v, n != 0 and out
      if extends and n != 0: X = out
    v: 0
    extends: 1 == 1
  Unary:   {operands: {dd: data}, asm: $name $dd, bits: 0100100 op 000 dd, does: "r = value; to = r; N, Z, V, C = signed(r) < 0, r == 0, 0, 0", to: dd}
  Control: {form: Source, only: {size: l, src: at disp index abs}, asm: $name $src, bits: op src | sword}
  Long:    {form: Logic, only: {size: l, src: d at disp abs imm}, bits: 010011000 op src | 0 dd sign 00000000 dd | sword}

instructions:
  # Data movement
  move:  {form: Source Target Result, asm: "move.$size $src, $dst", bits: 00 mv reg mode src | sword | dword,
          does: r = s; sstep; dstep; keep; codes; rest}
  movea: {form: ToAddress, bits: 00 mv ad 001 src | sword, does: "sstep; ad = sext(s, 32)"}
  moveq: {operands: {x: {signed: 8}, dd: data}, asm: "moveq #$x, $dd", bits: 0111 dd 0 x,
          does: "dd = x; N, Z, V, C = x[31], x == 0, 0, 0"}
  lea:   {form: Control, operands: {ad: addr}, asm: "lea $src, $ad", op: 0100 ad 111, does: ad = sa}
  pea:   {form: Control, op: 0100100001, does: "mem32[sp - 4] = sa; sp -= 4"}
  exg:   {operands: {dx: data, dy: data}, bits: 1100 dx 101000 dy, does: "dx, dy = dy, dx"}
  link:  {operands: {an: addr, x: disp16}, asm: "link $an, #$x", bits: 0100111001010 an | x,
          does: "mem32[sp - 4] = an; an = sp - 4; sp = sp - 4 + x", requires: an is not sp}
  unlk:  {operands: {an: addr}, bits: 0100111001011 an, does: "sp = an + 4; an = mem32[an]", requires: an is not sp}
  movem_push:
    operands: {regs: {registers: all}}
    asm: movem.l {$regs}, -(sp)
    bits: 0100100011 100 111 | regs
    does: |
      for i in range(16):
        if regs[i]: mem32[sp - 4 * popcount(regs >> i)] = all[i]
      sp = sp - 4 * popcount(regs)
  movem_pop:
    operands: {regs: {registers: all}}
    asm: movem.l (sp)+, {$regs}
    bits: 0100110011 011 111 | regs
    does: |
      for i in range(16):
        if regs[i]: all[i] = mem32[sp + 4 * popcount(regs & (1 << i) - 1)]
      sp = sp + 4 * popcount(regs)

  # Integer arithmetic
  add:    {form: ToData Add,    op: 1101}
  add_m:  {form: ToMemory Add,  op: 1101, name: add}
  addi:   {form: Immediate Add, op: 0110}
  addq:   {form: Quick Add,     op: 0}
  adda:   {form: ToAddress,     op: 1101, does: "sstep; ad += sext(s, 32)"}
  addq_a: {operands: {x: quick, ad: addr}, asm: "addq.l #$x, $ad", bits: 0101 x 0 10 001 ad, does: ad += x}
  addx:   {form: Extend,        op: 1101, value: d + s + X, v: "overflow(d, s, X)", c: "carry(d, s, X)"}
  sub:    {form: ToData Sub,    op: 1001}
  sub_m:  {form: ToMemory Sub,  op: 1001, name: sub}
  subi:   {form: Immediate Sub, op: 0100}
  subq:   {form: Quick Sub,     op: 1}
  suba:   {form: ToAddress,     op: 1001, does: "sstep; ad -= sext(s, 32)"}
  subq_a: {operands: {x: quick, ad: addr}, asm: "subq.l #$x, $ad", bits: 0101 x 1 10 001 ad, does: ad -= x}
  subx:   {form: Extend,        op: 1001, value: d - s - X, v: "overflow(d, ~s, ~X)", c: "not carry(d, ~s, ~X)"}
  cmp:    {form: ToData Cmp,    op: 1011}
  cmpi:   {form: Immediate Cmp, op: 1100}
  cmpa:   {form: ToAddress,     op: 1011,
           does: "t = sext(s, 32); sstep; N, Z, V, C = (ad - t)[31], ad == t, overflow(ad, ~t, 1), ad < t"}
  clr:    {form: Single, op: 01000010, does: "dstep; d = 0; N, Z, V, C = 0, 1, 0, 0"}
  neg:    {form: Single, op: 01000100, value: -d, rest: "V, C, X = (d & r)[top], r != 0, r != 0"}
  tst:    {form: Single, op: 01001010, value: d,  keep: pass}
  ext.w:  {form: Unary,  op: 010, value: "sext(dd[7:0], 16)", to: "dd[15:0]"}
  ext.l:  {form: Unary,  op: 011, value: "sext(dd[15:0], 32)"}
  mulu.w: {form: Logic,  only: {size: w, src: d at disp abs imm}, asm: "mulu.w $src, $dd", bits: 1100 dd 011 src | sword,
           does: "r = zext(d, 32) * zext(s, 32); dd = r; N, Z, V, C = r[31], r == 0, 0, 0"}
  muls:   {form: Long,   op: 0, sign: 1, value: d * s, rest: "V, C = sext(d, 64) * sext(s, 64) != sext(r, 64), 0"}
  divu:   {form: Long,   op: 1, sign: 0, value: d // s,                 sstep: "if s == 0: fault()"}
  divs:   {form: Long,   op: 1, sign: 1, value: signed(d) // signed(s), sstep: "if s == 0: fault()"}

  # Logic
  and:   {form: Logic,     op: 1100, value: d & s}
  and_m: {form: ToMemory,  op: 1100, value: d & s, name: and}
  andi:  {form: Immediate, op: 0010, value: d & s}
  or:    {form: Logic,     op: 1000, value: d | s}
  or_m:  {form: ToMemory,  op: 1000, value: d | s, name: or}
  ori:   {form: Immediate, op: 0000, value: d | s}
  eor:   {form: ToMemory,  op: 1011, value: d ^ s, only: {dst: d at inc dec disp index abs}}
  eori:  {form: Immediate, op: 1010, value: d ^ s}
  not:   {form: Single,    op: 01000110, value: ~d}
  btst:  {operands: {k: {unsigned: 5}, dd: data}, asm: "btst #$k, $dd", bits: 0000100000 000 dd | 00000000000 k,
          does: "Z = not (dd >> k)[0]"}

  # Shifts and rotates
  asr:  {form: Shift, left: 0, op: 00, value: "signed(sext(d, 32)) >> n", out: "(signed(sext(d, 32)) >> n - 1)[0]"}
  lsr:  {form: Shift, left: 0, op: 01, value: "zext(d, 32) >> n",         out: "(zext(d, 32) >> n - 1)[0]"}
  lsl:  {form: Shift, left: 1, op: 01, value: "zext(d, 32) << n",         out: "(zext(d, 32) << n - 1)[top]"}
  ror:  {form: Shift, left: 0, op: 11, value: "rotr(d, n[top:0])",        out: "r[top]", extends: 1 == 0}
  rol:  {form: Shift, left: 1, op: 11, value: "rotl(d, n[top:0])",        out: "r[0]",   extends: 1 == 0}
  swap: {form: Unary, op: 001, value: "rotl(dd, 16)"}

  # Program control
  b:     {variants: cc, operands: {to: near},  asm: b$cc $to,   bits: 0110 cc 00000000 | to, does: pc = to if cc else next}
  b_s:   {variants: cc, operands: {to: short}, asm: b$cc.s $to, bits: 0110 cc to 0, does: pc = to if cc else next}
  bra:   {operands: {to: near},  bits: 0110 0000 00000000 | to, does: pc = to}
  bra.s: {operands: {to: short}, bits: 0110 0000 to 0, does: pc = to}
  bsr:   {operands: {to: near},  bits: 0110 0001 00000000 | to, does: "mem32[sp - 4] = next; sp -= 4; pc = to"}
  dbra:  {operands: {dn: data, to: near}, bits: 0101 0001 11001 dn | to,
          does: "dn[15:0] = dn[15:0] - 1; pc = to if dn[15:0] != 0 else next"}
  s:     {variants: cc, operands: {dd: data}, asm: s$cc $dd, bits: 0101 cc 11 000 dd, does: "dd[7:0] = 255 if cc else 0"}
  jmp:   {form: Control, op: 0100111011, does: pc = sa}
  jsr:   {form: Control, op: 0100111010, does: "mem32[sp - 4] = next; sp -= 4; pc = sa"}
  rts:   {bits: 0100111001110101, does: "pc = mem32[sp]; sp += 4"}
  nop:   {bits: 0100111001110001, does: pass}
  illegal: {bits: 0100101011111100, does: fault()}

memory: {output: 0xff0, input: 0xff4, exit: 0xff8}

abi:
  stack: sp
  frame: a6
  results: d0 d1
  preserved: d2..d7 a2..a6
