# AMD's GCN 5 (gfx900): the scalar unit, the vector unit on integers and 32-bit floats, memory
# and branches. A vector instruction's `does` is what each active lane does.
format: 1
comment: ";"
code_align: 4
lanes: {count: 64, mask: exec, barrier: s_barrier}

registers:
  vgpr: v0..v255
  sgpr:
    names: s0..s101 flat_scratch_lo flat_scratch_hi xnack_mask_lo xnack_mask_hi vcc_lo vcc_hi
           ttmp0..ttmp15 m0 exec_lo exec_hi
    codes: 0..124 126 127
    uniform: true
  vpair: {pairs: v0..v255, names: "v[$low:$high]", overlapping: true}
  named:
    pairs: flat_scratch_lo flat_scratch_hi xnack_mask_lo xnack_mask_hi vcc_lo vcc_hi exec_lo exec_hi
    names: flat_scratch xnack_mask vcc exec
    uniform: true
  tpair: {pairs: ttmp0..ttmp15, names: "ttmp[$low:$high]", uniform: true}
  spair:                               # also the masks, with a bit for each lane
    pairs: s0..s101 flat_scratch_lo flat_scratch_hi xnack_mask_lo xnack_mask_hi vcc_lo vcc_hi
           ttmp0..ttmp15 exec_lo exec_hi
    names: "s[$low:$high]"
    uniform: true
  status: {names: scc, bits: 1, uniform: true}
  vtriple: {tuples: v0..v255, parts: 3, names: "v[$low:$high]", overlapping: true}
  vquad:   {tuples: v0..v255, parts: 4, names: "v[$low:$high]", overlapping: true}
  squad:   {tuples: s0..s99,  parts: 4,  step: 4, names: "s[$low:$high]", uniform: true}
  soct:    {tuples: s0..s99,  parts: 8,  step: 4, names: "s[$low:$high]", uniform: true}
  shex:    {tuples: s0..s99,  parts: 16, step: 4, names: "s[$low:$high]", uniform: true}
  aperture:                            # where generic addresses reach local and private memory
    names: src_shared_base src_private_base
    bits: 64
    codes: 235 237
    hardwired: {src_shared_base: 0x1000000000000, src_private_base: 0x2000000000000}
    uniform: true

# A vector instruction reads scalar registers and literals over the constant bus.
limits: {bus: 1}

operands:
  small: {any: [{range: 0..64, code: 128}, {range: 193..208, value: 192 - field}]}
  real:
    values: {0x3f000000: 240, 0xbf000000: 241, 0x3f800000: 242, 0xbf800000: 243, 0x40000000: 244,
             0xc0000000: 245, 0x40800000: 246, 0xc0800000: 247, 0x3e22f983: 248}
    names:  {0.5: 0x3f000000, -0.5: 0xbf000000, 1.0: 0x3f800000, -1.0: 0xbf800000, 2.0: 0x40000000,
             -2.0: 0xc0000000, 4.0: 0x40800000, -4.0: 0xc0800000, 0.15915494: 0x3e22f983}
  real64:
    values: {0x3fe0000000000000: 240, 0xbfe0000000000000: 241, 0x3ff0000000000000: 242,
             0xbff0000000000000: 243, 0x4000000000000000: 244, 0xc000000000000000: 245,
             0x4010000000000000: 246, 0xc010000000000000: 247, 0x3fc45f306dc9c882: 248}
    names:  {0.5: 0x3fe0000000000000, -0.5: 0xbfe0000000000000, 1.0: 0x3ff0000000000000,
             -1.0: 0xbff0000000000000, 2.0: 0x4000000000000000, -2.0: 0xc000000000000000,
             4.0: 0x4010000000000000, -4.0: 0xc010000000000000,
             0.15915494309189532: 0x3fc45f306dc9c882}
  inline:    {any: [small, real]}
  literal_k: {trailing: 32, shared: true, hex: true, names: {1.0: 0x3f800000}}  # or any fraction
  literal:   {type: literal_k, code: 255}
  literal64: {range: 0..0xffffffff, trailing: 32, code: 255, shared: true, hex: true}
  constant:  {any: [inline, literal]}
  register:  {any: [{type: vgpr, code: 256}, sgpr]}

  scalar:   {any: [sgpr, constant]}
  scalar64: {any: [spair, small, real64, literal64],     # a literal is 32 bits, zero-extended
             means: "x & 0xffffffff if -0x80000000 <= signed(x) < -16 else x"}
  src0:     {any: [register, constant]}                       # the first source of _e32
  source:   {any: [register, inline]}                         # any source of _e64
  source64: {any: [{type: vpair, code: 256}, spair, small, real64]}

  # The modifiers' spellings. -1.0 is a constant, so a negated one is written neg(1.0).
  negated:  {any: [{type: register, asm: -$x}, {type: source, asm: neg($x)}]}
  absolute: {any: [{type: source, asm: "|$x|"}, {type: source, asm: abs($x)}]}
  negative: {any: [{type: absolute, asm: -$x}, {type: absolute, asm: neg($x)}]}
  # _e32 has no bits for them, but on a constant the assembler can apply them itself.
  bars:     {any: [{type: constant, asm: "|$x|"}, {type: constant, asm: abs($x)}]}
  float0:
    any: [src0, {type: constant, asm: neg($x), means: x ^ 0x80000000},
          {type: bars, means: x & 0x7fffffff}, {type: bars, asm: -$x, means: x | 0x80000000},
          {type: bars, asm: neg($x), means: x | 0x80000000}]

  mask:    {type: spair, bits: 8}
  simm16:  {signed: 16, means: "sext(x[15:0]) if x <= 0xffff else x", hex: true}
  count16: {unsigned: 16, means: x & 0xffff}
  label:   {signed: 18, align: 4, relative: 4}
  offset:  {signed: 13, asm: "offset:$x", names: {"": 0}}
  glc:     {names: {"": 0, glc: 1}}
  scalar_source: {any: [sgpr, inline], bits: 9}

functions:
  shl(x, n): x << (n & 31)
  ones(n):   (1 << (n & 31)) - 1
  # The n bits of x from bit i, sign-extended.
  field(x, i, n): 0 if n == 0 else signed((signed(x) >> i) << (32 - n)) >> (32 - n)
  smin(x, y): min(signed(x), y)
  smax(x, y): max(signed(x), y)
  u24(x):    x & 0xffffff
  i24(x):    signed(x << 8) >> 8
  # How far from the top the first bit lies that differs from the sign.
  sign_run(x): clz(x ^ signed(x) >> 31) if x + 1 > 1 else -1
  # Selector 0 to 7 is a byte of x, 8 to 11 the sign of a half, 12 zero, and the rest all ones.
  pick(x, s): >-
    (x >> (s << 3))[7:0] if s < 8 else sext((x >> (s - 8 << 4))[15], 8) if s < 12
    else sext(s > 12, 8)
  # mad and mac round twice, and take denormals as zero.
  flush(x):  x & 0x80000000 if x[30:23] == 0 else x
  mad(x, y, z): flush(fadd(flush(fmul(flush(x), flush(y))), flush(z)))

variants:
  modifier:
    pos:    {operands: {x: source},   asm: $x, bits: x, neg: 0, abs: 0, does: x}
    neg:    {operands: {x: negated},  asm: $x, bits: x, neg: 1, abs: 0, does: x ^ 0x80000000}
    abs:    {operands: {x: absolute}, asm: $x, bits: x, neg: 0, abs: 1, does: x & 0x7fffffff}
    negabs: {operands: {x: negative}, asm: $x, bits: x, neg: 1, abs: 1, does: x | 0x80000000}

  vop1:
    e32:  {asm: _e32, operands: {a: src0},   bits: 0111111 d 00 op a}
    f32:  {asm: _e32, operands: {a: float0}, bits: 0111111 d 00 op a}
    e64:  {asm: _e64, operands: {a: source}, bits: 110100 0101 op 00000 000 d | 000 00 none none a}
    f64:
      asm: _e64
      variants: {a: modifier}
      bits: 110100 0101 op 00000 00 a_abs d | 00 a_neg 00 none none a
  vop2:
    e32: {asm: _e32, operands: {a: src0, b: vgpr}, bits: 0 op d b a}
    e64:
      asm: _e64
      operands: {a: source, b: source}
      bits: 110100 0100 op 00000 000 d | 000 00 none b a
  vop2f:
    e32: {asm: _e32, operands: {a: float0, b: vgpr}, bits: 0 op d b a}
    e64:
      asm: _e64
      variants: {a: modifier, b: modifier}
      bits: 110100 0100 op 00000 0 b_abs a_abs d | 0 b_neg a_neg 00 none b a

  # Where _e32 has vcc, _e64 has any mask.
  vopc:
    e32: {asm: _e32, operands: {a: src0, b: vgpr}, out: vcc, bits: 0111110 op b a}
    e64:
      asm: _e64
      operands: {out: mask, a: source, b: source}
      bits: 110100 00 op 00000 000 out | 000 00 none b a
  vopcf:
    e32: {asm: _e32, operands: {a: float0, b: vgpr}, out: vcc, bits: 0111110 op b a}
    e64:
      asm: _e64
      operands: {out: mask}
      variants: {a: modifier, b: modifier}
      bits: 110100 00 op 00000 0 b_abs a_abs out | 0 b_neg a_neg 00 none b a
  choice:
    e32: {asm: _e32, operands: {a: float0, b: vgpr}, lanes: vcc, bits: 0 000000 d b a}
    e64:
      asm: _e64
      operands: {lanes: spair}
      variants: {a: modifier, b: modifier}
      bits: 110100 0100 000000 00000 0 b_abs a_abs d | 0 b_neg a_neg 00 00 lanes b a
  carry_out:
    e32: {asm: _e32, operands: {a: src0, b: vgpr}, out: vcc, bits: 0 op d b a}
    e64:
      asm: _e64
      operands: {out: spair, a: source, b: source}
      bits: 110100 0100 op 0 out d | 000 00 none b a
  carry_in:
    e32: {asm: _e32, operands: {a: src0, b: vgpr}, out: vcc, lanes: vcc, bits: 0 op d b a}
    e64:
      asm: _e64
      operands: {out: spair, a: source, b: source, lanes: spair}
      bits: 110100 0100 op 0 out d | 000 00 00 lanes b a

  address:
    vaddr: {operands: {v: vpair}, base: "off", s: 1111111, does: v + offset}
    saddr: {operands: {v: vgpr, s: spair}, base: $s, does: s + zext(v) + offset}
  displacement:
    constant: {operands: {k: {signed: 21, hex: true}}, asm: ", $k", immediate: 1, both: 0,
               bits: 0000000 0000 k, does: "sext(k, 64)"}
    register: {operands: {r: sgpr}, asm: ", $r", immediate: 0, both: 0,
               bits: 0000000 0000 00000000000000 r, does: "zext(r, 64)"}
    sum:      {operands: {r: sgpr, k: {signed: 21, hex: true}}, asm: ", $r offset:$k", immediate: 1,
               both: 1, bits: r 0000 k, does: "zext(r, 64) + sext(k, 64)"}
  cache:
    "":   {bits: 00}
    glc:  {bits: 01, asm: " glc", selectable: false}
    slc:  {bits: 10, asm: " slc", selectable: false}
    both: {bits: 11, asm: " glc slc", selectable: false}

forms:
  Scalar: {also: ["${name}_e32 $args"], asm: $name $args}
  SOP2:   {form: Scalar, operands: {d: sgpr, a: scalar, b: scalar}, args: "$d, $a, $b",
           bits: 10 op d b a}
  SOP1:   {form: Scalar, operands: {d: sgpr, a: scalar}, args: "$d, $a", bits: 101111101 d op a}
  SOPC:   {form: Scalar, operands: {a: scalar, b: scalar}, args: "$a, $b", bits: 101111110 op b a,
           does: scc = test}
  SOPK:   {form: Scalar, operands: {d: sgpr, k: simm16}, args: "$d, $k", bits: 1011 op d k}
  SOPP:   {form: Scalar, operands: {k: count16}, args: $k, bits: 101111111 op k}
  Wide:   {operands: {d: spair, a: scalar64}}
  Wide2:  {operands: {d: spair, a: scalar64, b: scalar64}}
  Tested: {does: "d, scc = value, value != 0"}
  Logic:  {form: SOP2 Tested}
  Masks:  {form: Logic Wide2}
  Scaled: {form: SOP2, does: "d, scc = (a << by) + b, a >> 32 - by != 0 or carry(a << by, b)"}
  CmpK:   {form: SOPK, does: scc = test}
  CmpKU:  {form: CmpK, operands: {k: {unsigned: 16, hex: true}}}
  Branch: {form: Scalar, operands: {to: label}, args: $to, bits: "101111111 op to[17:2]",
           does: pc = to if taken else next}
  Count64:  {form: SOP1, operands: {a: scalar64}, selectable: false}
  SaveExec: {form: SOP1 Wide, does: "d, exec, scc = exec, value, value != 0", selectable: false}
  ScalarLoad:
    {variants: displacement, operands: {s: spair, glc: glc}, requires: loadable, latency: 8,
     loadable: d is not exec and d is not exec_lo and d is not exec_hi and d is not m0,
     asm: "$name $d, $s$displacement $glc", address: s + displacement, selectable: false,
     bits: "110000 op immediate glc 0 both 0 d s[6:1] | displacement"}

  # Without a suffix, the assembler takes the shorter encoding if that is legal.
  Vector: {budgets: {bus: sgpr spair literal_k}, none: "000000000", also: [$name $args]}
  Lanes:  {form: Vector, operands: {d: vgpr}, does: d = value}
  VOP1:   {form: Lanes, variants: vop1, only: {vop1: e32 e64}, asm: $name$vop1 $args, bits: vop1,
           args: "$d, $a"}
  VOP1F:  {form: VOP1, only: {vop1: f32 f64}}
  VOP2:   {form: Lanes, variants: vop2,  asm: $name$vop2 $args,  bits: vop2,  args: "$d, $a, $b"}
  VOP2F:  {form: Lanes, variants: vop2f, asm: $name$vop2f $args, bits: vop2f, args: "$d, $a, $b"}
  Test:   {form: Vector, args: "$out, $a, $b", does: "out[lane] = test"}
  VOPC:   {form: Test, variants: vopc,  asm: $name$vopc $args,  bits: vopc}
  VOPCF:  {form: Test, variants: vopcf, asm: $name$vopcf $args, bits: vopcf}
  Sum:    {form: Lanes, does: "d, out[lane] = value, flag"}
  Out:    {form: Sum, variants: carry_out, asm: $name$carry_out $args, bits: carry_out,
           args: "$d, $out, $a, $b"}
  InOut:  {form: Sum, variants: carry_in, asm: $name$carry_in $args, bits: carry_in,
           args: "$d, $out, $a, $b, $lanes", c: "lanes[lane]"}
  MadK:   {form: Lanes, operands: {a: src0, b: vgpr, k: literal_k}, selectable: false,
           asm: $name $args, also: ["${name}_e32 $args"], bits: 0 op d b a}

  Long:   {form: Lanes, asm: $name $args, also: ["${name}_e64 $args"]}
  VOP3:   {form: Long, operands: {a: source, b: source, c: source}, args: "$d, $a, $b, $c",
           bits: 110100 op 00000 000 d | 000 00 c b a}
  VOP3F:  {form: Long, variants: {a: modifier, b: modifier, c: modifier}, args: "$d, $a, $b, $c",
           bits: 110100 op 00000 c_abs b_abs a_abs d | c_neg b_neg a_neg 00 c b a}
  VOP3B:  {form: Long, operands: {a: source, b: source}, args: "$d, $a, $b",
           bits: 110100 op 00000 000 d | 000 00 none b a}
  Shift64: {form: VOP3B, operands: {d: vpair, b: source64}}
  Across: {form: Vector, asm: "$name $d, $a, $b", also: ["${name}_e32 $d, $a, $b"], selectable: false,
           bits: 110100 op 00000 000 d | 000 00 none b a, does: only_lane(b & 63); d = a}
  Mad64:  {form: Long, operands: {d: vpair, out: spair, a: source, b: source, c: source64},
           args: "$d, $out, $a, $b, $c", bits: 110100 op 0 out d | 000 00 c b a}

  Global: {variants: address cache, operands: {d: vgpr, offset: offset}, latency: 8}
  Load:   {form: Global, asm: "$name $d, $v, $base $offset$cache",
           bits: 110111 0 op cache 10 0 offset | d 0 s 00000000 v}
  Store:  {form: Global, asm: "$name $v, $d, $base $offset$cache",
           bits: 110111 0 op cache 10 0 offset | 00000000 0 s d v}

instructions:
  # Scalar moves and operations on one source
  s_mov_b32:       {form: SOP1,      op: 00000000, does: d = a}
  s_mov_b64:       {form: SOP1 Wide, op: 00000001, does: d = a}
  s_cmov_b32:      {form: SOP1,      op: 00000010, does: d = a if scc else d}
  s_not_b32:       {form: SOP1 Tested,      op: 00000100, value: ~a}
  s_not_b64:       {form: SOP1 Tested Wide, op: 00000101, value: ~a}
  s_brev_b32:      {form: SOP1,        op: 00001000, does: d = bitrev(a)}
  s_bcnt0_i32_b32: {form: SOP1 Tested, op: 00001010, value: popcount(~a)}
  s_bcnt1_i32_b32: {form: SOP1 Tested, op: 00001100, value: popcount(a)}
  s_ff0_i32_b32:   {form: SOP1,        op: 00001110, does: d = ctz(~a) if ~a else -1}
  s_ff1_i32_b32:   {form: SOP1,        op: 00010000, does: d = ctz(a) if a else -1}
  s_flbit_i32_b32: {form: SOP1,        op: 00010010, does: d = clz(a) if a else -1}
  s_sext_i32_i8:   {form: SOP1,        op: 00010110, does: "d = sext(a[7:0])"}
  s_sext_i32_i16:  {form: SOP1,        op: 00010111, does: "d = sext(a[15:0])"}
  s_bitset0_b32:   {form: SOP1,        op: 00011000, does: "d = d & ~shl(1, a)"}
  s_bitset1_b32:   {form: SOP1,        op: 00011010, does: "d = d | shl(1, a)"}
  s_abs_i32:       {form: SOP1 Tested, op: 00110000, value: abs(signed(a))}
  s_brev_b64:      {form: SOP1 Wide, op: 00001001, does: d = bitrev(a), selectable: false}
  s_bcnt1_i32_b64: {form: Count64 Tested, op: 00001101, value: popcount(a)}
  s_ff1_i32_b64:   {form: Count64,        op: 00010001, does: d = ctz(a) if a else -1}
  s_flbit_i32_b64: {form: Count64,        op: 00010011, does: d = clz(a) if a else -1}
  s_flbit_i32:     {form: SOP1, op: 00010100, does: "d = sign_run(a)", selectable: false}
  s_mov_b64.aperture:
    {form: SOP1 Wide, name: s_mov_b64, operands: {a: aperture}, op: 00000001, does: d = a,
     selectable: false}

  # The mask is saved and then changed
  s_and_saveexec_b64:   {form: SaveExec, op: 00100000, value: a & exec}
  s_or_saveexec_b64:    {form: SaveExec, op: 00100001, value: a | exec}
  s_xor_saveexec_b64:   {form: SaveExec, op: 00100010, value: a ^ exec}
  s_andn2_saveexec_b64: {form: SaveExec, op: 00100011, value: a & ~exec}
  s_orn2_saveexec_b64:  {form: SaveExec, op: 00100100, value: a | ~exec}
  s_nand_saveexec_b64:  {form: SaveExec, op: 00100101, value: ~(a & exec)}
  s_nor_saveexec_b64:   {form: SaveExec, op: 00100110, value: ~(a | exec)}
  s_xnor_saveexec_b64:  {form: SaveExec, op: 00100111, value: ~(a ^ exec)}
  s_andn1_saveexec_b64: {form: SaveExec, op: 00110011, value: ~a & exec}
  s_orn1_saveexec_b64:  {form: SaveExec, op: 00110100, value: ~a | exec}

  # Scalar arithmetic
  s_add_i32:    {form: SOP2, op: 0000010, does: "d, scc = a + b, overflow(a, b)"}
  s_sub_i32:    {form: SOP2, op: 0000011, does: "d, scc = a - b, overflow(a, ~b, 1)"}
  s_add_u32:    {form: SOP2, op: 0000000, does: "d, scc = a + b, carry(a, b)"}
  s_sub_u32:    {form: SOP2, op: 0000001, does: "d, scc = a - b, a < b"}
  s_addc_u32:   {form: SOP2, op: 0000100, does: "d, scc = a + b + scc, carry(a, b, scc)"}
  s_subb_u32:   {form: SOP2, op: 0000101, does: "d, scc = a - b - scc, a <= b if scc else a < b"}
  s_min_i32:    {form: SOP2, op: 0000110, does: "d, scc = min(signed(a), b), signed(a) < b"}
  s_min_u32:    {form: SOP2, op: 0000111, does: "d, scc = min(a, b), a < b"}
  s_max_i32:    {form: SOP2, op: 0001000, does: "d, scc = max(signed(a), b), signed(a) > b"}
  s_max_u32:    {form: SOP2, op: 0001001, does: "d, scc = max(a, b), a > b"}
  s_mul_i32:    {form: SOP2, op: 0100100, does: d = a * b}
  s_mul_hi_u32: {form: SOP2, op: 0101100, does: "d = mulh(a, b)"}
  s_mul_hi_i32: {form: SOP2, op: 0101101, does: "d = mulh(signed(a), b)"}
  s_absdiff_i32: {form: Logic, op: 0101010, value: abs(signed(a - b))}
  s_lshl1_add_u32: {form: Scaled, op: 0101110, by: 1}
  s_lshl2_add_u32: {form: Scaled, op: 0101111, by: 2}
  s_lshl3_add_u32: {form: Scaled, op: 0110000, by: 3}
  s_lshl4_add_u32: {form: Scaled, op: 0110001, by: 4}
  s_cselect_b32: {form: SOP2,       op: 0001010, does: d = a if scc else b}
  s_cselect_b64: {form: SOP2 Wide2, op: 0001011, does: d = a if scc else b}

  # Scalar logic, shifts and bit fields
  s_and_b32:   {form: Logic, op: 0001100, value: a & b}
  s_and_b64:   {form: Masks, op: 0001101, value: a & b}
  s_or_b32:    {form: Logic, op: 0001110, value: a | b}
  s_or_b64:    {form: Masks, op: 0001111, value: a | b}
  s_xor_b32:   {form: Logic, op: 0010000, value: a ^ b}
  s_xor_b64:   {form: Masks, op: 0010001, value: a ^ b}
  s_andn2_b32: {form: Logic, op: 0010010, value: a & ~b}
  s_andn2_b64: {form: Masks, op: 0010011, value: a & ~b}
  s_orn2_b32:  {form: Logic, op: 0010100, value: a | ~b}
  s_orn2_b64:  {form: Masks, op: 0010101, value: a | ~b}
  s_nand_b32:  {form: Logic, op: 0010110, value: ~(a & b)}
  s_nand_b64:  {form: Masks, op: 0010111, value: ~(a & b)}
  s_nor_b32:   {form: Logic, op: 0011000, value: ~(a | b)}
  s_nor_b64:   {form: Masks, op: 0011001, value: ~(a | b)}
  s_xnor_b32:  {form: Logic, op: 0011010, value: ~(a ^ b)}
  s_xnor_b64:  {form: Masks, op: 0011011, value: ~(a ^ b)}
  s_lshl_b32:  {form: Logic,      op: 0011100, value: "shl(a, b)"}
  s_lshl_b64:  {form: Logic Wide, op: 0011101, value: a << (b & 63)}
  s_lshr_b32:  {form: Logic,      op: 0011110, value: a >> (b & 31)}
  s_lshr_b64:  {form: Logic Wide, op: 0011111, value: a >> (b & 63)}
  s_ashr_i32:  {form: Logic,      op: 0100000, value: signed(a) >> (b & 31)}
  s_ashr_i64:  {form: Logic Wide, op: 0100001, value: signed(a) >> (b & 63)}
  s_bfm_b32:   {form: SOP2,       op: 0100010, does: "d = shl(ones(a), b)"}
  s_bfe_u32:   {form: Logic,      op: 0100101, value: "a >> (b & 31) & (1 << (b >> 16 & 127)) - 1"}
  s_bfe_i32:   {form: Logic,      op: 0100110, value: "field(a, b & 31, min(b >> 16 & 127, 32))"}
  s_bfe_u64:   {form: Logic Wide, op: 0100111, selectable: false,
                value: "a >> (b & 63) & (zext(1, 64) << (b >> 16 & 127)) - 1"}
  s_bfe_i64:   {form: Logic Wide, op: 0101000, selectable: false, n: "64 - min(b >> 16 & 127, 64)",
                value: "0 if n == 64 else signed((signed(a) >> (b & 63)) << n) >> n"}
  s_pack_ll_b32_b16: {form: SOP2, op: 0110010, does: "d = b << 16 | a & 0xffff", selectable: false}
  s_pack_lh_b32_b16: {form: SOP2, op: 0110011, does: "d = b & -65536 | a & 0xffff", selectable: false}
  s_pack_hh_b32_b16: {form: SOP2, op: 0110100, does: "d = b & -65536 | a >> 16", selectable: false}

  # Scalar comparisons
  s_cmp_eq_u32:  {form: SOPC, op: 0000110, test: a == b}
  s_cmp_lg_u32:  {form: SOPC, op: 0000111, test: a != b}
  s_cmp_gt_u32:  {form: SOPC, op: 0001000, test: a > b}
  s_cmp_ge_u32:  {form: SOPC, op: 0001001, test: a >= b}
  s_cmp_lt_u32:  {form: SOPC, op: 0001010, test: a < b}
  s_cmp_le_u32:  {form: SOPC, op: 0001011, test: a <= b}
  s_cmp_eq_i32:  {form: SOPC, op: 0000000, test: a == b}
  s_cmp_lg_i32:  {form: SOPC, op: 0000001, test: a != b}
  s_cmp_gt_i32:  {form: SOPC, op: 0000010, test: signed(a) > b}
  s_cmp_ge_i32:  {form: SOPC, op: 0000011, test: signed(a) >= b}
  s_cmp_lt_i32:  {form: SOPC, op: 0000100, test: signed(a) < b}
  s_cmp_le_i32:  {form: SOPC, op: 0000101, test: signed(a) <= b}
  s_bitcmp0_b32: {form: SOPC, op: 0001100, test: a >> (b & 31) & 1 == 0}
  s_bitcmp1_b32: {form: SOPC, op: 0001101, test: a >> (b & 31) & 1 != 0}
  s_cmp_eq_u64:  {form: SOPC, op: 0010010, test: a == b, operands: {a: scalar64, b: scalar64}}
  s_cmp_lg_u64:  {form: SOPC, op: 0010011, test: a != b, operands: {a: scalar64, b: scalar64}}

  # Scalar operations with 16 bits of constant
  s_movk_i32:    {form: SOPK,  op: 00000, does: d = k}
  s_cmovk_i32:   {form: SOPK,  op: 00001, does: d = k if scc else d}
  s_cmpk_eq_i32: {form: CmpK,  op: 00010, test: d == k}
  s_cmpk_lg_i32: {form: CmpK,  op: 00011, test: d != k}
  s_cmpk_gt_i32: {form: CmpK,  op: 00100, test: signed(d) > k}
  s_cmpk_ge_i32: {form: CmpK,  op: 00101, test: signed(d) >= k}
  s_cmpk_lt_i32: {form: CmpK,  op: 00110, test: signed(d) < k}
  s_cmpk_le_i32: {form: CmpK,  op: 00111, test: signed(d) <= k}
  s_cmpk_eq_u32: {form: CmpKU, op: 01000, test: d == k}
  s_cmpk_lg_u32: {form: CmpKU, op: 01001, test: d != k}
  s_cmpk_gt_u32: {form: CmpKU, op: 01010, test: d > k}
  s_cmpk_ge_u32: {form: CmpKU, op: 01011, test: d >= k}
  s_cmpk_lt_u32: {form: CmpKU, op: 01100, test: d < k}
  s_cmpk_le_u32: {form: CmpKU, op: 01101, test: d <= k}
  s_addk_i32:    {form: SOPK,  op: 01110, does: "d, scc = d + k, overflow(d, k)"}
  s_mulk_i32:    {form: SOPK,  op: 01111, does: d = d * k}

  # Control. A vector comparison clears the bits of inactive lanes, so vcc can steer a branch.
  s_nop:           {form: SOPP,   op: 0000000, does: barrier()}
  s_trap:          {form: SOPP,   op: 0010010, does: fault()}
  s_branch:        {form: Branch, op: 0000010, does: pc = to}
  s_cbranch_scc0:  {form: Branch, op: 0000100, taken: not scc}
  s_cbranch_scc1:  {form: Branch, op: 0000101, taken: scc}
  s_cbranch_vccz:  {form: Branch, op: 0000110, taken: vcc == 0}
  s_cbranch_vccnz: {form: Branch, op: 0000111, taken: vcc != 0}
  s_cbranch_execz:  {form: Branch, op: 0001000, taken: exec == 0, selectable: false}
  s_cbranch_execnz: {form: Branch, op: 0001001, taken: exec != 0, selectable: false}
  s_call_b64:      {form: Scalar, operands: {d: spair, to: label}, args: "$d, $to",
                    bits: "1011 10101 d to[17:2]", does: "d, pc = next, to", selectable: false}
  s_getpc_b64:     {form: Scalar, operands: {d: spair}, args: $d, does: d = next,
                    bits: 101111101 d 00011100 00000000, selectable: false}
  s_swappc_b64:    {form: SOP1 Wide, op: 00011110, does: "d, pc = next, a", selectable: false}
  s_setpc_b64:     {form: Scalar, operands: {a: spair}, args: $a, does: pc = a,
                    bits: 101111101 0000000 00011101 0 a}
  s_endpgm:        {bits: 101111111 0000001 0000000000000000, does: exit(0)}
  s_barrier:       {bits: 101111111 0001010 0000000000000000, does: barrier()}
  s_waitcnt:
    operands:
      vm:   {unsigned: 6, asm: "vmcnt($x) ",   names: {"": 63}}
      exp:  {unsigned: 3, asm: "expcnt($x) ",  names: {"": 7}}
      lgkm: {unsigned: 4, asm: "lgkmcnt($x) ", names: {"": 15}}
    asm: $name $vm$exp$lgkm
    also: [$name $vm & $exp$lgkm, $name $vm$exp & $lgkm, $name $vm & $exp & $lgkm,
           $name $lgkm$vm$exp]
    bits: 101111111 0001100 vm[5:4] 00 lgkm 0 exp vm[3:0]
    does: barrier()
  s_waitcnt.raw:   {form: SOPP, name: s_waitcnt, op: 0001100, does: barrier()}

  # Scalar loads
  s_load_dword:    {form: ScalarLoad, op: 00000000, operands: {d: sgpr},  does: "d = mem32[address]"}
  s_load_dwordx2:  {form: ScalarLoad, op: 00000001, operands: {d: spair}, does: "d = mem64[address]"}
  s_load_dwordx4:  {form: ScalarLoad, op: 00000010, operands: {d: squad}, does: "d = mem128[address]"}
  s_load_dwordx8:
    {form: ScalarLoad, op: 00000011, operands: {d: soct},
     does: "d = concat(mem128[address + 16], mem128[address])"}
  s_load_dwordx16:
    {form: ScalarLoad, op: 00000100, operands: {d: shex},
     does: "a = address; d = concat(mem128[a + 48], mem128[a + 32], mem128[a + 16], mem128[a])"}

  # Across lanes
  v_readlane_b32:
    {form: Across, op: 1010001001,
     operands: {d: {type: sgpr, bits: 8}, a: {type: vgpr, code: 256}, b: scalar_source}}
  v_writelane_b32:
    {form: Across, op: 1010001010, operands: {d: vgpr, a: scalar_source, b: scalar_source}}
  v_writelane_b32.m0:                  # m0 does not come over the bus
    {form: Across, name: v_writelane_b32, operands: {d: vgpr, a: scalar_source}, b: m0,
     bits: 110100 1010001010 00000 000 d | 000 00 none 001111100 a, budgets: {bus: literal_k}}
  v_mbcnt_lo_u32_b32: {form: VOP3B, op: 1010001100, selectable: false,
                       value: "popcount(a & (1 << lane) - 1) + b"}
  v_mbcnt_hi_u32_b32: {form: VOP3B, op: 1010001101, selectable: false,
                       value: "popcount(a & (1 << max(lane, 32) - 32) - 1) + b"}

  # VOP1
  v_mov_b32:     {form: VOP1,  op: 000001, value: a}
  v_cvt_f32_i32: {form: VOP1,  op: 000101, value: sitof(a)}
  v_cvt_f32_u32: {form: VOP1,  op: 000110, value: uitof(a)}
  v_cvt_u32_f32: {form: VOP1F, op: 000111, value: ftoui(a)}
  v_cvt_i32_f32: {form: VOP1F, op: 001000, value: ftosi(a)}
  v_not_b32:     {form: VOP1,  op: 101011, value: ~a}
  v_bfrev_b32:   {form: VOP1,  op: 101100, value: bitrev(a)}
  v_ffbh_u32:    {form: VOP1,  op: 101101, value: clz(a) if a else -1}
  v_ffbl_b32:    {form: VOP1,  op: 101110, value: ctz(a) if a else -1}
  v_readfirstlane_b32:                 # a uniform result is the first active lane's
    {form: Scalar, operands: {d: sgpr, a: vgpr}, args: "$d, $a", bits: 0111111 0 d 00000010 1 a,
     does: d = a}

  # VOP2
  v_add_f32:        {form: VOP2F, op: 000001, value: "fadd(a, b)"}
  v_sub_f32:        {form: VOP2F, op: 000010, value: "fsub(a, b)"}
  v_subrev_f32:     {form: VOP2F, op: 000011, value: "fsub(b, a)"}
  v_mul_f32:        {form: VOP2F, op: 000101, value: "fmul(a, b)"}
  v_min_f32:        {form: VOP2F, op: 001010, value: "fmin(a, b)"}
  v_max_f32:        {form: VOP2F, op: 001011, value: "fmax(a, b)"}
  v_mac_f32:        {form: VOP2F, op: 010110, value: "mad(a, b, d)", selectable: false}
  v_add_u32:        {form: VOP2,  op: 110100, value: a + b}
  v_sub_u32:        {form: VOP2,  op: 110101, value: a - b}
  v_subrev_u32:     {form: VOP2,  op: 110110, value: b - a}
  v_mul_i32_i24:    {form: VOP2,  op: 000110, value: i24(a) * i24(b)}
  v_mul_hi_i32_i24: {form: VOP2,  op: 000111, value: "mulh(signed(i24(a)), i24(b))"}
  v_mul_u32_u24:    {form: VOP2,  op: 001000, value: u24(a) * u24(b)}
  v_mul_hi_u32_u24: {form: VOP2,  op: 001001, value: "mulh(u24(a), u24(b))"}
  v_min_i32:        {form: VOP2,  op: 001100, value: "min(signed(a), b)"}
  v_max_i32:        {form: VOP2,  op: 001101, value: "max(signed(a), b)"}
  v_min_u32:        {form: VOP2,  op: 001110, value: "min(a, b)"}
  v_max_u32:        {form: VOP2,  op: 001111, value: "max(a, b)"}
  v_lshrrev_b32:    {form: VOP2,  op: 010000, value: b >> (a & 31)}
  v_ashrrev_i32:    {form: VOP2,  op: 010001, value: signed(b) >> (a & 31)}
  v_lshlrev_b32:    {form: VOP2,  op: 010010, value: "shl(b, a)"}
  v_and_b32:        {form: VOP2,  op: 010011, value: a & b}
  v_or_b32:         {form: VOP2,  op: 010100, value: a | b}
  v_xor_b32:        {form: VOP2,  op: 010101, value: a ^ b}
  v_add_co_u32:     {form: Out,   op: 011001, value: a + b, flag: "carry(a, b)"}
  v_sub_co_u32:     {form: Out,   op: 011010, value: a - b, flag: a < b}
  v_subrev_co_u32:  {form: Out,   op: 011011, value: b - a, flag: b < a}
  v_addc_co_u32:    {form: InOut, op: 011100, value: a + b + c, flag: "carry(a, b, c)"}
  v_subb_co_u32:    {form: InOut, op: 011101, value: a - b - c, flag: a <= b if c else a < b}
  v_subbrev_co_u32: {form: InOut, op: 011110, value: b - a - c, flag: b <= a if c else b < a}
  v_cndmask_b32:
    {form: Lanes, variants: choice, asm: $name$choice $args, args: "$d, $a, $b, $lanes",
     bits: choice, value: "b if lanes[lane] else a"}

  # VOPC
  v_cmp_f_f32:   {form: VOPCF, op: 01000000, test: 0 == 1}
  v_cmp_lt_f32:  {form: VOPCF, op: 01000001, test: "flt(a, b)"}
  v_cmp_eq_f32:  {form: VOPCF, op: 01000010, test: "feq(a, b)"}
  v_cmp_le_f32:  {form: VOPCF, op: 01000011, test: "fle(a, b)"}
  v_cmp_gt_f32:  {form: VOPCF, op: 01000100, test: "flt(b, a)"}
  v_cmp_lg_f32:  {form: VOPCF, op: 01000101, test: "not (funord(a, b) or feq(a, b))"}
  v_cmp_ge_f32:  {form: VOPCF, op: 01000110, test: "fle(b, a)"}
  v_cmp_o_f32:   {form: VOPCF, op: 01000111, test: "not funord(a, b)"}
  v_cmp_u_f32:   {form: VOPCF, op: 01001000, test: "funord(a, b)"}
  v_cmp_nge_f32: {form: VOPCF, op: 01001001, test: "not fle(b, a)"}
  v_cmp_nlg_f32: {form: VOPCF, op: 01001010, test: "funord(a, b) or feq(a, b)"}
  v_cmp_ngt_f32: {form: VOPCF, op: 01001011, test: "not flt(b, a)"}
  v_cmp_nle_f32: {form: VOPCF, op: 01001100, test: "not fle(a, b)"}
  v_cmp_neq_f32: {form: VOPCF, op: 01001101, test: "not feq(a, b)"}
  v_cmp_nlt_f32: {form: VOPCF, op: 01001110, test: "not flt(a, b)"}
  v_cmp_tru_f32: {form: VOPCF, op: 01001111, test: 0 == 0}
  v_cmp_f_u32:   {form: VOPC,  op: 11001000, test: 0 == 1}
  v_cmp_lt_u32:  {form: VOPC,  op: 11001001, test: a < b}
  v_cmp_eq_u32:  {form: VOPC,  op: 11001010, test: a == b}
  v_cmp_le_u32:  {form: VOPC,  op: 11001011, test: a <= b}
  v_cmp_gt_u32:  {form: VOPC,  op: 11001100, test: a > b}
  v_cmp_ne_u32:  {form: VOPC,  op: 11001101, test: a != b}
  v_cmp_ge_u32:  {form: VOPC,  op: 11001110, test: a >= b}
  v_cmp_t_u32:   {form: VOPC,  op: 11001111, test: 0 == 0}
  v_cmp_f_i32:   {form: VOPC,  op: 11000000, test: 0 == 1}
  v_cmp_lt_i32:  {form: VOPC,  op: 11000001, test: signed(a) < b}
  v_cmp_eq_i32:  {form: VOPC,  op: 11000010, test: a == b}
  v_cmp_le_i32:  {form: VOPC,  op: 11000011, test: signed(a) <= b}
  v_cmp_gt_i32:  {form: VOPC,  op: 11000100, test: signed(a) > b}
  v_cmp_ne_i32:  {form: VOPC,  op: 11000101, test: a != b}
  v_cmp_ge_i32:  {form: VOPC,  op: 11000110, test: signed(a) >= b}
  v_cmp_t_i32:   {form: VOPC,  op: 11000111, test: 0 == 0}

  # VOP3 only
  v_fma_f32:       {form: VOP3F, op: 0111001011, value: "fma(a, b, c)"}
  v_mad_f32:       {form: VOP3F, op: 0111000001, value: "mad(a, b, c)", selectable: false}
  v_min3_f32:      {form: VOP3F, op: 0111010000, value: "fmin(fmin(a, b), c)"}
  v_max3_f32:      {form: VOP3F, op: 0111010011, value: "fmax(fmax(a, b), c)"}
  v_min3_i32:      {form: VOP3,  op: 0111010001, value: "smin(smin(a, b), c)"}
  v_min3_u32:      {form: VOP3,  op: 0111010010, value: "min(min(a, b), c)"}
  v_max3_i32:      {form: VOP3,  op: 0111010100, value: "smax(smax(a, b), c)"}
  v_max3_u32:      {form: VOP3,  op: 0111010101, value: "max(max(a, b), c)"}
  v_med3_i32:      {form: VOP3,  op: 0111010111, value: "smax(smin(a, b), smin(smax(a, b), c))"}
  v_med3_u32:      {form: VOP3,  op: 0111011000, value: "max(min(a, b), min(max(a, b), c))"}
  v_mad_i32_i24:   {form: VOP3,  op: 0111000010, value: i24(a) * i24(b) + c}
  v_mad_u32_u24:   {form: VOP3,  op: 0111000011, value: u24(a) * u24(b) + c}
  v_bfe_u32:       {form: VOP3,  op: 0111001000, value: a >> (b & 31) & ones(c)}
  v_bfe_i32:       {form: VOP3,  op: 0111001001, value: "field(a, b & 31, c & 31)"}
  v_bfi_b32:       {form: VOP3,  op: 0111001010, value: a & b | ~a & c}
  v_alignbit_b32:  {form: VOP3,  op: 0111001110, value: "fshr(a, b, c)"}
  v_alignbyte_b32: {form: VOP3,  op: 0111001111, value: "fshr(a, b, c << 3)"}
  v_perm_b32:
    form: VOP3
    op: 0111101101
    does: |
      x = concat(a, b)
      high = concat(pick(x, c >> 24), pick(x, c >> 16 & 255))
      d = concat(high, concat(pick(x, c >> 8 & 255), pick(x, c & 255)))
  v_xad_u32:       {form: VOP3,  op: 0111110011, value: (a ^ b) + c}
  v_lshl_add_u32:  {form: VOP3,  op: 0111111101, value: "shl(a, b) + c"}
  v_add_lshl_u32:  {form: VOP3,  op: 0111111110, value: "shl(a + b, c)"}
  v_add3_u32:      {form: VOP3,  op: 0111111111, value: a + b + c}
  v_lshl_or_b32:   {form: VOP3,  op: 1000000000, value: "shl(a, b) | c"}
  v_and_or_b32:    {form: VOP3,  op: 1000000001, value: a & b | c}
  v_or3_b32:       {form: VOP3,  op: 1000000010, value: a | b | c}
  v_mul_lo_u32:    {form: VOP3B, op: 1010000101, value: a * b, latency: 4}
  v_mul_hi_u32:    {form: VOP3B, op: 1010000110, value: "mulh(a, b)", latency: 4}
  v_mul_hi_i32:    {form: VOP3B, op: 1010000111, value: "mulh(signed(a), b)", latency: 4}
  v_bcnt_u32_b32:  {form: VOP3B, op: 1010001011, value: popcount(a) + b}
  v_bfm_b32:       {form: VOP3B, op: 1010010011, value: "shl(ones(a), b)"}
  v_add_i32:       {form: VOP3B, op: 1010011100, value: a + b}
  v_sub_i32:       {form: VOP3B, op: 1010011101, value: a - b}
  v_lshlrev_b64:   {form: Shift64, op: 1010001111, value: b << (a & 63)}
  v_lshrrev_b64:   {form: Shift64, op: 1010010000, value: b >> (a & 63)}
  v_ashrrev_i64:   {form: Shift64, op: 1010010001, value: signed(b) >> (a & 63)}
  v_mad_u64_u32:
    {form: Mad64, op: 0111101000, latency: 4,
     does: "p = zext(a, 64) * zext(b, 64); d, out[lane] = p + c, carry(p, c)"}

  # VOP2 with a literal of its own
  v_madmk_f32: {form: MadK, op: 010111, args: "$d, $a, $k, $b", value: "mad(a, k, b)"}
  v_madak_f32: {form: MadK, op: 011000, args: "$d, $a, $b, $k", value: "mad(a, b, k)"}

  # Global memory
  global_load_ubyte:    {form: Load,  op: 0010000, does: "d = zext(mem8[address])"}
  global_load_sbyte:    {form: Load,  op: 0010001, does: "d = sext(mem8[address])"}
  global_load_ushort:   {form: Load,  op: 0010010, does: "d = zext(mem16[address])"}
  global_load_sshort:   {form: Load,  op: 0010011, does: "d = sext(mem16[address])"}
  global_load_dword:    {form: Load,  op: 0010100, does: "d = mem32[address]"}
  global_load_dwordx2:  {form: Load,  op: 0010101, does: "d = mem64[address]", operands: {d: vpair}}
  global_store_byte:    {form: Store, op: 0011000, does: "mem8[address] = d"}
  global_store_short:   {form: Store, op: 0011010, does: "mem16[address] = d"}
  global_store_dword:   {form: Store, op: 0011100, does: "mem32[address] = d"}
  global_store_dwordx2: {form: Store, op: 0011101, does: "mem64[address] = d", operands: {d: vpair}}

weak: s_brev_b64 s_bcnt1_i32_b64 s_ff1_i32_b64 s_flbit_i32_b64 s_flbit_i32 s_mov_b64.aperture
      s_and_saveexec_b64 s_or_saveexec_b64 s_xor_saveexec_b64 s_andn2_saveexec_b64
      s_orn2_saveexec_b64 s_nand_saveexec_b64 s_nor_saveexec_b64 s_xnor_saveexec_b64
      s_andn1_saveexec_b64 s_orn1_saveexec_b64 s_bfe_u64 s_bfe_i64 s_pack_ll_b32_b16
      s_pack_lh_b32_b16 s_pack_hh_b32_b16 s_cbranch_execz s_cbranch_execnz s_call_b64 s_getpc_b64
      s_swappc_b64 s_load_dword s_load_dwordx2 s_load_dwordx4 s_load_dwordx8 s_load_dwordx16
      v_readlane_b32 v_writelane_b32 v_writelane_b32.m0 v_mbcnt_lo_u32_b32 v_mbcnt_hi_u32_b32

waits:
  counters:
    vmcnt:   {wait: s_waitcnt, operand: vm,   ordered: Global}
    lgkmcnt: {wait: s_waitcnt, operand: lgkm, unordered: ScalarLoad}
  nop: {instruction: s_nop, most: 8}
  hazards:
    scalar-base: {written_by: Vector v_readfirstlane_b32, read_by: Global, registers: sgpr, states: 5}
    lane-select:
      {written_by: Vector v_readfirstlane_b32, read_by: Across, operand: b, states: 4}
  # After a page fault, XNACK runs a whole clause of neighbouring accesses again.
  replayed: {vector: Global, scalar: ScalarLoad}

assembly:
  align: bytes
  padding: s_nop 0
  ignored: .amdgcn_target .amdhsa_code_object_version
  notes: {.amdgpu_metadata: .end_amdgpu_metadata}
  records:
    .amdhsa_kernel:                    # the kernel descriptor
      end: .end_amdhsa_kernel
      prefix: .amdhsa_
      suffix: .kd
      size: 64
      distance: 16
      fields:
        group_segment_fixed_size:   31:0
        private_segment_fixed_size: 63:32
        kernarg_size:               95:64
        next_free_vgpr:       {most: 256}
        next_free_sgpr:       {most: 102}
        reserve_vcc:          {most: 1, default: 1}
        reserve_flat_scratch: {most: 1, default: 1}
        reserve_xnack_mask:   {most: 1, default: 1}
        extra_sgprs: {value: 6 if reserve_flat_scratch else 4 if reserve_xnack_mask else 2 * reserve_vcc}
        vgpr_blocks: {bits: 389:384, value: "max(next_free_vgpr, 1) - 1 >> 2"}
        sgpr_blocks: {bits: 393:390, value: "max(next_free_sgpr + extra_sgprs, 1) - 1 >> 3"}
        float_round_mode_32:     397:396
        float_round_mode_16_64:  399:398
        float_denorm_mode_32:    401:400
        float_denorm_mode_16_64: {bits: 403:402, default: 3}
        dx10_clamp:              {bits: 405, default: 1}
        ieee_mode:               {bits: 407, default: 1}
        fp16_overflow:           410
        user_sgpr_private_segment_buffer: 448
        user_sgpr_dispatch_ptr:           449
        user_sgpr_queue_ptr:              450
        user_sgpr_kernarg_segment_ptr:    451
        user_sgpr_dispatch_id:            452
        user_sgpr_flat_scratch_init:      453
        user_sgpr_private_segment_size:   454
        uses_dynamic_stack:               459
        system_sgpr_private_segment_wavefront_offset: 416
        user_sgpr_count:
          bits: 421:417
          default: >-
            4 * user_sgpr_private_segment_buffer + user_sgpr_private_segment_size
            + 2 * (user_sgpr_dispatch_ptr + user_sgpr_queue_ptr + user_sgpr_kernarg_segment_ptr
            + user_sgpr_dispatch_id + user_sgpr_flat_scratch_init)
        system_sgpr_workgroup_id_x: {bits: 423, default: 1}
        system_sgpr_workgroup_id_y: 424
        system_sgpr_workgroup_id_z: 425
        system_sgpr_workgroup_info: 426
        system_vgpr_workitem_id:    428:427
        exception_fp_ieee_invalid_op: 440
        exception_fp_denorm_src:      441
        exception_fp_ieee_div_zero:   442
        exception_fp_ieee_overflow:   443
        exception_fp_ieee_underflow:  444
        exception_fp_ieee_inexact:    445
        exception_int_div_zero:       446

conventions:
  amdgpu_kernel:
    descriptor: .amdhsa_kernel
    sizes:
      arguments: kernarg_size
    registers: {v0..v255: 4 * (vgpr_blocks + 1), s0..s101: 8 * (sgpr_blocks + 1)}
    # A wave's private memory starts at 0 once the kernel has added its offset to a base.
    entry:
      private_buffer:    {class: sgpr, bits: 128, if: user_sgpr_private_segment_buffer,
                          value: "-(wave + 1 << 20) & 0xffffffff"}
      dispatch:          {class: sgpr, bits: 64, if: user_sgpr_dispatch_ptr, value: dispatch}
      queue:             {class: sgpr, bits: 64, if: user_sgpr_queue_ptr, value: 0}
      arguments:         {class: sgpr, bits: 64, if: user_sgpr_kernarg_segment_ptr, value: arguments}
      dispatch_id:       {class: sgpr, bits: 64, if: user_sgpr_dispatch_id, value: 0}
      flat_scratch_init: {class: sgpr, bits: 64, if: user_sgpr_flat_scratch_init,
                          value: -(wave + 1 << 20)}
      private_size:      {class: sgpr, if: user_sgpr_private_segment_size, value: 0}
      group_x:           {class: sgpr, if: system_sgpr_workgroup_id_x, value: group_x}
      group_y:           {class: sgpr, if: system_sgpr_workgroup_id_y, value: group_y}
      group_z:           {class: sgpr, if: system_sgpr_workgroup_id_z, value: group_z}
      group_info:        {class: sgpr, if: system_sgpr_workgroup_info, value: 0}
      wave_offset:       {class: sgpr, if: system_sgpr_private_segment_wavefront_offset,
                          value: wave + 1 << 20}
      item_x:            {class: vgpr, value: item_x}
      item_y:            {class: vgpr, if: system_vgpr_workitem_id > 0, value: item_y}
      item_z:            {class: vgpr, if: system_vgpr_workitem_id > 1, value: item_z}
    # The start of HSA's dispatch packet, and of the implicit arguments of code object 5.
    dispatch: >-
      concat((groups_z * size_z)[31:0], (groups_y * size_y)[31:0], (groups_x * size_x)[31:0],
      size_z[31:0], size_y[15:0], size_x[15:0], trunc(0x30002, 32))
    hidden: >-
      concat(size_z[15:0], size_y[15:0], size_x[15:0], groups_z[31:0], groups_y[31:0], groups_x[31:0])
    hidden_size: 256

# What selection cannot derive: sequences, and immediates that are computed from constants.
patterns:
  s-field:
    rule: a >> C1 & C2 => s_bfe_u32 $out, $a, $k
    if: C1 < 32 and C2 & C2 + 1 == 0
    let: {k: popcount(C2) << 16 | C1}
  s-masked-field:
    rule: (a & C2) >> C1 => s_bfe_u32 $out, $a, $k
    if: C1 < 32 and C2 >> C1 & (C2 >> C1) + 1 == 0
    let: {k: popcount(C2 >> C1) << 16 | C1}
  s-shifted-field:
    rule: a << C1 >> C2 => s_bfe_u32 $out, $a, $k
    if: 0 < C1 <= C2 < 32
    let: {k: 32 - C2 << 16 | C2 - C1}
  s-signed-field:
    rule: signed(a << C1) >> C2 => s_bfe_i32 $out, $a, $k
    if: 0 < C1 <= C2 < 32
    let: {k: 32 - C2 << 16 | C2 - C1}
  v-field:
    rule: a >> C1 & C2 => v_bfe_u32 $out, $a, $C1, $n
    if: 0 < C1 < 32 and C2 & C2 + 1 == 0 and C2 != -1
    let: {n: popcount(C2)}
  v-masked-field:
    rule: (a & C2) >> C1 => v_bfe_u32 $out, $a, $C1, $n
    if: 0 < C1 < 32 and C2 >> C1 & (C2 >> C1) + 1 == 0
    let: {n: popcount(C2 >> C1)}
  v-shifted-field:
    rule: a << C1 >> C2 => v_bfe_u32 $out, $a, $i, $n
    if: 0 < C1 <= C2 < 32
    let: {i: C2 - C1, n: 32 - C2}
  v-signed-field:
    rule: signed(a << C1) >> C2 => v_bfe_i32 $out, $a, $i, $n
    if: 0 < C1 <= C2 < 32
    let: {i: C2 - C1, n: 32 - C2}
  v-funnel:
    rule: fshl(a, b, C1) => v_alignbit_b32 $out, $a, $b, $n
    if: C1 & 31 != 0
    let: {n: -C1 & 31}
  v-mad: a * b + c => v_mad_u64_u32 $out, $carry, $a, $b, $c
  v-bswap: "bswap(a) => v_mov_b32_e32 $t, 0x10203\n v_perm_b32 $out, 0, $a, $t"
  s-clz:   "clz(a) => s_flbit_i32_b32 $t, $a\n s_min_u32 $out, $t, 32"
  s-ctz:   "ctz(a) => s_ff1_i32_b32 $t, $a\n s_min_u32 $out, $t, 32"
  v-clz:   "clz(a) => v_ffbh_u32_e32 $t, $a\n v_min_u32_e32 $out, 32, $t"
  v-ctz:   "ctz(a) => v_ffbl_b32_e32 $t, $a\n v_min_u32_e32 $out, 32, $t"

combines:
  neg-abs: {rule: a & 0x7fffffff ^ 0x80000000 => a | 0x80000000, widths: 32}

  # The sign modifiers need the long encoding, which has no literal, so signs are merged first.
  add-negated:   {rule: "fadd(a, b ^ 0x80000000) => fsub(a, b)", widths: 32}
  sub-negated:   {rule: "fsub(a, b ^ 0x80000000) => fadd(a, b)", widths: 32}
  mul-negated:   {rule: "fmul(a ^ 0x80000000, C1) => fmul(a, C1 ^ 0x80000000)", widths: 32}
  negated-sub:   {rule: "fsub(a ^ 0x80000000, C1) => fsub(C1 ^ 0x80000000, a)", widths: 32}
  negated-less:  {rule: "flt(a ^ 0x80000000, C1) => flt(C1 ^ 0x80000000, a)", widths: 32}
  negated-more:  {rule: "flt(C1, a ^ 0x80000000) => flt(a, C1 ^ 0x80000000)", widths: 32}
  negated-most:  {rule: "fle(a ^ 0x80000000, C1) => fle(C1 ^ 0x80000000, a)", widths: 32}
  negated-least: {rule: "fle(C1, a ^ 0x80000000) => fle(a, C1 ^ 0x80000000)", widths: 32}
  fma-by-one:    {rule: "fma(a, 0x3f800000, b) => fadd(a, b)", widths: 32}
  fma-by-minus:  {rule: "fma(a, 0xbf800000, b) => fsub(b, a)", widths: 32}
  flt-self:      {rule: "flt(a, a) => 0", widths: 32}
  ueq-self:      {rule: "funord(a, a) | feq(a, a) => 1", widths: 32}
  fmin-again:    {rule: "fmin(fmin(a, b), a) => fmin(a, b)", widths: 32}
  fmax-again:    {rule: "fmax(fmax(a, b), a) => fmax(a, b)", widths: 32}
  fmin-limits:   {rule: "fmin(fmin(a, C1), C2) => fmin(a, fmin(C1, C2))", widths: 32}
  fmax-limits:   {rule: "fmax(fmax(a, C1), C2) => fmax(a, fmax(C1, C2))", widths: 32}

  # A select is one instruction here, so an operation on its constants is done on each.
  select-masked: {rule: (C1 if p else C2) & C3 => C1 & C3 if p else C2 & C3, widths: 32}
  select-shr:    {rule: (C1 if p else C2) >> C3 => C1 >> C3 if p else C2 >> C3, widths: 32}
  select-times:  {rule: (C1 if p else C2) * C3 => C1 * C3 if p else C2 * C3, widths: 32}
  select-fmul:
    {rule: "fmul(C1 if p else C2, C3) => fmul(C1, C3) if p else fmul(C2, C3)", widths: 32}
  select-fmin:
    {rule: "fmin(C1 if p else C2, C3) => fmin(C1, C3) if p else fmin(C2, C3)", widths: 32}
  select-fmax:
    {rule: "fmax(C1 if p else C2, C3) => fmax(C1, C3) if p else fmax(C2, C3)", widths: 32}
  select-below:  {rule: (C1 if p else C2) < C3 => (C1 < C3) & p | (C2 < C3) & (not p), widths: 32}
  select-above:  {rule: C3 < (C1 if p else C2) => (C3 < C1) & p | (C3 < C2) & (not p), widths: 32}
  select-less:
    rule: signed(C1 if p else C2) < C3 => (signed(C1) < C3) & p | (signed(C2) < C3) & (not p)
    widths: 32
  select-more:
    rule: signed(C3) < (C1 if p else C2) => (signed(C3) < C1) & p | (signed(C3) < C2) & (not p)
    widths: 32
  select-flt:
    {rule: "flt(C1 if p else C2, C3) => flt(C1, C3) & p | flt(C2, C3) & (not p)", widths: 32}
  select-fgt:
    {rule: "flt(C3, C1 if p else C2) => flt(C3, C1) & p | flt(C3, C2) & (not p)", widths: 32}
  select-fle:
    {rule: "fle(C1 if p else C2, C3) => fle(C1, C3) & p | fle(C2, C3) & (not p)", widths: 32}
  select-fge:
    {rule: "fle(C3, C1 if p else C2) => fle(C3, C1) & p | fle(C3, C2) & (not p)", widths: 32}

  # Bit fields, reached through a shift or a rotate
  field-of-shl:
    {rule: a << C1 >> C2 & C3 => a >> C2 - C1 & (C3 & -1 >> C2), if: C1 <= C2 < 32, widths: 32}
  field-of-field:
    rule: (a >> C1 & C2) >> C3 & C4 => a >> C1 + C3 & (C2 >> C3 & C4)
    if: C1 < 32 and C3 < 32 - C1
    widths: 32
  rotated-low:
    rule: rotl(a, C1) & C2 => a >> 32 - C1 & C2
    if: 0 < C1 < 32 and C2 >> C1 == 0 and C2 & C2 + 1 == 0
    widths: 32
  rotated-field:
    rule: rotl(a, C1) >> C2 & C3 => a >> k & C3
    if: C1 < 32 and C2 < 32 and C3 <= -1 >> max(C2, k)
    let: {k: C2 - C1 & 31}
    widths: 32
  rotated-top:
    rule: rotl(a, C1) >> C2 => a >> C2 - C1 & -1 >> C2
    if: C1 <= C2 < 32
    widths: 32
  rotated-signed:
    rule: signed(rotl(a, C1)) >> C2 => signed(a << C1) >> C2
    if: C1 <= C2 < 32
    widths: 32
  rotated-small: {rule: "rotl(a, C1) => a << C1", if: 0 < C1 < 32 and a >> 32 - C1 == 0, widths: 32}
  rotated-round: {rule: "rotl(a, C1) => a >> 32 - C1", if: 0 < C1 < 32 and a << C1 == 0, widths: 32}

  # Bounds
  bound-below:
    {rule: "a if a < C1 else C2 => min(a, C2)", if: C1 != 0 and C2 == C1 - 1, widths: 32}
  bound-above:
    {rule: "a if C1 < a else C2 => max(a, C2)", if: C2 != 0 and C2 == C1 + 1, widths: 32}
  min-limits:   {rule: "min(min(a, C1), C2) => min(a, min(C1, C2))", widths: 32}
  max-limits:   {rule: "max(max(a, C1), C2) => max(a, max(C1, C2))", widths: 32}
  smin-limits:
    {rule: "min(signed(min(signed(a), C1)), C2) => min(signed(a), min(signed(C1), C2))", widths: 32}
  smax-limits:
    {rule: "max(signed(max(signed(a), C1)), C2) => max(signed(a), max(signed(C1), C2))", widths: 32}
  min-again:    {rule: "min(min(a, b), a) => min(a, b)", widths: 32}
  max-again:    {rule: "max(max(a, b), a) => max(a, b)", widths: 32}
  smin-again:   {rule: "min(signed(min(signed(a), b)), a) => min(signed(a), b)", widths: 32}
  smax-again:   {rule: "max(signed(max(signed(a), b)), a) => max(signed(a), b)", widths: 32}
  min-of-max:   {rule: "min(max(a, b), a) => a", widths: 32}
  max-of-min:   {rule: "max(min(a, b), a) => a", widths: 32}
  smin-of-smax: {rule: "min(signed(max(signed(a), b)), a) => a", widths: 32}
  smax-of-smin: {rule: "max(signed(min(signed(a), b)), a) => a", widths: 32}
  above-own-smin:  {rule: "signed(a) < min(signed(a), b) => 0", widths: 32}
  within-own-smin: {rule: "min(signed(a), b) <= signed(a) => 1", widths: 32}
  below-own-smax:  {rule: "max(signed(a), b) < signed(a) => 0", widths: 32}
  within-own-smax: {rule: "signed(a) <= max(signed(a), b) => 1", widths: 32}
  smin-of-narrow:
    rule: min(signed(a), C1) => a if signed(C1) > 0 else C1
    if: signed(a << k) >> k == a and k < 32
    let: {k: clz(C1 ^ signed(C1) >> 31)}
    widths: 32
  smax-of-narrow:
    rule: max(signed(a), C1) => C1 if signed(C1) > 0 else a
    if: signed(a << k) >> k == a and k < 32
    let: {k: clz(C1 ^ signed(C1) >> 31)}
    widths: 32

  # Sums and masks
  mask-minus:    {rule: (a & C1) - a => -(a & ~C1), widths: 32}
  doubled-minus: {rule: (a << 1) - a => a, widths: 32}
  minus-doubled: {rule: a - (a << 1) => -a, widths: 32}
  times-minus:   {rule: a * C1 - a => a * (C1 - 1), widths: 32}
  minus-times:   {rule: a - a * C1 => a * (1 - C1), widths: 32}
  mask-of-tests: {rule: b & -a => b if a != 0 else 0, if: a <= 1, widths: 32}

expansions:
  fshl-by-alignbit: fshl(a, b, c) => fshr(a >> 1, fshr(a, b, 1), ~c)
  add-by-halves:
    rule: a + b => concat(a[63:32] + b[63:32] + zext(low < a[31:0], 32), low)
    let: {low: "a[31:0] + b[31:0]"}
    widths: 64

# llc's convention for functions. No instruction here reaches the stack, so there are no calls.
abi:
  stack: s32
  link: s[30:31]
  arguments: v0..v30
  uniform_arguments: s6 s7 s16..s29
  results: v0..v31
  preserved: s33..s101 v40..v47 v56..v63 v72..v79 v88..v95 v104..v111 v120..v127 v136..v143
             v152..v159 v168..v175 v184..v191 v200..v207 v216..v223 v232..v239 v248..v255
  reserved: s0..s3 s[30:31] flat_scratch xnack_mask vcc ttmp0..ttmp15 m0 exec
  wait: s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)

inline_asm:
  constraints: {v: vgpr, s: sgpr}

c: {triple: amdgcn-amd-unknown, flags: -mcpu=gfx900}
elf: {machine: 224, flags: 0x2c}
oracles:
  llvm-mc: {triple: amdgcn, flags: -mcpu=gfx900}
