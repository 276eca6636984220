# RV32IM with Zbb, the basic bit-manipulation extension.
format: 1
extends: rv32im
elf:
  attributes: {tags: {5: rv32i2p1_m2p0_zbb1p0}}
c: {macros: {__riscv_zbb: 1000000}}
oracles:
  llvm-mc: {triple: riscv32, flags: -mattr=+m -mattr=+zbb}

assembly:
  pseudos:
    ror $rd, $rs, $n: rori $rd, $rs, $n

forms:
  Unary:
    operands: {rd: gpr, rs1: gpr}
    asm: $name $rd, $rs1
    bits: f12 rs1 f3 rd opcode
    opcode: 0010011

instructions:
  # Logic with a negated operand
  andn: {form: R, f7: 0100000, f3: 111, does: rd = rs1 & ~rs2}
  orn:  {form: R, f7: 0100000, f3: 110, does: rd = rs1 | ~rs2}
  xnor: {form: R, f7: 0100000, f3: 100, does: rd = ~(rs1 ^ rs2)}

  # Counting bits
  clz:  {form: Unary, f12: 011000000000, f3: 001, does: rd = clz(rs1)}
  ctz:  {form: Unary, f12: 011000000001, f3: 001, does: rd = ctz(rs1)}
  cpop: {form: Unary, f12: 011000000010, f3: 001, does: rd = popcount(rs1)}

  # Minimum and maximum
  min:  {form: R, f7: 0000101, f3: 100, does: "rd = min(signed(rs1), signed(rs2))"}
  minu: {form: R, f7: 0000101, f3: 101, does: "rd = min(rs1, rs2)"}
  max:  {form: R, f7: 0000101, f3: 110, does: "rd = max(signed(rs1), signed(rs2))"}
  maxu: {form: R, f7: 0000101, f3: 111, does: "rd = max(rs1, rs2)"}

  # Extension
  sext.b: {form: Unary, f12: 011000000100, f3: 001, does: "rd = sext(rs1[7:0])"}
  sext.h: {form: Unary, f12: 011000000101, f3: 001, does: "rd = sext(rs1[15:0])"}
  zext.h: {form: Unary, f12: 000010000000, f3: 100, opcode: 0110011, does: "rd = zext(rs1[15:0])"}

  # Rotation
  rol:  {form: R,     f7: 0110000, f3: 001, does: "rd = rotl(rs1, rs2)"}
  ror:  {form: R,     f7: 0110000, f3: 101, does: "rd = rotr(rs1, rs2)"}
  rori: {form: Shift, f7: 0110000, f3: 101, does: "rd = rotr(rs1, imm)"}

  # Bytes
  rev8: {form: Unary, f12: 011010011000, f3: 101, does: rd = bswap(rs1)}
  orc.b:
    form: Unary
    f12: 001010000111
    f3: 101
    does: |
      for i in range(0, 32, 8):
        rd[i + 7:i] = 0xff if rs1[i + 7:i] != 0 else 0
