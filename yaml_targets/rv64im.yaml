# RISC-V RV64IM, with the lp64 calling convention: RV32IM with a wider word, and what that adds.
format: 1
extends: rv32im
word: 64
elf:
  attributes: {section: .riscv.attributes, vendor: riscv, tags: {4: 16, 5: rv64i2p1_m2p0}}
oracles:
  llvm-mc:  {triple: riscv64, flags: -mattr=+m}
  capstone: {arch: riscv, mode: riscv64}

c:
  macros:
    __riscv: 1
    __riscv_xlen: 64
    __riscv_arch_test: 1
    __riscv_float_abi_soft: 1
    __riscv_cmodel_medlow: 1
    __riscv_i: 2001000
    __riscv_m:      {value: 2000000, needs: mul div}
    __riscv_mul:    {value: 1, needs: mul}
    __riscv_div:    {value: 1, needs: div}
    __riscv_muldiv: {value: 1, needs: mul div}

inline_asm:
  constraints: {S: {signed: 64}}

operands:
  shamt:  {unsigned: 6}
  shamtw: {unsigned: 5}

forms:
  Shift:
    operands: {rd: gpr, rs1: gpr, imm: shamt}
    asm: $name $rd, $rs1, $imm
    bits: f7[6:1] imm rs1 f3 rd 0010011
  # These compute with the low halves, a and b, and extend the result's sign.
  Word:
    a: rs1[31:0]
    does: rd = sext(result)
  RW:
    form: R Word
    b: rs2[31:0]
    bits: f7 rs2 rs1 f3 rd 0111011
  ShiftW:
    form: Word
    operands: {rd: gpr, rs1: gpr, imm: shamtw}
    asm: $name $rd, $rs1, $imm
    bits: f7 imm rs1 f3 rd 0011011

instructions:
  lui:   {form: Upper, opcode: 0110111, does: "rd = sext((imm << 12)[31:0])"}
  auipc: {form: Upper, opcode: 0010111, does: "rd = pc + sext((imm << 12)[31:0])"}
  sll:   {form: R, f7: 0000000, f3: 001, does: "rd = rs1 << rs2[5:0]"}
  srl:   {form: R, f7: 0000000, f3: 101, does: "rd = rs1 >> rs2[5:0]"}
  sra:   {form: R, f7: 0100000, f3: 101, does: "rd = signed(rs1) >> rs2[5:0]"}

  lwu:   {form: Load,  f3: 110, does: "rd = zext(mem32[rs1 + imm])"}
  ld:    {form: Load,  f3: 011, does: "rd = mem64[rs1 + imm]"}
  sd:    {form: Store, f3: 011, does: "mem64[rs1 + imm] = rs2"}

  addiw: {form: I Word, bits: imm rs1 000 rd 0011011, result: "a + imm[31:0]"}
  slliw: {form: ShiftW, f7: 0000000, f3: 001, result: "a << imm[4:0]"}
  srliw: {form: ShiftW, f7: 0000000, f3: 101, result: "a >> imm[4:0]"}
  sraiw: {form: ShiftW, f7: 0100000, f3: 101, result: "signed(a) >> imm[4:0]"}
  addw:  {form: RW, f7: 0000000, f3: 000, result: a + b}
  subw:  {form: RW, f7: 0100000, f3: 000, result: a - b}
  sllw:  {form: RW, f7: 0000000, f3: 001, result: "a << b[4:0]"}
  srlw:  {form: RW, f7: 0000000, f3: 101, result: "a >> b[4:0]"}
  sraw:  {form: RW, f7: 0100000, f3: 101, result: "signed(a) >> b[4:0]"}

  mulw:  {form: RW, f7: 0000001, f3: 000, latency: 3,  result: a * b}
  divw:  {form: RW, f7: 0000001, f3: 100, latency: 20, result: "quotient(a, b)"}
  divuw: {form: RW, f7: 0000001, f3: 101, latency: 20, result: a // b}
  remw:  {form: RW, f7: 0000001, f3: 110, latency: 20, result: signed(a) % signed(b)}
  remuw: {form: RW, f7: 0000001, f3: 111, latency: 20, result: a % b}

aliases:
  sext.w $rd, $rs: addiw $rd, $rs, 0
  negw $rd, $rs:   subw $rd, zero, $rs
  # An operand of -1 makes a choice illegal, so that the next is tried.
  li $rd, $x:
    - addi $rd, zero, $x
    - lui $rd, ${zext(x[31:12]) if x == sext(x[31:0]) and x[11:0] == 0 else -1}
    - |
      lui $rd, ${zext((x + 0x800)[31:12]) if x == sext(x[31:0]) else -1}
      addiw $rd, $rd, ${sext(x[11:0])}
    - |
      li $rd, ${signed(x + 0x800) >> 12}
      slli $rd, $rd, 12
      addi $rd, $rd, ${sext(x[11:0])}

assembly:
  pseudos:
    # `.li` builds a constant from its top down. `li` also tries others that are one step from it.
    li $rd, $x:
      shortest: true
      means:
        - addi $rd, zero, $x
        - |
          addi $rd, zero, ${signed(x) >> ctz(x)} ${if (signed(x) >> ctz(x)) + 32 & ~63 == 0}
          slli $rd, $rd, ${ctz(x)} ${if x[11:0] != 0}
        - .li $rd, $x
        - |
          .li $rd, ${signed(x) >> ctz(x)} ${if x[11:0] != 0 and not x[0]}
          slli $rd, $rd, ${ctz(x)}
        - |
          .li $rd, ${x + 0x800 - (x & 0xfff)} ${if x[11:0] != 0 and x[12:11] == 2}
          addi $rd, $rd, ${(x & 0xfff) - 0x800}
        - ".li $rd, ${~(~x << clz(x))} ${if signed(x) > 0}\nsrli $rd, $rd, ${clz(x)}"
        - ".li $rd, ${x << clz(x)} ${if signed(x) > 0}\nsrli $rd, $rd, ${clz(x)}"
        - ".li $rd, ${~(x << clz(~x))} ${if x[63]}\nsrli $rd, $rd, ${clz(~x)}\nnot $rd, $rd"
        - ".li $rd, ${~x << clz(~x)} ${if x[63]}\nsrli $rd, $rd, ${clz(~x)}\nnot $rd, $rd"
    .li $rd, $x:
      - addi $rd, zero, ${x + 0}
      - lui $rd, ${zext(x[31:12])} ${if x == sext(x[31:0]) and x[11:0] == 0}
      - |
        lui $rd, ${zext((x + 0x800)[31:12])} ${if x == sext(x[31:0])}
        addiw $rd, $rd, ${sext(x[11:0])}
      - ".li $rd, ${x - sext(x[11:0])} ${if x[11:0] != 0}\naddi $rd, $rd, ${sext(x[11:0])}"
      - |
        lui $rd, ${signed(x) >> ctz(x) & 0xfffff} ${if (signed(x) >> ctz(x)) + 0x800 & ~0xfff != 0}
        slli $rd, $rd, ${ctz(x) - 12} ${if (signed(x) >> ctz(x)) + 0x80000 & ~0xfffff == 0}
      - ".li $rd, ${signed(x) >> ctz(x)} ${if x != 0}\nslli $rd, $rd, ${ctz(x)}"

    $wide $r, ($rs): {for: {wide: lwu ld sd}, means: "$wide $r, 0($rs)"}
    $wide $rd, $x:
      for: {wide: lwu ld}
      means: "auipc $rd, %hi($x - .)\n$wide $rd, %lo($x - (. - 4))($rd)"
    sd $rs, $x, $rt: "auipc $rt, %hi($x - .)\nsd $rs, %lo($x - (. - 4))($rt)"
    ${op}w $rd, $rs, $x: {for: {op: add sll srl sra}, means: "${op}iw $rd, $rs, $x"}
    zext.w $rd, $rs: "slli $rd, $rs, 32\nsrli $rd, $rd, 32"

peepholes:
  reload:
    match: ["sd $a, $i($p)", "ld $a, $i($p)"]
    replace: sd $a, $i($p)
  load-after-store:
    for: {store load move: [sd ld mv, sw lw sext.w]}
    match: ["$store $a, $i($p)", "$load $b, $i($p)"]
    replace: ["$store $a, $i($p)", "$move $b, $a"]
