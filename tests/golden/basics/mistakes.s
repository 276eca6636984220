# RUN: not isaforge asm -t rv32im %s 2>&1 | FileCheck %s
again:
  adddi a0, a0, 1
  addi a0, a0, 2048
  lw a0, 4(a1
again:
# CHECK: error: unknown instruction 'adddi'; did you mean 'addi'?
# CHECK: error: imm must be a number from -2048 to 2047, not 2048; the nearest form is 'addi rd, rs1, imm'
# CHECK: error: expected ')' at the end; the nearest form is 'lw rd, imm(rs1)'
# CHECK: error: 'again' is already defined, on line {{[0-9]+}}
