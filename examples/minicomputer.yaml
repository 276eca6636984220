# Mini-11: a 16-bit minicomputer in the manner of the PDP-11, with multiply, divide and long shifts.
# Either operand takes an addressing mode, and nearly everything, `mov` included, sets the condition codes.
# Left out: modes 3 and 5 (but for `@#a`), bytes that step sp, and a destination on a register that the source steps.
format: 1
word: 16
comment: ";"

registers:
  all:   {names: r0..r5 sp pc, pc: {pc: 2}}
  gpr:   r0..r5 sp
  low:   r0..r5
  odd:   r1 r3 r5
  flags: {bits: 1, names: N Z V C}

operands:
  any16:   {signed: 16}
  address: {unsigned: 16}
  near:    {signed: 9, align: 2, relative: 2}
  back:    {range: -126..0, align: 2, relative: 2, bits: 6}

variants:
  # A mode is three bits and a register. Modes 2 and 3 on the pc give `#n` and `@#a`.
  src:
    reg:   {operands: {rs: gpr},           asm: $rs,        bits: 000 rs, s16: rs, s8: "rs[7:0]"}
    at:    {operands: {rs: gpr},           asm: ($rs),      bits: 001 rs, sa: rs}
    inc:   {operands: {rs: stepped},       asm: ($rs)+,     bits: 010 rs, sa: rs,         sstep: rs += by, requires: apart}
    dec:   {operands: {rs: stepped},       asm: -($rs),     bits: 100 rs, sa: rs - by,   sstep: rs -= by, requires: apart}
    index: {operands: {rs: gpr, x: any16}, asm: $x($rs),    bits: 110 rs, sa: rs + x,          sword: x}
    defer: {operands: {rs: gpr, x: any16}, asm: "@$x($rs)", bits: 111 rs, sa: "mem16[rs + x]", sword: x}
    imm:   {operands: {x: any16},          asm: "#$x",      bits: 010111, s16: x, s8: "x[7:0]", sword: x}
    abs:   {operands: {x: address},        asm: "@#$x",     bits: 011111, sa: x,               sword: x}
  dst:
    reg:   {operands: {rd: gpr},           asm: $rd,        bits: 000 rd, d16: rd, d8: "rd[7:0]", moved8: rd}
    at:    {operands: {rd: gpr},           asm: ($rd),      bits: 001 rd, da: rd}
    inc:   {operands: {rd: stepped},       asm: ($rd)+,     bits: 010 rd, da: rd,         dstep: rd += by}
    dec:   {operands: {rd: stepped},       asm: -($rd),     bits: 100 rd, da: rd - by,   dstep: rd -= by}
    index: {operands: {rd: gpr, y: any16}, asm: $y($rd),    bits: 110 rd, da: rd + y,          dword: y}
    defer: {operands: {rd: gpr, y: any16}, asm: "@$y($rd)", bits: 111 rd, da: "mem16[rd + y]", dword: y}
    abs:   {operands: {y: address},        asm: "@#$y",     bits: 011111, da: y,               dword: y, apart: 1 == 1}
  size:
    w: {asm: "", bits: 0, s: s16, d: d16, moved: d16,    top: 15, by: 2, stepped: gpr}
    b: {asm: b,  bits: 1, s: s8,  d: d8,  moved: moved8, top: 7,  by: 1, stepped: low}

forms:
  Source: {variants: src, s16: "mem16[sa]", s8: "mem8[sa]", sstep: pass, sword: "", apart: rs is not rd}
  Target: {variants: dst, d16: "mem16[da]", d8: "mem8[da]", dstep: pass, dword: "", moved8: d8}
  Codes:  {codes: "N, Z = result[top], result == 0", keep: d = result}
  Double:
    form: Source Target Codes
    variants: size
    asm: $name$size $src, $dst
    bits: size op src dst | sword | dword
    does: result = value; sstep; dstep; keep; codes; rest
    rest: V = 0
  Word:   {form: Double, only: {size: w}, bits: op src dst | sword | dword}
  Single:
    form: Target Codes
    variants: size
    asm: $name$size $dst
    bits: size 000 op dst | dword
    does: result = value; dstep; keep; codes; rest
  Shift:  {form: Single, rest: "C = out; V = result[top] ^ out"}
  Extended:
    form: Source
    variants: size
    only: {size: w}
    operands: {rd: gpr}
    asm: $name $src, $rd
    bits: 0111 op rd src | sword
  Jump:   {form: Target, only: {dst: at index defer abs}}
  Branch: {operands: {to: near}, bits: op to, does: pc = to if taken else next}
  Flag:   {bits: 0000000010 1 op}

instructions:
  # Two operands. `movb` to a register extends the sign; other byte operations keep the high byte.
  mov:  {form: Double, op: 001,  value: s, keep: "moved = sext(result)"}
  cmp:  {form: Double, op: 010,  value: s - d,  keep: pass, rest: "V, C = overflow(s, ~d, 1), s < d"}
  bit:  {form: Double, op: 011,  value: s & d,  keep: pass}
  bic:  {form: Double, op: 100,  value: d & ~s}
  bis:  {form: Double, op: 101,  value: d | s}
  add:  {form: Word,   op: 0110, value: d + s,  rest: "V, C = overflow(d, s), carry(d, s)"}
  sub:  {form: Word,   op: 1110, value: d - s,  rest: "V, C = overflow(d, ~s, 1), d < s"}
  xor:  {form: Word,   op: 0111 100 rs, value: d ^ s, only: {size: w, src: reg}, bits: op dst | dword}

  # One operand
  clr:  {form: Single, op: 101000, does: "dstep; d = 0; N, Z, V, C = 0, 1, 0, 0"}
  com:  {form: Single, op: 101001, value: ~d,    rest: "V, C = 0, 1"}
  inc:  {form: Single, op: 101010, value: d + 1, rest: "V = overflow(d, 1)"}
  dec:  {form: Single, op: 101011, value: d - 1, rest: "V = overflow(d, -1)"}
  neg:  {form: Single, op: 101100, value: -d,    rest: "V, C = (d & result)[top], result != 0"}
  adc:  {form: Single, op: 101101, value: d + C, rest: "V, C = overflow(d, 0, C), carry(d, 0, C)"}
  sbc:  {form: Single, op: 101110, value: d - C, rest: "V, C = (d & ~result)[top], C and d == 0"}
  tst:  {form: Single, op: 101111, value: d,     rest: "V, C = 0, 0", keep: pass}
  ror:  {form: Shift,  op: 110000, value: "concat(C, d[top:1])", out: "d[0]"}
  rol:  {form: Shift,  op: 110001, value: d << 1 | C,            out: "d[top]"}
  asr:  {form: Shift,  op: 110010, value: signed(d) >> 1,        out: "d[0]"}
  asl:  {form: Shift,  op: 110011, value: d << 1,                out: "d[top]"}
  swab: {form: Single, op: 000011, only: {size: w}, does: "dstep; d = bswap(d); N, Z, V, C = d[15], d[15:8] == 0, 0, 0"}
  sxt:  {form: Single, op: 110111, only: {size: w}, does: "dstep; d = -1 if N else 0; Z, V = not N, 0"}

  # Extended arithmetic. An even register holds the high half of a long, and the next one the low half.
  mul:
    form: Extended
    op: 000
    operands: {rd: odd}
    does: |
      product = sext(rd, 32) * sext(s, 32)
      sstep
      rd = product
      N, Z, V, C = product[31], product == 0, 0, product != sext(product[15:0], 32)
  div:
    form: Source
    variants: size
    only: {size: w, src: reg at index defer imm abs}
    asm: div $src, r0
    bits: 0111 001 000 src | sword
    does: |
      q = signed(concat(r0, r1)) // signed(sext(s, 32))
      bad = s == 0 or q != sext(q[15:0], 32)
      sstep
      if not bad: r0, r1 = q, signed(concat(r0, r1)) % signed(sext(s, 32))
      N, Z, V, C = q[15], q == 0, bad, s == 0
  ash:                # left by a positive count of six bits, and right by a negative one
    form: Extended
    op: 010
    does: |
      n = sext(s[5:0], 16)
      result = signed(rd) >> -n if n[15] else rd << n
      sstep
      rd = result
      N, Z, V = result[15], result == 0, result[15] != rd[15]
      C = (signed(rd) >> ~n)[0] if n[15] else n != 0 and (rd << n - 1)[15]

  # Branches
  br:   {form: Branch, op: 00000001, does: pc = to}
  bne:  {form: Branch, op: 00000010, taken: not Z}
  beq:  {form: Branch, op: 00000011, taken: Z}
  bge:  {form: Branch, op: 00000100, taken: N == V}
  blt:  {form: Branch, op: 00000101, taken: N != V}
  bgt:  {form: Branch, op: 00000110, taken: not Z and N == V}
  ble:  {form: Branch, op: 00000111, taken: Z or N != V}
  bpl:  {form: Branch, op: 10000000, taken: not N}
  bmi:  {form: Branch, op: 10000001, taken: N}
  bhi:  {form: Branch, op: 10000010, taken: not C and not Z}
  blos: {form: Branch, op: 10000011, taken: C or Z}
  bvc:  {form: Branch, op: 10000100, taken: not V}
  bvs:  {form: Branch, op: 10000101, taken: V}
  bcc:  {form: Branch, op: 10000110, taken: not C}
  bcs:  {form: Branch, op: 10000111, taken: C}
  sob:  {operands: {rn: gpr, to: back}, bits: 0111111 rn to, does: rn -= 1; pc = to if rn != 1 else next}

  # Jumps and subroutines. `jsr` pushes its link register and leaves the return address there.
  jmp:    {form: Jump, asm: jmp $dst, bits: 0000000001 dst | dword, does: pc = da}
  jsr_pc: {form: Jump, asm: "jsr pc, $dst", bits: 0000100 111 dst | dword,
           does: "mem16[sp - 2] = next; sp -= 2; pc = da"}
  jsr:    {form: Jump, operands: {rl: gpr}, asm: "jsr $rl, $dst", bits: 0000100 rl dst | dword,
           does: "mem16[sp - 2] = rl; sp -= 2; rl = next; pc = da", requires: rl is not sp}
  rts_pc: {asm: rts pc, bits: 0000000010000 111, does: "pc = mem16[sp]; sp += 2"}
  rts:    {operands: {rl: gpr}, bits: 0000000010000 rl, does: "pc = rl; rl = mem16[sp]; sp += 2", requires: rl is not sp}

  # Condition codes, and the rest
  nop:  {form: Flag, op: 00000, does: pass}
  clc:  {form: Flag, op: 00001, does: C = 0}
  clv:  {form: Flag, op: 00010, does: V = 0}
  clz:  {form: Flag, op: 00100, does: Z = 0}
  cln:  {form: Flag, op: 01000, does: N = 0}
  ccc:  {form: Flag, op: 01111, does: "N, Z, V, C = 0, 0, 0, 0"}
  sec:  {form: Flag, op: 10001, does: C = 1}
  sev:  {form: Flag, op: 10010, does: V = 1}
  sez:  {form: Flag, op: 10100, does: Z = 1}
  sen:  {form: Flag, op: 11000, does: N = 1}
  scc:  {form: Flag, op: 11111, does: "N, Z, V, C = 1, 1, 1, 1"}
  halt: {bits: 0000000000000000, does: exit(r0)}
  bpt:  {bits: 0000000000000011, does: fault()}

memory: {start: 0x200, size: 0xde00, input: 0xff72, output: 0xff76}

abi:
  stack: sp
  frame: r5
  results: r0 r1
  preserved: r2..r5
