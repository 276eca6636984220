# No offsets in addresses, and no push or pop.
format: 1
extends: toy16
remove: push pop
forms:
  Memory: {operands: {rd: gpr, rb: gpr}, asm: "$name $rd, [$rb]", bits: 10 op rd rb 00000, off: 0}
