# Products and quotients go to two special registers.
format: 1
extends: toy
remove: mul
registers:
  acc: hi lo
forms:
  Memory: {operands: {rd: gpr, ra: gpr}, asm: "$name $rd, [$ra]", bits: 011 op 0 rd ra 0000000000000000, source: 0}
  Two: {operands: {ra: gpr, rb: gpr}, bits: 110 op 0 ra rb 0000000000000000}
  One: {operands: {rd: gpr}, bits: 110 op 0 rd 0000 0000000000000000}
instructions:
  multu: {form: Two, op: 0000, does: "lo = ra * rb; hi = mulh(ra, rb)"}
  divu: {form: Two, op: 0001, does: "lo = ra // rb; hi = ra % rb"}
  mfhi: {form: One, op: 0010, does: rd = hi}
  mflo: {form: One, op: 0011, does: rd = lo}
