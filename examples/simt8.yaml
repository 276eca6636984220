# A small SIMT machine: waves of 8 lanes, a scalar unit, memory that each work-group shares, loads
# that must be waited for, and one hazard. Every instruction is one word.
#   isaforge run -t examples/simt8.yaml examples/collatz.s --kernel collatz \
#     --groups 2 --arg 'u32[16]' --arg 'u32[]=1..16'
# examples/collatz.ll is the same kernel, for the compiler.
format: 1
lanes: {count: 8, mask: exec, barrier: sync}

spaces:
  shared: {address: 32, scope: group}

registers:
  vector: v0..v31
  scalar: {names: s0..s31, uniform: true}
  masks:  {names: m0..m30 exec, bits: 8, uniform: true}
  status: {names: flag, bits: 1, uniform: true}

operands:
  number: {trailing: 32, code: 127, shared: true}
  tiny:   {range: 0..31, code: 64}
  given:  {any: [scalar, tiny, number]}
  source: {any: [{type: vector, code: 32}, scalar, tiny, number]}
  mask:   {any: [masks, {values: {0: 64, 255: 65}}]}
  offset: {signed: 12}
  label:  {signed: 26, align: 4, relative: 0}

variants:
  operation:
    add: {bits: 0000, does: a + b}
    sub: {bits: 0001, does: a - b}
    mul: {bits: 0010, does: a * b}
    and: {bits: 0011, does: a & b}
    or:  {bits: 0100, does: a | b}
    xor: {bits: 0101, does: a ^ b}
    shl: {bits: 0110, does: a << (b & 31)}
    shr: {bits: 0111, does: a >> (b & 31)}
    sar: {bits: 1000, does: signed(a) >> (b & 31)}
  test:
    eq:  {bits: 0000, does: a == b}
    ne:  {bits: 0001, does: a != b}
    lt:  {bits: 0010, does: signed(a) < b}
    le:  {bits: 0011, does: signed(a) <= b}
    ltu: {bits: 0100, does: a < b}
    leu: {bits: 0101, does: a <= b}
  logic:
    and:  {bits: 0000, does: a & b}
    or:   {bits: 0001, does: a | b}
    xor:  {bits: 0010, does: a ^ b}
    andn: {bits: 0011, does: a & ~b}

forms:
  Vector: {operands: {d: vector, a: source, b: source}}
  Scalar: {operands: {d: scalar, a: given, b: given}}
  Access: {operands: {d: vector, a: vector, k: offset}, asm: "$name $d, $k($a)",
           bits: op 0000 0 d a k}
  Load:   {form: Access, latency: 8}
  Branch: {operands: {to: label}, bits: "11111 op to[25:2]", does: pc = to if taken else next}

instructions:
  # Each active lane
  vector:  {form: Vector, variants: operation, asm: "v$operation $d, $a, $b",
            bits: 00000 operation 0000 d a b, does: d = operation}
  compare: {form: Vector, variants: test, operands: {d: masks}, asm: "v$test $d, $a, $b",
            bits: 00001 test 0000 d a b, does: "d[lane] = test"}
  vsel:    {operands: {d: vector, m: masks, a: source, b: source}, bits: 00010 000 m d a b,
            does: "d = a if m[lane] else b"}
  vmov:    {operands: {d: vector, a: source}, bits: 00011 00000000 d a 0000000, does: d = a}
  vlane:   {operands: {d: vector}, bits: 00011 00000001 d 00000000000000, does: d = lane}
  first:   {operands: {d: scalar, a: vector}, bits: 00011 00000010 d 00 a 0000000, does: d = a}
  load:    {form: Load,   op: "00100", does: "d = mem32[a + k]"}
  store:   {form: Access, op: "00101", does: "mem32[a + k] = d"}
  lshared: {form: Load,   op: "00110", does: "d = shared32[a + k]"}
  sshared: {form: Access, op: "00111", does: "shared32[a + k] = d"}

  # Once for the wave
  scalar:  {form: Scalar, variants: operation, asm: "s$operation $d, $a, $b",
            bits: 01000 operation 0000 d a b, does: d = operation}
  check:   {operands: {a: given, b: given}, variants: test, asm: "s$test $a, $b",
            bits: 01001 test 0000 00000 a b, does: flag = test}
  ssel:    {form: Scalar, bits: 01010 00000000 d a b, does: d = a if flag else b}
  smov:    {operands: {d: scalar, a: given}, bits: 01011 00000000 d a 0000000, does: d = a}
  sload:   {form: Load, operands: {d: scalar, a: scalar}, op: "01100", does: "d = mem32[a + k]"}
  masking: {operands: {d: masks, a: mask, b: mask}, variants: logic, asm: "m$logic $d, $a, $b",
            bits: 01101 logic 0000 d a b, does: d = logic}
  mmov:    {operands: {d: masks, a: mask}, bits: 01110 00000000 d a 0000000, does: d = a}

  # Control
  jump:  {form: Branch, op: "000", does: pc = to}
  bflag: {form: Branch, op: "001", taken: flag}
  bnot:  {form: Branch, op: "010", taken: not flag}
  bnone: {form: Branch, op: "011", taken: exec == 0}
  bany:  {form: Branch, op: "100", taken: exec != 0}
  ret:   {operands: {a: scalar}, bits: 11110 000 0000000000000000000 a, does: pc = a}
  wait:  {operands: {n: {unsigned: 4}}, bits: 11110 001 00000000000000000000 n, does: barrier()}
  sync:  {bits: 11110 010 000000000000000000000000, does: barrier()}
  nop:   {bits: 11110 011 000000000000000000000000, does: barrier()}
  end:   {bits: 11110 100 000000000000000000000000, does: exit(0)}

waits:
  counters:
    loads: {wait: wait, operand: n, ordered: Load}
  nop: nop
  hazards:
    late-scalar: {written_by: first, read_by: sload, states: 2}

conventions:
  spir_kernel:
    sizes: {shared: 4096}
    entry:
      arguments: {class: scalar, value: arguments}
      group_x:   {class: scalar, value: group_x}
      size_x:    {class: scalar, value: size_x}
      item_x:    {class: vector, value: item_x}
    return: end

# What only the compiler needs. There is no memory for each lane, and so no stack.
address_spaces: {0: mem, 1: mem, 2: {space: mem, constant: true}, 3: shared}
intrinsics:
  llvm.simt8.item:    {entry: item_x}
  llvm.simt8.group:   {entry: group_x}
  llvm.simt8.size:    {entry: size_x}
  llvm.simt8.barrier: sync
abi: {stack: s31, link: s30, arguments: v0..v7, uniform_arguments: s0..s7, results: v0..v7,
      reserved: s30, wait: wait 0}
