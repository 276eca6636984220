# All arithmetic, every constant and every load and store goes through one accumulator.
format: 1
extends: quirk16.yaml
remove: add sub and or xor shl shr sar mul mov cmp ldi li addi shli shri sari ld ldb st stb

registers:
  accumulator: acc

forms:
  Acc: {operands: {ra: gpr}, bits: 1100 0000 op ra}

instructions:
  lda:  {form: Acc, op: 00000, does: acc = ra}
  sta:  {form: Acc, op: 00001, does: ra = acc}
  adda: {form: Acc, op: 00010, does: acc = acc + ra}
  suba: {form: Acc, op: 00011, does: acc = acc - ra}
  anda: {form: Acc, op: 00100, does: acc = acc & ra}
  xora: {form: Acc, op: 00101, does: acc = acc ^ ra}
  cmpa: {form: Acc, op: 00110, does: "Z, L, B = acc == ra, signed(acc) < signed(ra), acc < ra"}
  ldw:  {form: Acc, op: 00111, does: "acc = mem16[ra]"}
  stw:  {form: Acc, op: 01000, does: "mem16[ra] = acc"}
  ldc:  {form: Acc, op: 01001, does: "acc = mem8[ra]"}
  stc:  {form: Acc, op: 01010, does: "mem8[ra] = acc"}
  push: {form: Acc, op: 01011, does: "mem16[sp - 2] = ra; sp = sp - 2"}
  pop:  {form: Acc, op: 01100, does: "ra = mem16[sp]; sp = sp + 2"}
  shra: {bits: 1100 0001 00000000, does: acc = acc >> 1}
  ldn:  {operands: {n: whole}, bits: 1100 0010 00000000 | n, does: acc = n}
  addn: {operands: {n: byte}, bits: 1100 0011 n, does: acc = acc + n}
