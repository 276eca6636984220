# Most of Texas Instruments' MSP430, in the syntax and with the calling convention that LLVM uses.
# Left out: operands that step (but for `pop` and `ret`) or are relative to the pc, `dadd`, `reti`,
# and the status register as an operand.
format: 1
word: 16
comment: ";"
elf: {machine: 105}
oracles:
  llvm-mc: {triple: msp430}

registers:
  # r0 is the pc. As operands, r2 and r3 stand for absolute addresses and small constants.
  gpr:   {names: r1 r4..r15, codes: 1 4..15, spellings: {sp: r1}}
  flags: {bits: 1, names: C Z N V}

operands:
  any16:   {signed: 16}
  address: {unsigned: 16}
  near:    {signed: 11, align: 2, relative: 2}
  # The register's number, then the mode.
  small:
    values: {0: 0b001100, 1: 0b001101, 2: 0b001110, -1: 0b001111, 4: 0b001010, 8: 0b001011}
    bits: 6

variants:
  src:
    reg:      {operands: {rs: gpr}, asm: $rs, bits: rs, as: 00, src16: rs, src8: "rs[7:0]"}
    small:    {operands: {k: small}, asm: "#$k", bits: "k[5:2]", as: "k[1:0]", src16: k, src8: "k[7:0]"}
    imm:      {operands: {k: any16}, asm: "#$k", bits: 0000, as: 11, second: k, src16: k, src8: "k[7:0]"}
    indirect: {operands: {rs: gpr}, asm: "@$rs", bits: rs, as: 10, src16: "mem16[rs]", src8: "mem8[rs]"}
    indexed:  {operands: {rs: gpr, x: any16}, asm: $x($rs), bits: rs, as: 01, second: x,
               src16: "mem16[rs + x]", src8: "mem8[rs + x]"}
    absolute: {operands: {x: address}, asm: "&$x", bits: 0010, as: 01, second: x,
               src16: "mem16[x]", src8: "mem8[x]"}
  # A byte written to a register clears its high half.
  dst:
    reg:      {operands: {rd: gpr}, asm: $rd, bits: rd, ad: 0, dst16: rd, dst8: "rd[7:0]", to8: rd}
    indexed:  {operands: {rd: gpr, y: any16}, asm: $y($rd), bits: rd, ad: 1, third: y,
               dst16: "mem16[rd + y]", dst8: "mem8[rd + y]", to8: dst8}
    absolute: {operands: {y: address}, asm: "&$y", bits: 0010, ad: 1, third: y,
               dst16: "mem16[y]", dst8: "mem8[y]", to8: dst8}
  size:
    w: {asm: "", bits: 0, s: src16, d: dst16, to: dst16, top: 15}
    b: {asm: .b, bits: 1, s: src8,  d: dst8,  to: to8,   top: 7}

forms:
  Double:
    variants: size src dst
    asm: $name$size $src, $dst
    bits: op src ad size as dst | second | third
    second: ""
    third: ""
    keep: to = result
  Sum:                # C is set when a subtraction does not borrow
    form: Double
    does: |
      result = d + term + carry_in
      keep
      Z, N = result == 0, result[top]
      C, V = carry(d, term, carry_in), overflow(d, term, carry_in)
  Logic:
    form: Double
    does: result = value; keep; Z = result == 0; N = result[top]; C = result != 0; V = over
  Single:
    variants: size dst
    asm: $name$size $dst
    bits: 000100 op size 0 ad dst | third
    third: ""
    does: result = value; to = result; Z = result == 0; N = result[top]; C = out; V = 0
  Transfer:
    variants: src
    only: {src: reg imm}
    asm: $name $src
    bits: op rest | second
    second: ""
  Jump:
    operands: {to: near}
    bits: 001 op to
    does: pc = to if taken else next

instructions:
  mov:  {form: Double, op: 0100, does: to = s}
  add:  {form: Sum,    op: 0101, term: s,  carry_in: 0}
  addc: {form: Sum,    op: 0110, term: s,  carry_in: C}
  subc: {form: Sum,    op: 0111, term: ~s, carry_in: C}
  sub:  {form: Sum,    op: 1000, term: ~s, carry_in: 1}
  cmp:  {form: Sum,    op: 1001, term: ~s, carry_in: 1, keep: pass}
  bit:  {form: Logic,  op: 1011, value: d & s, over: 0, keep: pass}
  bic:  {form: Double, op: 1100, does: to = d & ~s}
  bis:  {form: Double, op: 1101, does: to = d | s}
  xor:  {form: Logic,  op: 1110, value: d ^ s, over: "(d & s)[top]"}
  and:  {form: Logic,  op: 1111, value: d & s, over: 0}

  rrc:  {form: Single, op: 000, out: "d[0]", value: "concat(C, d[top:1])"}
  rra:  {form: Single, op: 010, out: "d[0]", value: signed(d) >> 1}
  swpb: {form: Single, op: 001, only: {size: w}, does: to = bswap(d)}
  sxt:  {form: Single, op: 011, only: {size: w}, out: result != 0, value: "sext(d[7:0])"}
  clrc: {bits: 1100 0011 0001 0010, does: C = 0, selectable: false}
  setc: {bits: 1101 0011 0001 0010, does: C = 1, selectable: false}

  push: {operands: {rs: gpr}, bits: 000100 100 0 00 rs, does: "mem16[sp - 2] = rs; sp = sp - 2"}
  pop:  {operands: {rd: gpr}, bits: 0100 0001 0 0 11 rd, does: "sp = sp + 2; rd = mem16[sp]"}
  call: {form: Transfer, op: 000100 101, rest: 0 as src,
         does: "mem16[sp - 2] = next; sp = sp - 2; pc = src16"}
  br:   {form: Transfer, op: 0100 src 0, rest: 0 as 0000, does: pc = src16}
  ret:  {bits: 0100 0001 0 0 11 0000, does: "pc = mem16[sp]; sp = sp + 2"}

  jne:  {form: Jump, op: 000, taken: not Z}
  jeq:  {form: Jump, op: 001, taken: Z}
  jlo:  {form: Jump, op: 010, taken: not C}
  jhs:  {form: Jump, op: 011, taken: C}
  jn:   {form: Jump, op: 100, taken: N}
  jge:  {form: Jump, op: 101, taken: N == V}
  jl:   {form: Jump, op: 110, taken: N != V}
  jmp:  {form: Jump, op: 111, does: pc = to}

aliases:
  clr $x: "mov #0, $x"
  inc $x: "add #1, $x"
  dec $x: "sub #1, $x"
  tst $x: "cmp #0, $x"
  inv $x: "xor #-1, $x"

# A real chip would have a serial port among its peripherals, below 0x200.
memory: {start: 0x200, size: 0xfd00, output: 0x100, input: 0x102, exit: 0x104}

abi:
  stack: sp
  frame: r4
  arguments: r12..r15
  results: r12..r15
  preserved: r4..r10
  variadic_on_stack: true
  structs_on_stack: true
