# risc8: eight instructions, and memory of 16-bit cells. Its only logic is `nand`, and its only
# branch is on equality.
format: 1
word: 16
endian: big

spaces:
  mem: {unit: 16}

registers:
  gpr: {names: r0..r7, hardwired: {r0: 0}}

abi: auto

memory: {start: 0, size: 0xff00, stack: 4K, output: 0xff00, exit: 0xff01}

operands:
  small: {signed: 7}
  upper: {unsigned: 10}
  near:  {signed: 7, relative: 1}

forms:
  Three: {operands: {rd: gpr, ra: gpr, rb: gpr}, bits: op rd ra 0000 rb}
  Small: {operands: {rd: gpr, ra: gpr, n: small}, bits: op rd ra n}

instructions:
  add:  {form: Three, op: 000, does: rd = ra + rb}
  addi: {form: Small, op: 001, does: rd = ra + n}
  nand: {form: Three, op: 010, does: rd = ~(ra & rb)}
  lui:  {operands: {rd: gpr, n: upper}, bits: 011 rd n, does: rd = n << 6}
  sw:   {form: Small, op: 100, does: "mem[ra + n] = rd"}
  lw:   {form: Small, op: 101, does: "rd = mem[ra + n]"}
  beq:  {operands: {ra: gpr, rb: gpr, to: near}, bits: 110 ra rb to, does: pc = to if ra == rb else next}
  jalr: {operands: {rd: gpr, ra: gpr}, bits: 111 rd ra 0000000, does: "rd, pc = next, ra"}
