# toy: a small 32-bit machine, written to be read from top to bottom and then copied.
#
# It has sixteen registers, none of them zero; comparisons that set one flag, T; and no divide.
# Nothing here tells the compiler which instruction to use for what. It works that out from each
# instruction's `does`, and builds whatever is missing, such as division, from what there is.
format: 1
word: 32
endian: little

# 1. Registers come in classes. A register's number in an encoding is its place in `names`.
registers:
  gpr:
    names: r0..r15
    spellings: {fp: r13, lr: r14, sp: r15}
  flag: {bits: 1, names: T}

# 2. Operand types say which numbers an operand takes. From one line come the width of its field,
# the assembler's range check and the linker's relocation.
operands:
  simm16: {signed: 16}
  uimm16: {unsigned: 16}
  count:  {unsigned: 5}
  label:  {signed: 26, align: 4, relative: 4}   # counted from the next instruction

# An address is too wide for one instruction, so these operators let assembly name its halves.
operators:
  low:  {asm: "%low($x)",  value: "sext(x[15:0])"}
  high: {asm: "%high($x)", value: "x[31:16]"}

# 3. A variant table multiplies an instruction by its rows. Wherever the table's name appears in
# `asm`, `bits` or `does`, each row puts its own. So one `add` below gives both `add r1, r2, r3`
# and `add r1, r2, 5`. Other keys, such as `i` here, are fields: text for the instruction to use.
variants:
  source:
    reg: {operands: {rb: gpr},     asm: $rb,  i: 0, bits: 000000000000 rb, does: rb}
    imm: {operands: {imm: simm16}, asm: $imm, i: 1, bits: imm,             does: imm}
  amount:
    reg: {operands: {rb: gpr},     asm: $rb,  i: 0, bits: 000000000000 rb, does: "rb[4:0]"}
    imm: {operands: {n: count},    asm: $n,   i: 1, bits: 00000000000 n,   does: n}

# 4. A form holds what a family of instructions shares. `asm` both prints and parses. `bits` runs
# from the most significant bit, and `op` is a field that each instruction must fill in.
forms:
  Arithmetic:
    variants: source
    operands: {rd: gpr, ra: gpr}
    asm: $name $rd, $ra, $source
    bits: 000 op i rd ra source
  Shift:
    variants: amount
    operands: {rd: gpr, ra: gpr}
    asm: $name $rd, $ra, $amount
    bits: 001 op i rd ra amount
  Compare:
    variants: source
    operands: {ra: gpr}
    asm: $name $ra, $source
    bits: 010 op i 0000 ra source
  Memory:
    variants: source
    operands: {rd: gpr, ra: gpr}
    asm: $name $rd, [$ra + $source]
    bits: 011 op i rd ra source
  Branch:
    operands: {to: label}
    asm: $name $to
    bits: 101 op 0 to
  Indirect:
    operands: {ra: gpr}
    asm: $name $ra
    bits: 101 op 1 0000 ra 0000000000000000

# 5. `does` is the meaning, in Python's syntax. Values are unsigned unless wrapped in signed().
# Inside {}, YAML needs quotes around a value that has a comma or brackets.
instructions:
  add:   {form: Arithmetic, op: 0000, does: rd = ra + source}
  sub:   {form: Arithmetic, op: 0001, does: rd = ra - source}
  and:   {form: Arithmetic, op: 0010, does: rd = ra & source}
  or:    {form: Arithmetic, op: 0011, does: rd = ra | source}
  xor:   {form: Arithmetic, op: 0100, does: rd = ra ^ source}
  mul:   {form: Arithmetic, op: 0101, does: rd = ra * source, latency: 3}

  shl:   {form: Shift, op: 0000, does: rd = ra << amount}
  shr:   {form: Shift, op: 0001, does: rd = ra >> amount}
  sar:   {form: Shift, op: 0010, does: rd = signed(ra) >> amount}

  # A register named in `does`, like T, is an operand that the assembly does not show.
  cmpeq: {form: Compare, op: 0000, does: T = ra == source}
  cmplt: {form: Compare, op: 0001, does: T = signed(ra) < signed(source)}
  cmplo: {form: Compare, op: 0010, does: T = ra < source}

  # A narrow value is extended with zeros, unless sext() says otherwise. A store keeps the low bits.
  ldb:   {form: Memory, op: 0000, does: "rd = mem8[ra + source]"}
  ldh:   {form: Memory, op: 0001, does: "rd = mem16[ra + source]"}
  ldw:   {form: Memory, op: 0010, does: "rd = mem32[ra + source]"}
  ldsb:  {form: Memory, op: 0100, does: "rd = sext(mem8[ra + source])"}
  ldsh:  {form: Memory, op: 0101, does: "rd = sext(mem16[ra + source])"}
  stb:   {form: Memory, op: 1000, does: "mem8[ra + source] = rd"}
  sth:   {form: Memory, op: 1001, does: "mem16[ra + source] = rd"}
  stw:   {form: Memory, op: 1010, does: "mem32[ra + source] = rd"}

  # An instruction needs no form. `movhi` writes half of a register and keeps the rest, so `mov`
  # and then `movhi` make any constant or address.
  mov:
    variants: source
    operands: {rd: gpr}
    asm: mov $rd, $source
    bits: 100 0000 i rd 0000 source
    does: rd = source
  movhi:
    operands: {rd: gpr, imm: uimm16}
    asm: movhi $rd, $imm
    bits: 100 0001 1 rd 0000 imm
    does: rd[31:16] = imm
  sel:
    operands: {rd: gpr, ra: gpr, rb: gpr}
    asm: sel $rd, $ra, $rb
    bits: 100 0010 0 rd ra 000000000000 rb
    does: rd = ra if T else rb

  # Assigning to `pc` jumps, and `next` is the address of the next instruction. All statements of
  # an instruction read the old state, so `callr lr` goes where lr pointed before.
  b:     {form: Branch,   op: 0000, does: pc = to}
  bt:    {form: Branch,   op: 0001, does: pc = to if T else next}
  bf:    {form: Branch,   op: 0010, does: pc = next if T else to}
  call:  {form: Branch,   op: 0011, does: lr = next; pc = to}
  jump:  {form: Indirect, op: 0000, does: pc = ra}
  callr: {form: Indirect, op: 0011, does: lr = next; pc = ra}

  trap:  {bits: 11111111 000000000000000000000000, does: fault()}

# With the above, `isaforge asm`, `disasm` and `run` already work on assembly.

# 6. Aliases are other spellings. Of a list, the first that is legal is taken.
aliases:
  nop: mov r0, r0
  ret: jump lr
  not $rd, $ra: xor $rd, $ra, -1
  li $rd, $x:
    - mov $rd, $x
    - |
      mov $rd, %low($x)
      movhi $rd, %high($x)

# 7. Devices are addresses. The C library prints, reads and exits through these.
memory:
  start:  0x10000
  size:   64M
  output: 0xffffff00
  input:  0xffffff04
  exit:   0xffffff08

# 8. C needs one more thing: how functions call each other.
abi:
  stack: sp
  stack_align: 8
  link: lr
  frame: fp
  arguments: r0..r5
  results: r0 r1
  preserved: r7..r13

# 9. Peepholes tidy up after register allocation, in the assembly defined above. `$a` matches any
# operand, and the same one wherever it comes again. `isaforge check` proves each rule from `does`:
# take an `if` away, and it shows you registers and values for which the rule is then wrong.
peepholes:
  reload:
    match: |
      stw $a, [$p + $x]
      ldw $a, [$p + $x]
    replace: stw $a, [$p + $x]

  # Rules are tried from the top, so this one sees only what the first leaves.
  load-after-store:
    match: |
      stw $a, [$p + $x]
      ldw $b, [$p + $x]
    replace: |
      stw $a, [$p + $x]
      mov $b, $a

  # `for` makes one rule of a family. dead(t) says that nothing reads t before it is next written.
  compute-in-place:
    for: {op: add sub and or xor mul shl shr sar}
    match: |
      $op $t, $a, $x
      mov $d, $t
    if: dead(t)
    replace: $op $d, $a, $x

  # ${...} computes an operand. If the sum does not fit the instruction, the code stays as it was.
  merge-add:
    match: |
      add $t, $a, $i
      add $d, $t, $j
    if: dead(t) or t is d
    replace: add $d, $a, ${i + j}
