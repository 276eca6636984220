# mos6502: the NMOS 6502, with its documented instructions in ca65's syntax. It has an accumulator,
# two index registers, short addresses for the zero page, and a stack of 256 bytes.
format: 1
word: 8
comment: ";"

spaces:
  mem: {address: 16}

registers:
  accumulator: A
  index:       X Y
  stack:       S
  flags:       {bits: 1, names: N V D I Z C}

memory:
  areas:
    zeropage: {start: 0x0000, size: 256}
    stack:    {start: 0x0100, size: 256}
    vectors:  {start: 0xfffa, size: 6}
  start:  0x0200
  size:   0xfdf0
  stack:  2K
  output: 0xfff0
  input:  0xfff1
  exit:   0xfff8

operators:
  low:  {asm: "<($x)", unary: "<", value: "x[7:0]"}
  high: {asm: ">($x)", unary: ">", value: "x[15:8]"}

operands:
  byte:     {unsigned: 8, hex: true}
  absolute: {unsigned: 16, hex: true}
  near:     {signed: 8, relative: 2}

functions:
  pointer(at): concat(mem[at + 1], mem[at])           # the second byte is in the zero page too
  top(offset): concat(trunc(1, 8), S + offset)        # the stack wraps around within page 1
  status(): concat(N, V, trunc(3, 2), D, I, Z, C)

# An indexed read takes one more cycle if it `crossed` a page. A write always takes it, as `fixed`.
variants:
  mode:
    imm:  {form: Byte, asm: "#$n",  bits: 010, does: n, cycles: 2}
    imm0: {form: Byte, asm: "#$n",  bits: 000, does: n, cycles: 2}
    a:    {asm: a, also: $name,     bits: 010, does: A, cycles: 0, more: ""}
    izx:  {form: Byte, asm: "($n,x)", bits: 000, does: "mem[pointer(n + X)]", cycles: 6}
    izy:  {form: Byte, asm: "($n),y", bits: 100, does: "mem[pointer(n) + Y]", cycles: 5,
           crossed: "carry(mem[n], Y)", fixed: 1}
    zp:   {form: Byte, asm: $n,     also: "$name z:$n",   bits: 001, does: "mem[n]",     cycles: 3}
    zpx:  {form: Byte, asm: "$n,x", also: "$name z:$n,x", bits: 101, does: "mem[n + X]", cycles: 4}
    zpy:  {form: Byte, asm: "$n,y", also: "$name z:$n,y", bits: 101, does: "mem[n + Y]", cycles: 4}
    abs:  {form: Word, asm: $n,     also: "$name a:$n",   bits: 011, does: "mem[n]",     cycles: 4}
    abx:  {form: Word, asm: "$n,x", also: "$name a:$n,x", bits: 111, does: "mem[n + X]", cycles: 4,
           crossed: "carry(n[7:0], X)", fixed: 1}
    aby:  {form: Word, asm: "$n,y", also: "$name a:$n,y", bits: 110, does: "mem[n + Y]", cycles: 4,
           crossed: "carry(n[7:0], Y)", fixed: 1}
    aby7: {form: Word, asm: "$n,y", also: "$name a:$n,y", bits: 111, does: "mem[n + Y]", cycles: 4,
           crossed: "carry(n[7:0], Y)"}

forms:
  Byte: {operands: {n: byte}}
  Word: {operands: {n: absolute}}
  Result: {sets: "N, Z = result[7], result == 0"}
  Mode:
    form: Result
    variants: mode
    asm: $name $mode
    bits: op mode group | more
    more: n
    crossed: 0
    fixed: 0
    latency: cycles + crossed
  Main:    {form: Mode, group: 01, only: {mode: imm izx izy zp zpx abs abx aby}}
  Load:    {does: result = value; to = result; sets, value: mode}
  Compare: {does: result = left - mode; C = left >= mode; sets}
  Store:   {form: Mode, latency: cycles + fixed, does: mode = source}
  Modify:
    form: Mode
    group: 10
    only: {mode: a zp zpx abs abx}
    latency: cycles + fixed + 2
    carries: pass
    does: result = value; mode = result; sets; carries
  Implied:  {bits: op, latency: 2}
  Transfer: {form: Implied Result Load}
  Branch:
    operands: {to: near}
    bits: op 10000 | to
    latency: 2 + taken + (taken and to[15:8] != next[15:8])
    does: pc = to if test else next
  Pull:
    restore: |
      p = mem[top(1)]
      N, V, D, I, Z, C = p[7], p[6], p[3], p[2], p[1], p[0]

instructions:
  # Loads and stores
  lda: {form: Main Load, op: 101, to: A}
  ldx: {form: Mode Load, op: 101, group: 10, to: X, only: {mode: imm0 zp zpy abs aby7}}
  ldy: {form: Mode Load, op: 101, group: 00, to: Y, only: {mode: imm0 zp zpx abs abx}}
  sta: {form: Store, op: 100, group: 01, source: A, only: {mode: izx izy zp zpx abs abx aby}}
  stx: {form: Store, op: 100, group: 10, source: X, only: {mode: zp zpy abs}}
  sty: {form: Store, op: 100, group: 00, source: Y, only: {mode: zp zpx abs}}

  # Transfers
  tax: {form: Transfer, op: 1010_1010, to: X, value: A}
  tay: {form: Transfer, op: 1010_1000, to: Y, value: A}
  txa: {form: Transfer, op: 1000_1010, to: A, value: X}
  tya: {form: Transfer, op: 1001_1000, to: A, value: Y}
  tsx: {form: Transfer, op: 1011_1010, to: X, value: S}
  txs: {form: Implied,  op: 1001_1010, does: S = X}

  # The stack
  pha: {bits: 0100_1000, latency: 3, does: "mem[top(0)] = A; S -= 1"}
  php: {bits: 0000_1000, latency: 3, does: "mem[top(0)] = status(); S -= 1"}
  pla: {form: Result, bits: 0110_1000, latency: 4, does: "result = mem[top(1)]; A = result; S += 1; sets"}
  plp: {form: Pull,   bits: 0010_1000, latency: 4, does: restore; S += 1}

  # Logic
  ora: {form: Main Load, op: 000, to: A, value: A | mode}
  and: {form: Main Load, op: 001, to: A, value: A & mode}
  eor: {form: Main Load, op: 010, to: A, value: A ^ mode}
  bit: {form: Mode, op: 001, group: 00, only: {mode: zp abs}, does: "N, V, Z = mode[7], mode[6], A & mode == 0"}

  # Arithmetic. With D set, each half of a byte is a decimal digit.
  adc:
    form: Main
    op: 011
    does: |
      result = A + mode + C
      if D:
        low = (A & 15) + (mode & 15) + C
        low = (low + 6 & 15) + 16 if low > 9 else low
        total = zext(A & 0xf0, 9) + (mode & 0xf0) + low
        A, C = total + 0x60 if total >= 0xa0 else total, total >= 0xa0
        N, V, Z = total[7], ((total ^ A) & (total ^ mode))[7], result == 0
      else:
        A, C, V = result, carry(A, mode, C), overflow(A, mode, C)
        sets
  sbc:
    form: Main
    op: 111
    does: |
      result, whole = A + ~mode + C, carry(A, ~mode, C)
      C, V = whole, overflow(A, ~mode, C)
      sets
      if D:
        low = result[3:0] if carry(A[3:0], ~mode[3:0], C) else result[3:0] - 6
        A = concat(result[7:4] if whole else result[7:4] - 6, low)
      else:
        A = result
  cmp: {form: Main Compare, op: 110, left: A}
  cpx: {form: Mode Compare, op: 111, group: 00, left: X, only: {mode: imm0 zp abs}}
  cpy: {form: Mode Compare, op: 110, group: 00, left: Y, only: {mode: imm0 zp abs}}

  # Increments and decrements
  inc: {form: Modify, op: 111, value: mode + 1, only: {mode: zp zpx abs abx}}
  dec: {form: Modify, op: 110, value: mode - 1, only: {mode: zp zpx abs abx}}
  inx: {form: Transfer, op: 1110_1000, to: X, value: X + 1}
  iny: {form: Transfer, op: 1100_1000, to: Y, value: Y + 1}
  dex: {form: Transfer, op: 1100_1010, to: X, value: X - 1}
  dey: {form: Transfer, op: 1000_1000, to: Y, value: Y - 1}

  # Shifts
  asl: {form: Modify, op: 000, value: mode << 1,              carries: "C = mode[7]"}
  rol: {form: Modify, op: 001, value: "concat(mode[6:0], C)", carries: "C = mode[7]"}
  lsr: {form: Modify, op: 010, value: mode >> 1,              carries: "C = mode[0]"}
  ror: {form: Modify, op: 011, value: "concat(C, mode[7:1])", carries: "C = mode[0]"}

  # Jumps and calls
  jmp: {operands: {to: absolute}, bits: 0100_1100 | to, latency: 3, does: pc = to}
  jmp_indirect:       # the address's second byte comes from the page of its first
    operands: {at: absolute}
    asm: jmp ($at)
    bits: 0110_1100 | at
    latency: 5
    does: pc = concat(mem[concat(at[15:8], at[7:0] + 1)], mem[at])
  jsr:
    operands: {to: absolute}
    bits: 0010_0000 | to
    latency: 6
    does: back = next - 1; mem[top(0)], mem[top(-1)] = back[15:8], back[7:0]; S -= 2; pc = to
  rts: {bits: 0110_0000, latency: 6, does: "pc = concat(mem[top(2)], mem[top(1)]) + 1; S += 2"}

  # Branches
  bpl: {form: Branch, op: 000, test: not N}
  bmi: {form: Branch, op: 001, test: N}
  bvc: {form: Branch, op: 010, test: not V}
  bvs: {form: Branch, op: 011, test: V}
  bcc: {form: Branch, op: 100, test: not C}
  bcs: {form: Branch, op: 101, test: C}
  bne: {form: Branch, op: 110, test: not Z}
  beq: {form: Branch, op: 111, test: Z}

  # Flags
  clc: {form: Implied, op: 0001_1000, does: C = 0}
  sec: {form: Implied, op: 0011_1000, does: C = 1}
  cli: {form: Implied, op: 0101_1000, does: I = 0}
  sei: {form: Implied, op: 0111_1000, does: I = 1}
  clv: {form: Implied, op: 1011_1000, does: V = 0}
  cld: {form: Implied, op: 1101_1000, does: D = 0}
  sed: {form: Implied, op: 1111_1000, does: D = 1}

  # The system
  nop: {form: Implied, op: 1110_1010, does: pass}
  brk:
    bits: 0000_0000
    latency: 7
    does: |
      back = next + 1
      mem[top(0)], mem[top(-1)], mem[top(-2)] = back[15:8], back[7:0], status()
      S, I, pc = S - 3, 1, mem16[0xfffe]
  rti: {form: Pull, bits: 0100_0000, latency: 6, does: "restore; pc = concat(mem[top(3)], mem[top(2)]); S += 3"}

assembly:
  parentheses: indirect
  numbers: {"$": 16, "%": 2, "0": 10}
  align: bytes
  data: {.word: 2, .addr: 2, .dword: 4}
  ignored: .setcpu
  directives:
    .code: .text
    .zeropage: .section .zeropage
    .res: .space
    .asciiz: .asciz
    .export: .globl
    .import: .extern
