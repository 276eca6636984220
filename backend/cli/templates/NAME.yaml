# NAME: a small 32-bit machine that runs C. Change anything, then ask what it broke or bought:
#
#   isaforge check -t NAME.yaml
#   isaforge run -t NAME.yaml hello.c
#   isaforge test tests
format: 1
word: 32
endian: little

registers:
  gpr:
    names: r0..r15
    hardwired: {r0: 0}
    spellings: {fp: r13, lr: r14, sp: r15}

operands:
  simm16: {signed: 16}
  uimm16: {unsigned: 16}
  near:   {signed: 18, align: 4, relative: 0}
  far:    {signed: 26, align: 4, relative: 0}

# What families of instructions share. `bits` starts at the most significant bit, and each
# instruction fills in `op`. By default the syntax is the name, then the operands with commas.
forms:
  Register:
    operands: {rd: gpr, ra: gpr, rb: gpr}
    bits: 0000 op rd ra rb 000000000000
  Immediate:
    operands: {rd: gpr, ra: gpr, imm: simm16}
    bits: 0001 op rd ra imm
  Memory:
    operands: {rd: gpr, ra: gpr, offset: simm16}
    asm: $name $rd, $offset($ra)
    bits: 0010 op rd ra offset
  Branch:
    operands: {ra: gpr, rb: gpr, to: near}
    bits: 0011 op ra rb to
    does: pc = to if taken else next

# The compiler works from `does`, and builds what is missing, such as multiplication, from these.
instructions:
  add:  {form: Register, op: 0000, does: rd = ra + rb}
  sub:  {form: Register, op: 0001, does: rd = ra - rb}
  and:  {form: Register, op: 0010, does: rd = ra & rb}
  or:   {form: Register, op: 0011, does: rd = ra | rb}
  xor:  {form: Register, op: 0100, does: rd = ra ^ rb}
  shl:  {form: Register, op: 0101, does: "rd = ra << rb[4:0]"}
  shr:  {form: Register, op: 0110, does: "rd = ra >> rb[4:0]"}
  sar:  {form: Register, op: 0111, does: "rd = signed(ra) >> rb[4:0]"}
  # mul: {form: Register, op: 1000, does: rd = ra * rb, latency: 3}

  addi: {form: Immediate, op: 0000, does: rd = ra + imm}
  andi: {form: Immediate, op: 0001, does: rd = ra & imm}
  lui:  {operands: {rd: gpr, imm: uimm16}, bits: 0001 1111 rd 0000 imm, does: rd = imm << 16}

  ldw:  {form: Memory, op: 0000, does: "rd = mem32[ra + offset]"}
  ldb:  {form: Memory, op: 0001, does: "rd = mem8[ra + offset]"}
  stw:  {form: Memory, op: 1000, does: "mem32[ra + offset] = rd"}
  stb:  {form: Memory, op: 1001, does: "mem8[ra + offset] = rd"}

  beq:  {form: Branch, op: 0000, taken: ra == rb}
  bne:  {form: Branch, op: 0001, taken: ra != rb}
  blt:  {form: Branch, op: 0010, taken: signed(ra) < signed(rb)}
  bltu: {form: Branch, op: 0011, taken: ra < rb}
  jal:  {operands: {rd: gpr, to: far}, bits: 0100 rd to, does: rd = next; pc = to}
  jalr: {operands: {rd: gpr, ra: gpr}, bits: 0101 0000 rd ra 0000000000000000, does: rd = next; pc = ra}

aliases:
  mov $rd, $ra: add $rd, $ra, r0
  jmp $to: jal r0, $to
  call $to: jal lr, $to
  ret: jalr r0, lr

# The C library prints, reads and exits through these addresses.
memory:
  output: 0xffffff00
  input:  0xffffff04
  exit:   0xffffff08

abi:
  stack: sp
  stack_align: 8
  link: lr
  frame: fp
  arguments: r1..r6
  results: r1 r2
  preserved: r8..r13
