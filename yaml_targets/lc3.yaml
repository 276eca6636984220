# lc3: the LC-3 of Patt and Patel's second edition. Memory is 16-bit cells. There is no subtraction,
# no `or` and no right shift, and every result sets the condition codes.
format: 1
word: 16
endian: big
comment: ";"

spaces:
  mem: {unit: 16}

registers:
  gpr:   R0..R7
  codes: {bits: 1, names: N Z P}

# There is no operating system: the usual traps are described as what its routines do.
memory:
  start: 0x3000
  size:  0xce00
  stack: 4K

abi: auto

operands:
  imm5:    {signed: 5, asm: "#$x"}
  offset6: {signed: 6, asm: "#$x"}
  near:    {signed: 9,  relative: 1}
  nearby:  {signed: 11, relative: 1}

variants:
  source:
    reg: {operands: {sr2: gpr}, asm: $sr2, bits: 000 sr2, does: sr2}
    imm: {operands: {n: imm5},  asm: $n,   bits: 1 n,     does: n}
  test:
    p:   {bits: 001, does: P}
    z:   {bits: 010, does: Z}
    zp:  {bits: 011, does: Z or P}
    n:   {bits: 100, does: N}
    np:  {bits: 101, does: N or P}
    nz:  {bits: 110, does: N or Z}
    nzp: {bits: 111, does: 1}

forms:
  Result:
    does: |
      result = value
      r, N, Z, P = result, result[15], result == 0, signed(result) > 0
  Operate:
    form: Result
    variants: source
    operands: {r: gpr, sr1: gpr}
    asm: $name $r, $sr1, $source
    bits: op r sr1 source
  Near:  {operands: {r: gpr, at: near}, bits: op r at}
  Based: {operands: {r: gpr, base: gpr, offset: offset6}, bits: op r base offset}
  Trap:  {asm: TRAP $vector, bits: 1111 0000 code, does: R7 = next; routine}

instructions:
  # Operations
  ADD: {form: Operate, op: 0001, value: sr1 + source}
  AND: {form: Operate, op: 0101, value: sr1 & source}
  NOT: {form: Result, operands: {r: gpr, sr: gpr}, bits: 1001 r sr 111111, value: ~sr}

  # Data movement
  LD:  {form: Near Result,  op: 0010, value: "mem[at]"}
  LDI: {form: Near Result,  op: 1010, value: "mem[mem[at]]"}
  LDR: {form: Based Result, op: 0110, value: "mem[base + offset]"}
  LEA: {form: Near Result,  op: 1110, value: at}
  ST:  {form: Near,  op: 0011, does: "mem[at] = r"}
  STI: {form: Near,  op: 1011, does: "mem[mem[at]] = r"}
  STR: {form: Based, op: 0111, does: "mem[base + offset] = r"}

  # Control
  BR:   {variants: test, operands: {to: near}, asm: BR$test $to, bits: 0000 test to, does: pc = to if test else next}
  NOP:  {bits: 0000 000 ---------, does: pass}
  JMP:  {operands: {base: gpr}, bits: 1100 000 base 000000, does: pc = base}
  JSR:  {operands: {to: nearby}, bits: 0100 1 to, does: "R7, pc = next, to"}
  JSRR: {operands: {base: gpr}, bits: 0100 000 base 000000, does: "R7, pc = next, base"}
  RTI:  {bits: 1000 0000_0000_0000, does: fault()}       # it is privileged

  # Traps
  GETC: {form: Trap, operands: {vector: {range: 0x20..0x20, hex: true}}, code: 0010_0000, routine: R0 = getchar()}
  OUT:  {form: Trap, operands: {vector: {range: 0x21..0x21, hex: true}}, code: 0010_0001, routine: putchar(R0)}
  PUTS: {form: Trap, operands: {vector: {range: 0x22..0x22, hex: true}}, code: 0010_0010, routine: print(R0)}
  HALT: {form: Trap, operands: {vector: {range: 0x25..0x25, hex: true}}, code: 0010_0101, routine: exit(R0)}
  TRAP:
    form: Trap
    operands: {vector: {unsigned: 8, hex: true}}
    requires: not 0x20 <= vector <= 0x22 and vector != 0x25
    code: vector
    routine: pc = mem[vector]

aliases:
  BR $to: BRnzp $to
  RET: JMP R7
  GETC: TRAP x20
  OUT: TRAP x21
  PUTS: TRAP x22
  IN: TRAP x23
  PUTSP: TRAP x24
  HALT: TRAP x25

assembly:
  label: $x
  optional: "#"
  numbers: {x: 16, "#": 10, "0": 10}
  directives: {.orig: .origin, .fill: .word, .blkw: .zero, .stringz: .asciz}
