# Five-bit immediates and no other constant; every result sets the flags; calls reach 2 KiB.
format: 1
word: 16
comment: ";"
registers: {gpr: r0..r7, flags: {bits: 1, names: N Z P}}
operands:
  src: {any: [gpr, {signed: 5, code: 32, asm: "#$x"}]}
  near: {signed: 10, align: 2, relative: 2}
  far: {signed: 12, align: 2, relative: 2}
forms:
  Cc: {does: "v = zext(value); d = v; N = v[15]; Z = v == 0; P = signed(v) > 0"}
  Alu: {form: Cc, operands: {d: gpr, a: gpr, b: src}, bits: op d a b}
  Shf: {form: Cc, operands: {d: gpr, a: gpr, n: {unsigned: 4}}, bits: 1101 d a op n}
  Br: {operands: {to: near}, bits: 0000 op to, does: pc = to if c else next}
instructions:
  add: {form: Alu, op: 0001, value: a + b}
  and: {form: Alu, op: 0101, value: a & b}
  xor: {form: Alu, op: 1001, value: a ^ b}
  lshf: {form: Shf, op: 00, value: a << n}
  rshfl: {form: Shf, op: 01, value: a >> n}
  rshfa: {form: Shf, op: 11, value: signed(a) >> n}
  ldb: {form: Cc, operands: {d: gpr, a: gpr, o: {signed: 6}}, bits: 0010 d a o, value: "sext(mem8[a + o])"}
  ldw: {form: Cc, operands: {d: gpr, a: gpr, o: {signed: 7, align: 2}}, bits: 0110 d a o, value: "mem16[a + o]"}
  stb: {operands: {d: gpr, a: gpr, o: {signed: 6}}, bits: 0011 d a o, does: "mem8[a + o] = d"}
  stw: {operands: {d: gpr, a: gpr, o: {signed: 7, align: 2}}, bits: 0111 d a o, does: "mem16[a + o] = d"}
  brn: {form: Br, op: 100, c: N}
  brz: {form: Br, op: 010, c: Z}
  brp: {form: Br, op: 001, c: P}
  brnz: {form: Br, op: 110, c: N or Z}
  brnp: {form: Br, op: 101, c: N or P}
  brzp: {form: Br, op: 011, c: Z or P}
  br: {operands: {to: near}, bits: 0000 111 to, does: pc = to}
  jmp: {operands: {a: gpr}, bits: 1100 000 a 000000, does: pc = a}
  jsr: {operands: {to: far}, bits: 0100 1 to, does: r7 = next; pc = to}
  jsrr: {operands: {a: gpr}, bits: 0100 000 a 000000, does: r7 = next; pc = a}
  out: {bits: 1111 0000 00100001, does: putchar(r0)}
  halt: {bits: 1111 0000 00100101, does: exit(r0)}
abi: {stack: r6, link: r7, arguments: r0..r2, results: r0 r1, preserved: r4 r5}
