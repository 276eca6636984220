# RISC-V with instructions on three and on four registers at once.
format: 1
extends: rv32im

registers:
  triple: {tuples: x10..x17, parts: 3, step: 1, names: tr10..tr15}
  quad:   {tuples: x8..x31, parts: 4, names: q2..q7}

forms:
  Triples: {operands: {rd: triple, rs1: triple, rs2: triple}, bits: 0000000 0 rs2 0 rs1 op 0 rd 0001011}
  Quads:   {operands: {rd: quad, rs1: quad, rs2: quad},       bits: 0000001 rs2 rs1 op rd 0001011}
  Block:   {operands: {rd: quad, rs1: gpr},                   bits: 0000010 00000 rs1 op rd 0001011}

instructions:
  add3: {form: Triples, op: 000, does: rd = rs1 + rs2}
  rot3: {form: Triples, op: 001, does: "rd = concat(rs1[39:0], rs2[95:40])"}
  sub4: {form: Quads,   op: 000, does: rd = rs1 - rs2}
  ld4:  {form: Block,   op: 000, does: "rd = mem128[rs1]"}
  st4:  {form: Block,   op: 001, does: "mem128[rs1] = rd"}
