# Moves, loads and stores set flags, and four registers hold values.
format: 1
extends: toy16
instructions:
  mov:  {form: Logic,   op: 0000, result: src}
  ld:   {form: Memory, op: 000, does: "v = mem16[rb + off]; rd = v; Z = v == 0; N = v[15]"}
  ldb:  {form: Memory, op: 001, does: "v = mem8[rb + off]; rd = v; Z = v == 0; N = 0"}
  st:   {form: Memory, op: 010, does: "mem16[rb + off] = rd; Z = rd == 0; N = rd[15]"}
abi: {arguments: r0 r1, results: r0 r1, preserved: r2 r6, frame: r6, reserved: r3..r5}
