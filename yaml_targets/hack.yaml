# hack: the computer of Nand2Tetris. It has two registers, no call and no carry, and runs from a ROM
# that it cannot read. An instruction is `@value`, or `dest=comp;jump`.
format: 1
word: 16
endian: big
comment: //

spaces:
  mem:  {unit: 16, address: 15}
  code: {unit: 16, address: 15}

registers:
  address: A
  data:    D

memory:
  rom: {start: 0, size: 32K}
  areas:
    registers: {start: 0, size: 16}
    screen:    {start: 0x4000, size: 8K}
    keyboard:  {start: 0x6000, size: 1}
  start: 16
  size:  0x3ff0
  stack: 2K
  exit:   0x6001                      # these two are not in the book
  output: 0x6002

abi: auto                             # the area `registers` holds C's

operands:
  condition: {names: {JGT: 1, JEQ: 2, JGE: 3, JLT: 4, JNE: 5, JLE: 6, JMP: 7}}

variants:
  y:
    A: {bits: 0, does: A}
    M: {bits: 1, does: "mem[A]"}
  comp:
    zero:  {asm: "0",     bits: 0 101010, does: 0}
    one:   {asm: "1",     bits: 0 111111, does: 1}
    ones:  {asm: "-1",    bits: 0 111010, does: -1}
    d:     {asm: "D",     bits: 0 001100, does: D}
    not_d: {asm: "!D",    bits: 0 001101, does: ~D}
    neg_d: {asm: "-D",    bits: 0 001111, does: -D}
    inc_d: {asm: "D+1",   bits: 0 011111, does: D + 1}
    dec_d: {asm: "D-1",   bits: 0 001110, does: D - 1}
    y:     {asm: "$y",    bits: y 110000, does: y, variants: y}
    not_y: {asm: "!$y",   bits: y 110001, does: ~y, variants: y}
    neg_y: {asm: "-$y",   bits: y 110011, does: -y, variants: y}
    inc_y: {asm: "$y+1",  bits: y 110111, does: y + 1, variants: y}
    dec_y: {asm: "$y-1",  bits: y 110010, does: y - 1, variants: y}
    add:   {asm: "D+$y",  bits: y 000010, does: D + y, variants: y}
    sub:   {asm: "D-$y",  bits: y 010011, does: D - y, variants: y}
    rsub:  {asm: "$y-D",  bits: y 000111, does: y - D, variants: y}
    and:   {asm: "D&$y",  bits: y 000000, does: D & y, variants: y}
    or:    {asm: "D|$y",  bits: y 010101, does: D | y, variants: y}
  dest:
    "":  {bits: 000, does: pass}
    M:   {bits: 001, asm: M=,   does: "mem[A] = out"}
    D:   {bits: 010, asm: D=,   does: D = out}
    MD:  {bits: 011, asm: MD=,  does: "mem[A] = D = out"}
    A:   {bits: 100, asm: A=,   does: A = out}
    AM:  {bits: 101, asm: AM=,  does: "A = mem[A] = out"}
    AD:  {bits: 110, asm: AD=,  does: A = D = out}
    AMD: {bits: 111, asm: AMD=, does: "A = mem[A] = D = out"}
  jump:
    JGT: {bits: 001, does: signed(out) > 0}
    JEQ: {bits: 010, does: out == 0}
    JGE: {bits: 011, does: signed(out) >= 0}
    JLT: {bits: 100, does: signed(out) < 0}
    JNE: {bits: 101, does: out != 0}
    JLE: {bits: 110, does: signed(out) <= 0}
    JMP: {bits: 111, does: 1}

# A store and a jump both use what A held before the instruction.
instructions:
  at: {operands: {value: {unsigned: 15}}, asm: "@$value", bits: 0 value, does: A = value}
  compute:
    variants: dest comp
    asm: $dest$comp
    bits: 111 comp dest 000
    does: out = trunc(comp); dest
  branch:
    variants: comp jump
    asm: $comp;$jump
    bits: 111 comp 000 jump
    does: out = trunc(comp); pc = A if jump else next
  both:
    variants: dest comp
    only: {dest: M D MD A AM AD AMD}
    operands: {j: condition}
    asm: $dest$comp;$j
    bits: 111 comp dest j
    does: |
      out = trunc(comp)
      dest
      if j[2] and out[15] or j[1] and out == 0 or j[0] and signed(out) > 0: pc = A

assembly:
  label: ($x)
  semicolons: false
  variables: true
  numbers: {"0": 10}
  symbols: {
    R0: 0, R1: 1, R2: 2,   R3: 3,   R4: 4,   R5: 5,   R6: 6,   R7: 7,
    R8: 8, R9: 9, R10: 10, R11: 11, R12: 12, R13: 13, R14: 14, R15: 15,
    SP: 0, LCL: 1, ARG: 2, THIS: 3, THAT: 4, SCREEN: 0x4000, KBD: 0x6000}
