# The flags are bits of a status register.
format: 1
extends: toy
remove: cmpeq cmplt cmplo sel
registers: {status: SR}
instructions:
  cmp: {form: Compare, op: 0000, does: "SR[0] = ra == source; SR[1] = ra < source; SR[2] = signed(ra) < signed(source)"}
  bt: {form: Branch, op: 0001, does: "pc = to if SR[0] else next"}
  bf: {form: Branch, op: 0010, does: "pc = to if SR[1] else next"}
  bl: {form: Branch, op: 0100, does: "pc = to if SR[2] else next"}
