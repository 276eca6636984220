# RISC-V RV32IM, with the ilp32 calling convention and Linux's system calls.
format: 1
word: 32
endian: little
elf:
  machine: 243
  attributes: {section: .riscv.attributes, vendor: riscv, tags: {4: 16, 5: rv32i2p1_m2p0}}
oracles:
  llvm-mc:  {triple: riscv32, flags: -mattr=+m}
  capstone: {arch: riscv, mode: riscv32}

registers:
  gpr:
    names: zero ra sp gp tp t0..t2 s0 s1 a0..a7 s2..s11 t3..t6
    also: x0..x31
    spellings: {fp: s0}
    hardwired: {zero: 0}

abi:
  stack: sp
  stack_align: 16
  link: ra
  frame: s0
  arguments: a0..a7
  results: a0 a1
  preserved: s0..s11
  reserved: gp tp
  indirect_above: 2

c:
  macros:
    __riscv: 1
    __riscv_xlen: 32
    __riscv_arch_test: 1
    __riscv_float_abi_soft: 1
    __riscv_cmodel_medlow: 1
    __riscv_i: 2001000
    __riscv_m:      {value: 2000000, needs: mul div}
    __riscv_mul:    {value: 1, needs: mul}
    __riscv_div:    {value: 1, needs: div}
    __riscv_muldiv: {value: 1, needs: mul div}

inline_asm:
  constraints: {I: simm12, J: {range: 0..0}, K: {unsigned: 5}, S: {signed: 32}}
  modifiers:
    z: {register: $x, constant: $x, names: {zero: 0}}
    i: {register: "", constant: i}
    N: {register: $code}

atomics:
  fence: fence iorw, iorw

operators:
  # A wider word extends the sign of an upper part, and so cannot reach every address.
  hi: {asm: "%hi($x)", value: "(x + 0x800)[31:12]",
       requires: "sext((x + 0x800)[31:0]) == x + 0x800"}
  lo: {asm: "%lo($x)", value: "sext(x[11:0])"}
  pcrel_hi: {asm: "%pcrel_hi($x)", value: "(x - pc + 0x800)[31:12]",
             requires: "sext((x - pc + 0x800)[31:0]) == x - pc + 0x800"}
  pcrel_lo: {asm: "%pcrel_lo($x)", value: "sext((x - pc)[11:0])", partner: pcrel_hi}

operands:
  simm12:   {signed: 12}
  shamt:    {unsigned: 5}
  upper20:  {unsigned: 20}
  branch13: {signed: 13, align: 2, relative: 0}
  jump21:   {signed: 21, align: 2, relative: 0}
  accesses:
    names: {w: 1, r: 2, rw: 3, o: 4, ow: 5, or: 6, orw: 7, i: 8,
            iw: 9, ir: 10, irw: 11, io: 12, iow: 13, ior: 14, iorw: 15}

forms:
  R:
    operands: {rd: gpr, rs1: gpr, rs2: gpr}
    asm: $name $rd, $rs1, $rs2
    bits: f7 rs2 rs1 f3 rd 0110011
  I:
    operands: {rd: gpr, rs1: gpr, imm: simm12}
    asm: $name $rd, $rs1, $imm
    bits: imm rs1 f3 rd 0010011
  Shift:
    operands: {rd: gpr, rs1: gpr, imm: shamt}
    asm: $name $rd, $rs1, $imm
    bits: f7 imm rs1 f3 rd 0010011
  Upper:
    operands: {rd: gpr, imm: upper20}
    asm: $name $rd, $imm
    bits: imm rd opcode
  Load:
    operands: {rd: gpr, rs1: gpr, imm: simm12}
    asm: $name $rd, $imm($rs1)
    bits: imm rs1 f3 rd 0000011
  Store:
    operands: {rs2: gpr, rs1: gpr, imm: simm12}
    asm: $name $rs2, $imm($rs1)
    bits: imm[11:5] rs2 rs1 f3 imm[4:0] 0100011
  Branch:
    operands: {rs1: gpr, rs2: gpr, to: branch13}
    asm: $name $rs1, $rs2, $to
    bits: to[12] to[10:5] rs2 rs1 f3 to[4:1] to[11] 1100011

functions:
  # SMT-LIB's quotient by zero is 1 for a negative dividend; RISC-V's is always -1.
  quotient(a, b): -1 if b == 0 else signed(a) // signed(b)

instructions:
  # Register and immediate
  addi:  {form: I, f3: 000, does: rd = rs1 + imm}
  slti:  {form: I, f3: 010, does: rd = signed(rs1) < signed(imm)}
  sltiu: {form: I, f3: 011, does: rd = rs1 < imm}
  xori:  {form: I, f3: 100, does: rd = rs1 ^ imm}
  ori:   {form: I, f3: 110, does: rd = rs1 | imm}
  andi:  {form: I, f3: 111, does: rd = rs1 & imm}
  slli:  {form: Shift, f7: 0000000, f3: 001, does: rd = rs1 << imm}
  srli:  {form: Shift, f7: 0000000, f3: 101, does: rd = rs1 >> imm}
  srai:  {form: Shift, f7: 0100000, f3: 101, does: rd = signed(rs1) >> imm}
  lui:   {form: Upper, opcode: 0110111, does: rd = imm << 12}
  auipc: {form: Upper, opcode: 0010111, does: rd = pc + (imm << 12)}

  # Register and register
  add:  {form: R, f7: 0000000, f3: 000, does: rd = rs1 + rs2}
  sub:  {form: R, f7: 0100000, f3: 000, does: rd = rs1 - rs2}
  sll:  {form: R, f7: 0000000, f3: 001, does: "rd = rs1 << rs2[4:0]"}
  slt:  {form: R, f7: 0000000, f3: 010, does: rd = signed(rs1) < signed(rs2)}
  sltu: {form: R, f7: 0000000, f3: 011, does: rd = rs1 < rs2}
  xor:  {form: R, f7: 0000000, f3: 100, does: rd = rs1 ^ rs2}
  srl:  {form: R, f7: 0000000, f3: 101, does: "rd = rs1 >> rs2[4:0]"}
  sra:  {form: R, f7: 0100000, f3: 101, does: "rd = signed(rs1) >> rs2[4:0]"}
  or:   {form: R, f7: 0000000, f3: 110, does: rd = rs1 | rs2}
  and:  {form: R, f7: 0000000, f3: 111, does: rd = rs1 & rs2}

  # Control transfer
  jal:
    operands: {rd: gpr, to: jump21}
    asm: jal $rd, $to
    bits: to[20] to[10:1] to[11] to[19:12] rd 1101111
    does: rd = next; pc = to
  jalr:
    operands: {rd: gpr, rs1: gpr, imm: simm12}
    asm: jalr $rd, $imm($rs1)
    bits: imm rs1 000 rd 1100111
    does: rd = next; pc = (rs1 + imm) & ~1
  beq:  {form: Branch, f3: 000, does: pc = to if rs1 == rs2 else next}
  bne:  {form: Branch, f3: 001, does: pc = to if rs1 != rs2 else next}
  blt:  {form: Branch, f3: 100, does: pc = to if signed(rs1) < signed(rs2) else next}
  bge:  {form: Branch, f3: 101, does: pc = to if signed(rs1) >= signed(rs2) else next}
  bltu: {form: Branch, f3: 110, does: pc = to if rs1 < rs2 else next}
  bgeu: {form: Branch, f3: 111, does: pc = to if rs1 >= rs2 else next}

  # Loads and stores
  lb:  {form: Load,  f3: 000, does: "rd = sext(mem8[rs1 + imm])"}
  lh:  {form: Load,  f3: 001, does: "rd = sext(mem16[rs1 + imm])"}
  lw:  {form: Load,  f3: 010, does: "rd = sext(mem32[rs1 + imm])"}
  lbu: {form: Load,  f3: 100, does: "rd = zext(mem8[rs1 + imm])"}
  lhu: {form: Load,  f3: 101, does: "rd = zext(mem16[rs1 + imm])"}
  sb:  {form: Store, f3: 000, does: "mem8[rs1 + imm] = rs2"}
  sh:  {form: Store, f3: 001, does: "mem16[rs1 + imm] = rs2"}
  sw:  {form: Store, f3: 010, does: "mem32[rs1 + imm] = rs2"}

  # Memory ordering and the environment
  fence:
    operands: {before: accesses, after: accesses}
    asm: fence $before, $after
    bits: 0000 before after 00000 000 00000 0001111
    does: barrier()
  ecall:
    bits: 000000000000 00000 000 00000 1110011
    does: |
      if a7 == 93: exit(a0)
      elif a7 == 64: a0 = write(a0, a1, a2)
      elif a7 == 63: a0 = read(a0, a1, a2)
      elif a7 == 94: exit(a0)
      else: fault()
  ebreak: {bits: 000000000001 00000 000 00000 1110011, does: fault()}

  # The M extension
  mul:    {form: R, f7: 0000001, f3: 000, latency: 3,  does: rd = rs1 * rs2}
  mulh:   {form: R, f7: 0000001, f3: 001, latency: 3,  does: "rd = mulh(signed(rs1), signed(rs2))"}
  mulhsu:
    {form: R, f7: 0000001, f3: 010, latency: 3,
     does: "rd = (sext(rs1, 2 * width) * zext(rs2, 2 * width)) >> width"}
  mulhu:  {form: R, f7: 0000001, f3: 011, latency: 3,  does: "rd = mulh(rs1, rs2)"}
  div:    {form: R, f7: 0000001, f3: 100, latency: 20, does: "rd = quotient(rs1, rs2)"}
  divu:   {form: R, f7: 0000001, f3: 101, latency: 20, does: rd = rs1 // rs2}
  rem:    {form: R, f7: 0000001, f3: 110, latency: 20, does: rd = signed(rs1) % signed(rs2)}
  remu:   {form: R, f7: 0000001, f3: 111, latency: 20, does: rd = rs1 % rs2}

aliases:
  nop:             addi zero, zero, 0
  li $rd, $x:
    - addi $rd, zero, $x
    - lui $rd, ${zext(x[31:12]) if x[11:0] == 0 else -1}   # -1 is illegal, so the next is tried
    - |
      lui $rd, %hi($x)
      addi $rd, $rd, %lo($x)
  mv $rd, $rs:     addi $rd, $rs, 0
  not $rd, $rs:    xori $rd, $rs, -1
  neg $rd, $rs:    sub $rd, zero, $rs
  seqz $rd, $rs:   sltiu $rd, $rs, 1
  snez $rd, $rs:   sltu $rd, zero, $rs
  sltz $rd, $rs:   slt $rd, $rs, zero
  sgtz $rd, $rs:   slt $rd, zero, $rs
  beqz $rs, $to:   beq $rs, zero, $to
  bnez $rs, $to:   bne $rs, zero, $to
  blez $rs, $to:   bge zero, $rs, $to
  bgez $rs, $to:   bge $rs, zero, $to
  bltz $rs, $to:   blt $rs, zero, $to
  bgtz $rs, $to:   blt zero, $rs, $to
  j $to:           jal zero, $to
  jal $to:         jal ra, $to
  ret:             jalr zero, 0(ra)
  jr $rs:          jalr zero, 0($rs)
  jalr $rs:        jalr ra, 0($rs)
  fence:           fence iorw, iorw

  # These are read, but never printed.
  bgt $a, $b, $to:     {printed: false, means: "blt $b, $a, $to"}
  ble $a, $b, $to:     {printed: false, means: "bge $b, $a, $to"}
  bgtu $a, $b, $to:    {printed: false, means: "bltu $b, $a, $to"}
  bleu $a, $b, $to:    {printed: false, means: "bgeu $b, $a, $to"}
  sgt $rd, $a, $b:     {printed: false, means: "slt $rd, $b, $a"}
  sgtu $rd, $a, $b:    {printed: false, means: "sltu $rd, $b, $a"}
  zext.b $rd, $rs:     {printed: false, means: "andi $rd, $rs, 255"}
  jr $imm($rs):        {printed: false, means: "jalr zero, $imm($rs)"}
  jalr $imm($rs):      {printed: false, means: "jalr ra, $imm($rs)"}
  jalr $rd, $rs, $imm: {printed: false, means: "jalr $rd, $imm($rs)"}
  call $to:            {printed: false, means: "jal ra, $to"}
  tail $to:            {printed: false, means: "jal zero, $to"}
  la $rd, $x:          {printed: false, means: "lui $rd, %hi($x)\naddi $rd, $rd, %lo($x)"}
  lla $rd, $x:         {printed: false, means: "lui $rd, %hi($x)\naddi $rd, $rd, %lo($x)"}

assembly:
  formats:
    r:  {asm: ".insn r $op, $f3, $f7, $rd, $rs1, $rs2", bits: f7 rs2 rs1 f3 rd op,
         operands: {op: &opcode {unsigned: 7, names: {
           LOAD: 0x03, LOAD_FP: 0x07, CUSTOM_0: 0x0b, MISC_MEM: 0x0f, OP_IMM: 0x13, AUIPC: 0x17,
           OP_IMM_32: 0x1b, STORE: 0x23, STORE_FP: 0x27, CUSTOM_1: 0x2b, AMO: 0x2f, OP: 0x33,
           LUI: 0x37, OP_32: 0x3b, MADD: 0x43, MSUB: 0x47, NMSUB: 0x4b, NMADD: 0x4f, OP_FP: 0x53,
           OP_V: 0x57, CUSTOM_2: 0x5b, BRANCH: 0x63, JALR: 0x67, JAL: 0x6f, SYSTEM: 0x73,
           CUSTOM_3: 0x7b}},
           f3: &f3 {unsigned: 3}, f7: {unsigned: 7}, rd: gpr, rs1: gpr, rs2: gpr}}
    r4: {asm: ".insn r4 $op, $f3, $f2, $rd, $rs1, $rs2, $rs3", bits: rs3 f2 rs2 rs1 f3 rd op,
         also: ".insn r $op, $f3, $f2, $rd, $rs1, $rs2, $rs3",
         operands: {op: *opcode, f3: *f3, f2: {unsigned: 2}, rd: gpr, rs1: gpr, rs2: gpr, rs3: gpr}}
    i:  {asm: ".insn i $op, $f3, $rd, $rs1, $imm", bits: imm rs1 f3 rd op,
         also: [".insn i $op, $f3, $rd, $imm($rs1)", ".insn i $op, $f3, $rd, ($rs1)"],
         operands: {op: *opcode, f3: *f3, rd: gpr, rs1: gpr, imm: simm12}}
    s:  {asm: ".insn s $op, $f3, $rs2, $imm($rs1)", bits: "imm[11:5] rs2 rs1 f3 imm[4:0] op",
         also: ".insn s $op, $f3, $rs2, ($rs1)",
         operands: {op: *opcode, f3: *f3, rs2: gpr, rs1: gpr, imm: simm12}}
    b:  {asm: ".insn b $op, $f3, $rs1, $rs2, $to", also: ".insn sb $op, $f3, $rs1, $rs2, $to",
         bits: "to[12] to[10:5] rs2 rs1 f3 to[4:1] to[11] op",
         operands: {op: *opcode, f3: *f3, rs1: gpr, rs2: gpr, to: branch13}}
    u:  {asm: ".insn u $op, $rd, $imm", bits: imm rd op,
         operands: {op: *opcode, rd: gpr, imm: upper20}}
    j:  {asm: ".insn j $op, $rd, $to", also: ".insn uj $op, $rd, $to",
         bits: "to[20] to[10:1] to[11] to[19:12] rd op",
         operands: {op: *opcode, rd: gpr, to: jump21}}
    word: {asm: .insn $x, also: ".insn 4, $x", bits: x, operands: {x: {unsigned: 32}},
           requires: x & 3 == 3}

  pseudos:
    li $rd, $x:
      - addi $rd, zero, $x
      - lui $rd, ${zext(x[31:12])} ${if x[11:0] == 0}
      - |
        addi $rd, zero, ${signed(x) >> ctz(x)} ${if (signed(x) >> ctz(x)) + 32 & ~63 == 0}
        slli $rd, $rd, ${ctz(x)}
      - |
        lui $rd, %hi($x)
        addi $rd, $rd, %lo($x)

    # Addresses relative to the pc. In a second line, `. - 4` is the `auipc`.
    la $rd, $x:  &address
      - li $rd, ${x + 0}   # only a constant can be computed here
      - "auipc $rd, %hi($x - .)\naddi $rd, $rd, %lo($x - (. - 4))"
      - "lui $rd, %hi($x)\naddi $rd, $rd, %lo($x)"   # for a core without `auipc`
    lla $rd, $x: *address
    call $to:      "auipc ra, %hi($to - .)\njalr ra, %lo($to - (. - 4))(ra)"
    tail $to:      "auipc t1, %hi($to - .)\njalr zero, %lo($to - (. - 4))(t1)"
    call $rd, $to: "auipc $rd, %hi($to - .)\njalr $rd, %lo($to - (. - 4))($rd)"
    jump $to, $rt: "auipc $rt, %hi($to - .)\njalr zero, %lo($to - (. - 4))($rt)"
    auipc $rd, %got_pcrel_hi($x): auipc $rd, %pcrel_hi(${pool(x)})   # the pool serves as the GOT
    $call ${to...}@plt: {for: {call: call tail}, means: "$call ${to...}"}
    $access $r, ($rs):  {for: {access: lb lh lw lbu lhu sb sh sw jalr}, means: "$access $r, 0($rs)"}
    $load $rd, $x:
      for: {load: lb lh lw lbu lhu}
      means: "auipc $rd, %hi($x - .)\n$load $rd, %lo($x - (. - 4))($rd)"
    $store $rs, $x, $rt:
      for: {store: sb sh sw}
      means: "auipc $rt, %hi($x - .)\n$store $rs, %lo($x - (. - 4))($rt)"

    # A branch that does not reach
    $branch $a, $b, $to:
      for: {branch opposite: [beq bne, bne beq, blt bge, bge blt, bltu bgeu, bgeu bltu]}
      means: "$opposite $a, $b, . + 8\njal zero, $to"

    $op $rd, $rs, $x:
      for: {op with: [add addi, and andi, or ori, xor xori, sll slli, srl srli, sra srai,
                      slt slti, sltu sltiu]}
      means: $with $rd, $rs, $x
    $jump ($rs):     {for: {jump: jr jalr}, means: $jump 0($rs)}
    jr $rs, $imm:    jalr zero, $imm($rs)
    jalr $a, $b:     ["jalr $a, 0($b)", "jalr ra, $b($a)"]
    move $rd, $rs:   addi $rd, $rs, 0
    sext.b $rd, $rs: "slli $rd, $rs, ${width - 8}\nsrai $rd, $rd, ${width - 8}"
    sext.h $rd, $rs: "slli $rd, $rs, ${width - 16}\nsrai $rd, $rd, ${width - 16}"
    zext.h $rd, $rs: "slli $rd, $rs, ${width - 16}\nsrli $rd, $rd, ${width - 16}"
    scall:           ecall
    sbreak:          ebreak
    unimp:           .insn 0xc0001073
    fence.i:         .insn 0x0000100f

peepholes:
  merge-addi:
    match: ["addi $a, $b, $i", "addi $c, $a, $j"]
    if: dead(a) or a is c
    replace: addi $c, $b, ${i + j}
  reload:
    match: ["sw $a, $i($p)", "lw $a, $i($p)"]
    replace: sw $a, $i($p)
  load-after-store:
    match: ["sw $a, $i($p)", "lw $b, $i($p)"]
    replace: ["sw $a, $i($p)", "mv $b, $a"]
