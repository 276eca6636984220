# Comparisons skip an instruction. With the jump after it, each is described again as a branch.
format: 1
extends: toy
remove: cmpeq cmplt cmplo bt bf sel
instructions:
  skeq: {form: Compare, op: 0000, does: pc = next + 4 if ra == source else next}
  sklt: {form: Compare, op: 0001, does: pc = next + 4 if signed(ra) < signed(source) else next}
  sklo: {form: Compare, op: 0010, does: pc = next + 4 if ra < source else next}
  bne:  {form: Unless, name: skeq, op: 0000, skips: ra == rb}
  bhs:  {form: Unless, name: sklo, op: 0010, skips: ra < rb}
forms:
  Unless:
    operands: {ra: gpr, rb: gpr, to: {signed: 26, align: 4, relative: 8}}
    asm: b$name.not $ra, $rb, $to
    bits: 010 op 0 0000 ra 000000000000 rb | 101 0000 0 to
    does: pc = next if skips else to
