# Eight instructions: add and nand, no shift, no byte access, one short branch and no jump.
format: 1
word: 16
registers: {gpr: {names: r0..r7, hardwired: {r0: 0}}}
operands: {s7: {signed: 7}, u10: {unsigned: 10}, near: {signed: 8, align: 2, relative: 2}}
instructions:
  add:  {operands: {a: gpr, b: gpr, c: gpr}, bits: 000 a b 0000 c, does: a = b + c}
  addi: {operands: {a: gpr, b: gpr, i: s7}, bits: 001 a b i, does: a = b + i}
  nand: {operands: {a: gpr, b: gpr, c: gpr}, bits: 010 a b 0000 c, does: a = ~(b & c)}
  lui:  {operands: {a: gpr, i: u10}, bits: 011 a i, does: a = i << 6}
  sw:   {operands: {a: gpr, b: gpr, i: s7}, bits: 100 a b i, does: "mem16[b + i] = a"}
  lw:   {operands: {a: gpr, b: gpr, i: s7}, bits: 101 a b i, does: "a = mem16[b + i]"}
  beq:  {operands: {a: gpr, b: gpr, to: near}, bits: 110 a b to, does: pc = to if a == b else next}
  jalr: {operands: {a: gpr, b: gpr}, bits: 111 a b 0000000, does: a = next; pc = b}
memory: {output: 0xff00, exit: 0xff04}
abi: {stack: r7, link: r6, arguments: r1 r2, results: r1 r2, preserved: r4 r5}
