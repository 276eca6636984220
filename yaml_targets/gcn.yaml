# AMD's GCN 5 (gfx900): the scalar unit, the vector unit on integers and 32-bit floats, memory
# and branches. A vector instruction's `does` is what each active lane does.
format: 1
comment: ";"
code_align: 4
lanes: {count: 64, mask: exec, barrier: s_barrier, aligned: {ScalarLoad: 4}}

spaces:
  mem:     {address: 64}
  local:   {address: 32, scope: group}
  private: {address: 32, scope: lane}
  generic: {address: 64, windows: {local: 0x1000000000000, private: 0x2000000000000}}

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

# The distance to x from an instruction's literal.
operators:
  rel32_lo: {asm: $x@rel32@lo, value: "sext((x - pc - 4)[31:0])"}
  rel32_hi: {asm: $x@rel32@hi, value: "sext((zext(x, 64) - pc - 4)[63:32])"}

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
  # The first source of a wide _e32, whose literal is extended as the instruction's type is.
  signed_literal: {range: -0x80000000..0x7fffffff, trailing: 32, code: 255, shared: true, hex: true}
  unsigned0: {any: [source64, literal64],
              means: "x & 0xffffffff if -0x80000000 <= signed(x) < -16 else x"}
  signed0:   {any: [source64, signed_literal],
              means: "sext(x[31:0], 64) if 0x80000000 <= x < 0xfffffff0 else x"}

  # The modifiers of a result
  clamp_modifier: {names: {"": 0, clamp: 1}}
  scale_modifier: {names: {"": 0, "mul:2": 1, "mul:4": 2, "div:2": 3, "mul:1": 0, "div:1": 0}}
  no_scale:       {names: {"": 0}, bits: 2}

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
  # 16-bit sources. A number is read as 16 bits, and so may be an inline constant.
  short:   {any: [register, inline], means: "sext(x[15:0]) if 0xfff0 <= x <= 0xffff else x"}
  short_literal: {range: 0..0xffff, trailing: 32, code: 255, shared: true, hex: true}
  short0:  {any: [short, short_literal],
            means: "sext(x[15:0]) if 0xfff0 <= x <= 0xffff else
                    x & 0xffff if -0x8000 <= signed(x) < -16 else x"}
  # SDWA's choice of a part of a register, and of what becomes of the rest
  part:    {names: {BYTE_0: 0, BYTE_1: 1, BYTE_2: 2, BYTE_3: 3, WORD_0: 4, WORD_1: 5, DWORD: 6}}
  rest:    {names: {UNUSED_PAD: 0, UNUSED_SEXT: 1, UNUSED_PRESERVE: 2}, asm: "dst_unused:$x"}
  slc:     {names: {"": 0, slc: 1}}
  offset12: {unsigned: 12, asm: "offset:$x", names: {"": 0}}
  offset16: {unsigned: 16, asm: "offset:$x", names: {"": 0}}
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
  u16(x):    x & 0xffff
  i16(x):    signed(x << 16) >> 16
  part_low(p):  p << 3 if p < 4 else 16 if p == 5 else 0
  part_mask(p): 0xff if p < 4 else 0xffff if p < 6 else -1
  part_of(x, p): x >> part_low(p) & part_mask(p)
  extended(x, p): x | ~part_mask(p) if x & ~(part_mask(p) >> 1) & part_mask(p) else x & part_mask(p)
  part_placed(x, p, rest, old): >-
    (extended(x, p) if rest == 1 else x & part_mask(p)) << part_low(p) |
    (old & ~(part_mask(p) << part_low(p)) if rest == 2 else 0)
  # How far from the top the first bit lies that differs from the sign.
  sign_run(x): clz(x ^ signed(x) >> 31) if x + 1 > 1 else -1
  # Selector 0 to 7 is a byte of x, 8 to 11 the sign of a half, 12 zero, and the rest all ones.
  pick(x, s): >-
    (x >> (s << 3))[7:0] if s < 8 else sext((x >> (s - 8 << 4))[15], 8) if s < 12
    else sext(s > 12, 8)
  # mad and mac round twice, and take denormals as zero.
  flush(x):  x & 0x80000000 if x[30:23] == 0 else x
  mad(x, y, z): flush(fadd(flush(fmul(flush(x), flush(y))), flush(z)))
  # omod, and then clamp, which makes a NaN 0. The hardware heeds omod only outside IEEE mode, and
  # where denormals are flushed; it loses the sign of a zero.
  omod_factor(m):    0x40000000 if m == 1 else 0x40800000 if m == 2 else 0x3f000000
  omod_applied(x, m): x if m == 0 else fadd(flush(fmul(flush(x), omod_factor(m))), 0)
  clamp_applied(x, on): fmin(fmax(x, 0), 0x3f800000) if on else x
  # The limit that a signed sum or difference passes, if it wraps.
  signed_limit(x):   signed(x) >> 31 ^ 0x7fffffff
  within_signed(x):  smin(smax(x, -0x80000000), 0x7fffffff)

  float_exponent(x): zext(x[30:23], 32)
  float_size(x):     x & 0x7fffffff
  float_special(x):  float_size(x) == 0 or x[30:23] == 255
  float_scaled(x, n): ftof(fmul(ftof(x, 64), zext(smin(smax(n, -300), 300) + 1023, 64) << 52), 32)
  # From 0 to 9: signalling, quiet, then minus infinity, normal, denormal, zero, and back up.
  float_rank(x):     0 if float_size(x) == 0 else 1 if x[30:23] == 0 else 2 if x[30:23] < 255 else 3
  float_class(x): >-
    zext(x[22], 32) if funord(x, x) else 5 - float_rank(x) if x[31] else 6 + float_rank(x)
  # Division keeps its steps clear of overflow and of denormals by scaling n and d by 2**64.
  quotient_huge(n, d): signed(float_exponent(n) - float_exponent(d)) >= 96
  quotient_tiny(n, d): d[30:23] != 0 and fdiv(n, d)[30:23] == 0
  divisor_huge(d):   float_size(d) > 0x7e800000
  division_scale(x, n, d): >-
    (64 if x == d else 0) if quotient_huge(n, d) else
    (-64 if x == d or not quotient_tiny(n, d) else 0) if divisor_huge(d) else
    (64 if x == n else 0) if quotient_tiny(n, d) else
    64 if d[30:23] == 0 or n[30:23] <= 23 else 0
  division_fixed(q, n, d): >-
    fdiv(n, d) if float_special(n) or float_special(d) else (n ^ d) & 0x80000000 |
    (0 if signed(float_exponent(n) - float_exponent(d)) < -150 else min(float_size(q), 0x7f800000))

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
      form: Modified
      asm: _e64
      variants: {a: modifier}
      bits: 110100 0101 op clamp 0000 00 a_abs d | 00 a_neg omod none none a
  to_float:
    e32: {asm: _e32, operands: {a: src0}, bits: 0111111 d 00 op a}
    e64:
      form: Modified
      asm: _e64
      operands: {a: source}
      bits: 110100 0101 op clamp 0000 000 d | 000 omod none none a
  from_float:
    f32: {asm: _e32, operands: {a: float0}, bits: 0111111 d 00 op a}
    f64:
      form: Modified
      asm: _e64
      operands: {omod: scale_type}
      variants: {a: modifier}
      modified_value: value
      bits: 110100 0101 op clamp 0000 00 a_abs d | 00 a_neg omod none none a
  saturating:
    e32: {asm: _e32, operands: {a: src0, b: vgpr}, bits: 0 op d b a}
    e64:
      form: Saturated
      asm: _e64
      operands: {a: source, b: source}
      bits: 110100 0100 op clamp 0000 000 d | 000 00 none b a
  vop2:
    e32: {asm: _e32, operands: {a: src0, b: vgpr}, bits: 0 op d b a}
    e64:
      asm: _e64
      operands: {a: source, b: source}
      bits: 110100 0100 op 00000 000 d | 000 00 none b a
  vop2f:
    e32: {asm: _e32, operands: {a: float0, b: vgpr}, bits: 0 op d b a}
    e64:
      form: Modified
      asm: _e64
      variants: {a: modifier, b: modifier}
      bits: 110100 0100 op clamp 0000 0 b_abs a_abs d | 0 b_neg a_neg omod none b a
  negation:                            # where the bits for `abs` hold a mask
    pos: {operands: {x: source},  asm: $x, bits: x, neg: 0, does: x}
    neg: {operands: {x: negated}, asm: $x, bits: x, neg: 1, does: x ^ 0x80000000}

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
      form: Unmoved
      asm: _e64
      operands: {out: mask}
      variants: {a: modifier, b: modifier}
      bits: 110100 00 op clamp 0000 0 b_abs a_abs out | 0 b_neg a_neg 00 none b a
  vopc64:
    e32: {asm: _e32, operands: {a: first, b: vpair}, out: vcc, bits: 0111110 op b a}
    e64:
      asm: _e64
      operands: {out: mask, a: source64, b: source64}
      bits: 110100 00 op 00000 000 out | 000 00 none b a
  classify:
    e32: {asm: _e32, operands: {a: float0, b: vgpr}, out: vcc, bits: 0111110 op b a}
    e64:
      asm: _e64
      operands: {out: mask, b: source}
      variants: {a: modifier}
      bits: 110100 00 op 00000 00 a_abs out | 00 a_neg 00 none b a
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
      form: Saturated
      asm: _e64
      operands: {out: spair, a: source, b: source}
      bits: 110100 0100 op clamp out d | 000 00 none b a
  carry_in:
    e32: {asm: _e32, operands: {a: src0, b: vgpr}, out: vcc, lanes: vcc, bits: 0 op d b a}
    e64:
      form: Saturated
      asm: _e64
      operands: {out: spair, a: source, b: source, lanes: spair}
      bits: 110100 0100 op clamp out d | 000 00 00 lanes b a

  address:
    vaddr: {operands: {v: vpair}, base: "off", s: 1111111, does: v + sext(offset)}
    saddr: {operands: {v: vgpr, s: spair}, base: $s, does: s + zext(v) + sext(offset)}
  displacement:
    constant: {operands: {k: {signed: 21, hex: true}}, asm: ", $k", immediate: 1, both: 0,
               bits: 0000000 0000 k, does: "sext(k, 64)"}
    register: {operands: {r: sgpr}, asm: ", $r", immediate: 0, both: 0,
               bits: 0000000 0000 00000000000000 r, does: "zext(r, 64)"}
    sum:      {operands: {r: sgpr, k: {signed: 21, hex: true}}, asm: ", $r offset:$k", immediate: 1,
               both: 1, bits: r 0000 k, does: "zext(r, 64) + sext(k, 64)"}
  vop2h:
    e32: {asm: _e32, operands: {a: short0, b: vgpr}, bits: 0 op d b a}
    e64: {asm: _e64, operands: {a: short, b: short},
          bits: 110100 0100 op 00000 000 d | 000 00 none b a}
    sat: {asm: _e64, operands: {a: short, b: short}, form: Saturated,
          bits: 110100 0100 op clamp 0000 000 d | 000 00 none b a}
  vopch:
    e32: {asm: _e32, operands: {a: short0, b: vgpr}, out: vcc, bits: 0111110 op b a}
    e64: {asm: _e64, operands: {out: mask, a: short, b: short},
          bits: 110100 00 op 00000 000 out | 000 00 none b a}
  # A source of SDWA. Its bits say whether it is scalar and extended, and which part is meant.
  extension:
    zext: {operands: {x: source, part: part}, asm: $x, does: "part_of(x, part)",
           bits: "~x[8] 000 0 part"}
    sext: {operands: {x: {type: source, asm: sext($x)}, part: part}, asm: $x,
           bits: "~x[8] 000 1 part", does: "extended(x >> part_low(part), part)"}
  sdwa_mask:
    vcc:  {out: vcc, bits: "00000000"}
    pair: {operands: {out: spair}, bits: 1 out, requires: out is not vcc}

  # A segment gives an access its address, its syntax and its bits.
  segment:
    global:  {form: InGlobal}
    flat:    {form: InFlat}
    scratch: {form: InScratch}
    buffer:  {form: InBuffer, selectable: false}
  frame_address:
    vaddr: {operands: {v: vgpr}, index: $v, base: "off", v_bits: v, s: 1111111, does: v + offset}
    saddr: {operands: {s: sgpr}, index: "off", base: $s, v_bits: "00000000", does: s + offset,
            requires: s is not exec_hi}
  buffer_address:
    offen: {operands: {v: vgpr}, index: $v, asm: " offen", v_bits: v, bits: 1, does: v + offset}
    fixed: {index: "off", asm: "", v_bits: "00000000", bits: 0, does: offset}
  # An atomic operation works on a word or a pair, and may give the old value.
  size:
    b32: {asm: "",  n: 32, bits: 0, one: vgpr,  two: vpair, old: dword}
    b64: {asm: _x2, n: 64, bits: 1, one: vpair, two: vquad, old: qword}
  returning:
    "":  {asm: "", bits: 0, gives: "", rtn: "", d_bits: "00000000", does: pass}
    rtn: {asm: " glc", bits: 1, gives: "$d, ", rtn: _rtn, d_bits: d, does: d = old,
          operands: {d: one}}
  # Two accesses to local memory, whose offsets count elements, or 64 of them.
  stride:
    "":   {bits: 0, does: 1}
    st64: {bits: 1, does: 64}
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
  SaveExec: {form: SOP1 Wide, does: "d, exec, scc = exec, value, value != 0"}
  ScalarLoad:
    {variants: displacement, operands: {s: spair, glc: glc}, requires: loadable, latency: 8,
     loadable: d is not exec and d is not exec_lo and d is not exec_hi and d is not m0,
     asm: "$name $d, $s$displacement $glc", address: s + displacement,
     bits: "110000 op immediate glc 0 both 0 d s[6:1] | displacement"}

  # Without a suffix, the assembler takes the shorter encoding if that is legal.
  Vector: {budgets: {bus: sgpr spair literal_k}, none: "000000000", result_modifiers: "",
           also: [$name $args$result_modifiers]}
  Lanes:  {form: Vector, operands: {d: vgpr}, does: d = modified_value, modified_value: value,
           saturated_value: value}
  # What the long encoding can do to a result: to a float, to an integer, and nothing.
  Modified:  {operands: {clamp: clamp_modifier, omod: scale_modifier},
              result_modifiers: " $clamp $omod",
              modified_value: "clamp_applied(omod_applied(value, omod), clamp)"}
  Unmoved:   {operands: {clamp: clamp_modifier}, result_modifiers: " $clamp"}
  Saturated: {form: Unmoved, modified_value: saturated_value if clamp else value}
  VOP1:   {form: Lanes, variants: vop1, only: {vop1: e32 e64},
           asm: $name$vop1 $args$result_modifiers,
           bits: vop1, args: "$d, $a"}
  VOP1F:  {form: VOP1, only: {vop1: f32 f64}}
  ToFloat:   {form: Lanes, variants: to_float, asm: $name$to_float $args$result_modifiers,
              bits: to_float, args: "$d, $a"}
  FromFloat: {form: Lanes, variants: from_float, asm: $name$from_float $args$result_modifiers,
              bits: from_float, args: "$d, $a", scale_type: scale_modifier}
  VOP2S:  {form: Lanes, variants: saturating, asm: $name$saturating $args$result_modifiers,
           bits: saturating, args: "$d, $a, $b"}
  VOP2:   {form: Lanes, variants: vop2,  asm: $name$vop2 $args,  bits: vop2,  args: "$d, $a, $b"}
  VOP2F:  {form: Lanes, variants: vop2f, asm: $name$vop2f $args$result_modifiers, bits: vop2f,
           args: "$d, $a, $b"}
  Test:   {form: Vector, args: "$out, $a, $b", does: "out[lane] = test"}
  VOPC:   {form: Test, variants: vopc,  asm: $name$vopc $args,  bits: vopc}
  VOPCF:  {form: Test, variants: vopcf, asm: $name$vopcf $args$result_modifiers, bits: vopcf}
  VOPCU:  {form: Test, variants: vopc64, asm: $name$vopc64 $args, bits: vopc64, first: unsigned0,
           budgets: {bus: sgpr spair literal64 signed_literal}}
  VOPCI:  {form: VOPCU, first: signed0}
  Sum:    {form: Lanes, saturated_value: 0 if flag else value,
           does: "d, out[lane] = modified_value, flag"}
  Out:    {form: Sum, variants: carry_out, asm: $name$carry_out $args$result_modifiers,
           bits: carry_out, args: "$d, $out, $a, $b"}
  InOut:  {form: Sum, variants: carry_in, asm: $name$carry_in $args$result_modifiers,
           bits: carry_in, args: "$d, $out, $a, $b, $lanes", c: "lanes[lane]"}
  MadK:   {form: Lanes, operands: {a: src0, b: vgpr, k: literal_k}, selectable: false,
           asm: $name $args, also: ["${name}_e32 $args"], bits: 0 op d b a}

  Long:   {form: Lanes, asm: $name $args$result_modifiers,
           also: ["${name}_e64 $args$result_modifiers"]}
  VOP3:   {form: Long, operands: {a: source, b: source, c: source}, args: "$d, $a, $b, $c",
           bits: 110100 op 00000 000 d | 000 00 c b a}
  VOP3S:  {form: VOP3 Saturated, bits: 110100 op clamp 0000 000 d | 000 00 c b a}
  VOP3F:  {form: Long Modified, variants: {a: modifier, b: modifier, c: modifier},
           args: "$d, $a, $b, $c",
           bits: 110100 op clamp 0000 c_abs b_abs a_abs d | c_neg b_neg a_neg omod c b a}
  VOP3B:  {form: Long, operands: {a: source, b: source}, args: "$d, $a, $b",
           bits: 110100 op 00000 000 d | 000 00 none b a}
  VOP3BS: {form: VOP3B Saturated, bits: 110100 op clamp 0000 000 d | 000 00 none b a}
  Shift64: {form: VOP3B, operands: {d: vpair, b: source64}}
  # 16-bit operations, which clear the high half of their result
  Half:   {form: Lanes, selectable: false, does: d = u16(modified_value),
           budgets: {bus: sgpr spair short_literal}}
  VOP2H:  {form: Half, variants: vop2h, only: {vop2h: e32 e64}, bits: vop2h, args: "$d, $a, $b",
           asm: $name$vop2h $args$result_modifiers}
  VOP2HS: {form: VOP2H, only: {vop2h: e32 sat}}
  VOPCH:  {form: Test, variants: vopch, asm: $name$vopch $args, bits: vopch, selectable: false,
           budgets: {bus: sgpr spair short_literal}}

  # SDWA works on parts of its operands. A form among `variants` stands for its instructions.
  Parts:  {form: Vector, variants: {a: extension}, selectable: false, args: "$d, $a",
           asm: "${stem}_sdwa $args $ending", also: [$stem $args $ending]}
  Sdwa:   {form: Parts, ending: $choices,
           operands:
             {d: vgpr, to: {type: part, asm: "dst_sel:$x"}, rest: rest, clamp: clamp_modifier},
           saturated_value: value, full: saturated_value if clamp else value, result: full,
           does: "d = part_placed(result, to, rest, d)", choices: $clamp $to $rest src0_sel:$a_part,
           second: "a 00 clamp rest to a_x[7:0]"}
  Sdwa1:  {form: Sdwa, bits: 0111111 d 00 op 011111001 | 00000000 second}
  Sdwa2:  {form: Sdwa, variants: {b: extension}, args: "$d, $a, $b",
           ending: $choices src1_sel:$b_part,
           bits: "0 op d b_x[7:0] 011111001 | b second"}
  SdwaHalf: {requires: a_x != 0x3e22f983 and b_x != 0x3e22f983}
  SdwaSum: {form: Sdwa2, args: "$d, vcc, $a, $b", saturated_value: 0 if flag else value,
            does: "d, vcc[lane] = part_placed(result, to, rest, d), flag"}
  SdwaTest: {form: Parts, variants: {sdwa_mask: sdwa_mask, b: extension}, does: "out[lane] = test",
             args: "$out, $a, $b", ending: src0_sel:$a_part src1_sel:$b_part,
             bits: "0111110 op b_x[7:0] 011111001 | b a sdwa_mask a_x[7:0]"}
  Across: {form: Vector, asm: "$name $d, $a, $b", also: ["${name}_e32 $d, $a, $b"],
           selectable: false,
           bits: 110100 op 00000 000 d | 000 00 none b a, does: only_lane(b & 63); d = a}
  Mad64:  {form: Long Unmoved, operands: {d: vpair, out: spair, a: source, b: source, c: source64},
           args: "$d, $out, $a, $b, $c", bits: 110100 op clamp out d | 000 00 c b a}

  Global: {variants: address cache, operands: {d: vgpr, offset: offset}, latency: 8}
  Load:   {form: Global, asm: "$name $d, $v, $base $offset$cache",
           bits: 110111 0 op cache 10 0 offset | d 0 s 00000000 v}
  Store:  {form: Global, asm: "$name $v, $d, $base $offset$cache",
           bits: 110111 0 op cache 10 0 offset | 00000000 0 s d v}

  # The other vector accesses. Their `does` say `byte`, `short` and so on, in their own space.
  InMemory: {latency: 8, v_bits: v, byte: "mem8[at]", short: "mem16[at]", dword: "mem32[at]",
             qword: "mem64[at]", triple: "mem96[at]", quad: "mem128[at]"}
  InGlobal: {form: InMemory, variants: address, operands: {offset: offset}, at: address, kind: 10,
             before: "$v, ", after: ", $base $offset", place: "$v, $base $offset",
             head: 110111 0 op flags kind 0 offset, tail: 0 s}
  InFlat:   {form: InMemory, operands: {v: vpair, offset: offset12}, at: v + offset,
             before: "$v, ", after: " $offset", place: $v $offset,
             head: 110111 0 op flags 00 0 0 offset, tail: "00000000",
             byte: "generic8[at]", short: "generic16[at]", dword: "generic32[at]",
             qword: "generic64[at]", triple: "generic96[at]", quad: "generic128[at]"}
  InPrivate: {form: InMemory, byte: "private8[at]", short: "private16[at]", dword: "private32[at]",
              qword: "private64[at]", triple: "private96[at]", quad: "private128[at]"}
  InScratch: {form: InPrivate, variants: frame_address, operands: {offset: offset},
              at: frame_address, before: "$index, ", after: ", $base $offset",
              place: "$index, $base $offset", head: 110111 0 op flags 01 0 offset, tail: 0 s}
  # Only for the buffer of private memory, whose base and scalar offset count for all 64 lanes.
  InBuffer: {form: InPrivate, variants: buffer_address,
             operands: {r: {type: squad, bits: 7}, s: {any: [sgpr, inline]}, offset: offset12},
             at: "(r[31:0] + s >> 6) + buffer_address", before: "", after: ", $place",
             place: "$index, $r, $s$buffer_address $offset",
             head: "111000 0 op flags[1] 0 0 flags[0] 0 buffer_address offset",
             loaded: "s 000 r[6:2] d v_bits", stored: loaded}
  Access:   {variants: segment cache, operands: {d: vgpr}, flags: cache,
             loaded: d tail 00000000 v_bits, stored: 00000000 tail d v_bits}
  Read:     {form: Access, asm: "${segment}_$name $d, $place$cache", bits: head | loaded}
  Write:    {form: Access, asm: "${segment}_$name $before$d$after$cache", bits: head | stored}
  WideWrite: {form: Write}
  NotGlobal: {only: {segment: flat scratch buffer}}
  Atomic:   {variants: segment size returning, only: {segment: global flat},
             operands: {x: one, slc: slc}, op: 1 size code, flags: slc returning,
             asm: "${segment}_$name$size $gives$before$x$after$returning $slc",
             bits: head | d_bits tail x v_bits, does: returning; old = value}

  InLocal:  {operands: {v: vgpr}, latency: 4, at: v + offset,
             bits: 110110 0 op 0 offset | d_bits y_bits x_bits v, d_bits: "00000000",
             x_bits: "00000000", y_bits: "00000000", dword: "local32[at]", qword: "local64[at]"}
  LocalOne: {form: InLocal, operands: {offset: offset16}}
  LocalRead:  {form: LocalOne, operands: {d: vgpr}, d_bits: d, asm: "$name $d, $v $offset"}
  LocalWrite: {form: LocalOne, operands: {x: vgpr}, x_bits: x, asm: "$name $v, $x $offset"}
  LocalAtomic: {form: LocalOne, variants: size returning, operands: {x: one}, x_bits: x, data: $x,
                op: 0 size returning code, asm: "$name${rtn}_$kind$n $gives$v, $data $offset",
                does: returning; old = value}
  LocalTwo: {form: InLocal, selectable: false, variants: size stride, offset: second first,
             operands: {first:  {unsigned: 8, asm: "offset0:$x", names: {"": 0}},
                        second: {unsigned: 8, asm: "offset1:$x", names: {"": 0}}},
             low: v + first * stride * (n >> 3), high: v + second * stride * (n >> 3)}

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
  s_pack_lh_b32_b16: {form: SOP2, op: 0110011, does: "d = b & -65536 | a & 0xffff",
                      selectable: false}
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
  s_cbranch_execz:  {form: Branch, op: 0001000, taken: exec == 0}
  s_cbranch_execnz: {form: Branch, op: 0001001, taken: exec != 0}
  s_call_b64:      {form: Scalar, operands: {d: spair, to: label}, args: "$d, $to",
                    bits: "1011 10101 d to[17:2]", does: "d, pc = next, to"}
  s_getpc_b64:     {form: Scalar, operands: {d: spair}, args: $d, does: d = next,
                    bits: 101111101 d 00011100 00000000, selectable: false}
  s_swappc_b64:    {form: SOP1 Wide, op: 00011110, operands: {a: mask}, does: "d, pc = next, a"}
  s_swappc_b64.constant:
    {form: SOP1 Wide, name: s_swappc_b64, op: 00011110, does: "d, pc = next, a", selectable: false}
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
  s_load_dword:    {form: ScalarLoad, op: 00000000, operands: {d: sgpr},
                    does: "d = mem32[address]"}
  s_load_dwordx2:  {form: ScalarLoad, op: 00000001, operands: {d: spair},
                    does: "d = mem64[address]"}
  s_load_dwordx4:  {form: ScalarLoad, op: 00000010, operands: {d: squad},
                    does: "d = mem128[address]"}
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
  v_cvt_f32_i32: {form: ToFloat,   op: 000101, value: sitof(a)}
  v_cvt_f32_u32: {form: ToFloat,   op: 000110, value: uitof(a)}
  v_cvt_u32_f32: {form: FromFloat, op: 000111, value: ftoui(a)}
  v_cvt_i32_f32: {form: FromFloat, op: 001000, value: ftosi(a)}
  v_cvt_f32_ubyte0: {form: ToFloat, op: 010001, value: uitof(a & 255), selectable: false}
  v_cvt_f32_ubyte1: {form: ToFloat, op: 010010, value: uitof(a >> 8 & 255), selectable: false}
  v_cvt_f32_ubyte2: {form: ToFloat, op: 010011, value: uitof(a >> 16 & 255), selectable: false}
  v_cvt_f32_ubyte3: {form: ToFloat, op: 010100, value: uitof(a >> 24), selectable: false}
  v_trunc_f32:   {form: VOP1F, op: 011100, value: ftrunc(a)}
  v_ceil_f32:    {form: VOP1F, op: 011101, value: fceil(a)}
  v_rndne_f32:   {form: VOP1F, op: 011110, value: frint(a)}
  v_floor_f32:   {form: VOP1F, op: 011111, value: ffloor(a)}
  v_fract_f32:   {form: VOP1F, op: 011011, part: "fsub(a, ffloor(a))",
                  value: "0x3f7fffff if part == 0x3f800000 else part"}
  v_frexp_mant_f32:
    {form: VOP1F, op: 110100, normal: "fmul(a, 0x5f800000) if a[30:23] == 0 else a",
     value: "fmul(a, 0x3f800000) if float_special(a) else normal & 0x807fffff | 0x3f000000"}
  v_frexp_exp_i32_f32:
    {form: FromFloat, op: 110011, scale_type: no_scale,
     value: "0 if float_special(a) else zext(ftof(a, 64)[62:52], 32) - 1022"}
  # These are right to one unit in the last place, and take denormals as zero.
  v_rcp_f32:       {form: VOP1F, op: 100010, value: "festimate(flush(fdiv(0x3f800000, flush(a))))"}
  v_rcp_iflag_f32: {form: VOP1F, op: 100011, value: "festimate(flush(fdiv(0x3f800000, flush(a))))"}
  v_sqrt_f32:      {form: VOP1F, op: 100111, value: festimate(fsqrt(flush(a)))}
  v_rsq_f32:       {form: VOP1F, op: 100100,
                    value: "festimate(ftof(fdiv(0x3ff << 52, fsqrt(ftof(flush(a), 64))), 32))"}
  v_not_b32:     {form: VOP1,  op: 101011, value: ~a}
  v_bfrev_b32:   {form: VOP1,  op: 101100, value: bitrev(a)}
  v_ffbh_u32:    {form: VOP1,  op: 101101, value: clz(a) if a else -1}
  v_ffbl_b32:    {form: VOP1,  op: 101110, value: ctz(a) if a else -1}
  v_ffbh_i32:    {form: VOP1,  op: 101111, value: sign_run(a), selectable: false}
  v_readfirstlane_b32:                 # a uniform result is the first active lane's
    {form: Scalar, operands: {d: sgpr, a: vgpr}, args: "$d, $a", bits: 0111111 0 d 00000010 1 a,
     does: d = a}

  # VOP2
  v_add_f32:        {form: VOP2F, op: 000001, value: "fadd(a, b)"}
  v_sub_f32:        {form: VOP2F, op: 000010, value: "fsub(a, b)"}
  v_subrev_f32:     {form: VOP2F, op: 000011, value: "fsub(b, a)"}
  v_mul_f32:        {form: VOP2F, op: 000101, value: "fmul(a, b)"}
  v_min_f32:        {form: VOP2F, op: 001010, value: "fminnum(a, b)"}
  v_max_f32:        {form: VOP2F, op: 001011, value: "fmaxnum(a, b)"}
  v_mac_f32:        {form: VOP2F, op: 010110, value: "mad(a, b, d)", selectable: false}
  v_add_u32:        {form: VOP2S, op: 110100, value: a + b, saturated_value: "min(a, ~b) + b"}
  v_sub_u32:        {form: VOP2S, op: 110101, value: a - b, saturated_value: "max(a, b) - b"}
  v_subrev_u32:     {form: VOP2S, op: 110110, value: b - a, saturated_value: "max(b, a) - a"}
  v_mul_i32_i24:    {form: VOP2S, op: 000110, value: i24(a) * i24(b),
                     saturated_value: "trunc(within_signed(sext(i24(a), 64) * sext(i24(b), 64)))"}
  v_mul_hi_i32_i24: {form: VOP2,  op: 000111, value: "mulh(signed(i24(a)), i24(b))"}
  v_mul_u32_u24:    {form: VOP2S, op: 001000, value: u24(a) * u24(b),
                     saturated_value: "-1 if mulh(u24(a), u24(b)) else value"}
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
  v_add_co_u32:     {form: Out,   op: 011001, value: a + b, flag: "carry(a, b)",
                     saturated_value: -1 if flag else value}
  v_sub_co_u32:     {form: Out,   op: 011010, value: a - b, flag: a < b}
  v_subrev_co_u32:  {form: Out,   op: 011011, value: b - a, flag: b < a}
  v_addc_co_u32:    {form: InOut, op: 011100, value: a + b + c, flag: "carry(a, b, c)",
                     saturated_value: -1 if flag else value}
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
  v_cmp_class_f32:
    {form: Test, variants: classify, asm: $name$classify $args, bits: classify, op: 00010000,
     test: "b[float_class(a)]", selectable: false}
  v_cmp_f_u64:   {form: VOPCU, op: 11101000, test: 0 == 1}
  v_cmp_lt_u64:  {form: VOPCU, op: 11101001, test: a < b}
  v_cmp_eq_u64:  {form: VOPCU, op: 11101010, test: a == b}
  v_cmp_le_u64:  {form: VOPCU, op: 11101011, test: a <= b}
  v_cmp_gt_u64:  {form: VOPCU, op: 11101100, test: a > b}
  v_cmp_ne_u64:  {form: VOPCU, op: 11101101, test: a != b}
  v_cmp_ge_u64:  {form: VOPCU, op: 11101110, test: a >= b}
  v_cmp_t_u64:   {form: VOPCU, op: 11101111, test: 0 == 0}
  v_cmp_f_i64:   {form: VOPCI, op: 11100000, test: 0 == 1}
  v_cmp_lt_i64:  {form: VOPCI, op: 11100001, test: signed(a) < b}
  v_cmp_eq_i64:  {form: VOPCI, op: 11100010, test: a == b}
  v_cmp_le_i64:  {form: VOPCI, op: 11100011, test: signed(a) <= b}
  v_cmp_gt_i64:  {form: VOPCI, op: 11100100, test: signed(a) > b}
  v_cmp_ne_i64:  {form: VOPCI, op: 11100101, test: a != b}
  v_cmp_ge_i64:  {form: VOPCI, op: 11100110, test: signed(a) >= b}
  v_cmp_t_i64:   {form: VOPCI, op: 11100111, test: 0 == 0}

  # VOP3 only
  v_fma_f32:       {form: VOP3F, op: 0111001011, value: "fma(a, b, c)"}
  v_mad_f32:       {form: VOP3F, op: 0111000001, value: "mad(a, b, c)", selectable: false}
  v_min3_f32:      {form: VOP3F, op: 0111010000, value: "fminnum(fminnum(a, b), c)"}
  v_max3_f32:      {form: VOP3F, op: 0111010011, value: "fmaxnum(fmaxnum(a, b), c)"}
  v_med3_f32:
    form: VOP3F
    op: 0111010110
    value: >-
      fminnum(fminnum(a, b), c) if funord(a, b) or funord(c, c) else
      fmax(fmin(a, b), fmin(fmax(a, b), c))
  v_ldexp_f32:
    {form: Long Modified, op: 1010001000, variants: {a: modifier}, operands: {b: source},
     args: "$d, $a, $b", value: "float_scaled(a, b)",
     bits: 110100 op clamp 0000 00 a_abs d | 00 a_neg omod none b a}
  # The steps of a division of c by b. a is either of them, and then the quotient.
  v_div_scale_f32:
    form: Long Modified
    operands: {out: spair}
    variants: {a: negation, b: negation, c: negation}
    args: $d, $out, $a, $b, $c
    bits: 110100 0111100000 clamp out d | c_neg b_neg a_neg omod c b a
    zero: float_size(b) == 0 or float_size(c) == 0
    value: 0x7fc00000 if zero else float_scaled(a, division_scale(a, c, b))
    does: d, out[lane] = modified_value, not zero and (quotient_huge(c, b) or quotient_tiny(c, b))
    selectable: false
  v_div_fmas_f32:
    form: VOP3F
    op: 0111100010
    # With the lane's bit of vcc, the sum is scaled back before it is rounded to a denormal.
    does: |
      total, wide = fma(a, b, c), fma(ftof(a, 64), ftof(b, 64), ftof(c, 64))
      small = ftof(fmul(wide, 959 << 52), 32) if total[30:23] <= 64 else fmul(total, 0x1f800000)
      value = total if not vcc[lane] else fmul(total, 0x5f800000) if c[30:23] > 127 else small
      d = modified_value
    selectable: false
  v_div_fixup_f32: {form: VOP3F, op: 0111011110, value: "division_fixed(a, c, b)",
                    selectable: false}
  v_min3_i32:      {form: VOP3,  op: 0111010001, value: "smin(smin(a, b), c)"}
  v_min3_u32:      {form: VOP3,  op: 0111010010, value: "min(min(a, b), c)"}
  v_max3_i32:      {form: VOP3,  op: 0111010100, value: "smax(smax(a, b), c)"}
  v_max3_u32:      {form: VOP3,  op: 0111010101, value: "max(max(a, b), c)"}
  v_med3_i32:      {form: VOP3,  op: 0111010111, value: "smax(smin(a, b), smin(smax(a, b), c))"}
  v_med3_u32:      {form: VOP3,  op: 0111011000, value: "max(min(a, b), min(max(a, b), c))"}
  v_mad_i32_i24:   {form: VOP3S, op: 0111000010, value: i24(a) * i24(b) + c,
                    product: "sext(i24(a), 64) * sext(i24(b), 64)",
                    saturated_value: "trunc(within_signed(product + sext(c, 64)))"}
  v_mad_u32_u24:   {form: VOP3S, op: 0111000011, value: u24(a) * u24(b) + c,
                    saturated_value: "trunc(min(zext(u24(a), 64) * u24(b) + c, 0xffffffff))"}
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
  v_add_i32:       {form: VOP3BS, op: 1010011100, value: a + b,
                    saturated_value: "signed_limit(a) if overflow(a, b) else value"}
  v_sub_i32:       {form: VOP3BS, op: 1010011101, value: a - b,
                    saturated_value: "signed_limit(a) if overflow(a, ~b, 1) else value"}
  v_lshlrev_b64:   {form: Shift64, op: 1010001111, value: b << (a & 63)}
  v_lshrrev_b64:   {form: Shift64, op: 1010010000, value: b >> (a & 63)}
  v_ashrrev_i64:   {form: Shift64, op: 1010010001, value: signed(b) >> (a & 63)}
  v_mad_u64_u32:
    form: Mad64
    op: 0111101000
    latency: 4
    does: |
      p = zext(a, 64) * zext(b, 64)
      d, out[lane] = -1 if clamp and carry(p, c) else p + c, carry(p, c)
  v_mad_i64_i32:                       # the mask gets bit 64 of the sum
    form: Mad64
    op: 0111101001
    latency: 4
    does: |
      p = sext(a, 64) * sext(b, 64)
      d = signed(c) >> 63 ^ 0x7fffffffffffffff if clamp and overflow(p, c) else p + c
      out[lane] = (p + c)[63] ^ overflow(p, c)

  # VOP2 with a literal of its own
  v_madmk_f32: {form: MadK, op: 010111, args: "$d, $a, $k, $b", value: "mad(a, k, b)"}
  v_madak_f32: {form: MadK, op: 011000, args: "$d, $a, $b, $k", value: "mad(a, b, k)"}

  # 16-bit integers
  v_add_u16:     {form: VOP2HS, op: 100110, value: a + b,
                  saturated_value: "min(u16(a) + u16(b), 0xffff)"}
  v_sub_u16:     {form: VOP2HS, op: 100111, value: a - b,
                  saturated_value: "max(u16(a), u16(b)) - b"}
  v_subrev_u16:  {form: VOP2HS, op: 101000, value: b - a,
                  saturated_value: "max(u16(b), u16(a)) - a"}
  v_mul_lo_u16:  {form: VOP2H,  op: 101001, value: a * b}
  v_lshlrev_b16: {form: VOP2H,  op: 101010, value: b << (a & 15)}
  v_lshrrev_b16: {form: VOP2H,  op: 101011, value: u16(b) >> (a & 15)}
  v_ashrrev_i16: {form: VOP2H,  op: 101100, value: signed(i16(b)) >> (a & 15)}
  v_max_u16:     {form: VOP2H,  op: 101111, value: "max(u16(a), u16(b))"}
  v_max_i16:     {form: VOP2H,  op: 110000, value: "smax(i16(a), i16(b))"}
  v_min_u16:     {form: VOP2H,  op: 110001, value: "min(u16(a), u16(b))"}
  v_min_i16:     {form: VOP2H,  op: 110010, value: "smin(i16(a), i16(b))"}
  v_mad_legacy_u16: {form: Half VOP3S, op: 0111101011, operands: {a: short, b: short, c: short},
                     does: d = u16(modified_value), value: a * b + c,
                     saturated_value: "min(u16(a) * u16(b) + u16(c), 0xffff)"}
  v_cmp_lt_u16:  {form: VOPCH, op: 10101001, test: u16(a) < u16(b)}
  v_cmp_eq_u16:  {form: VOPCH, op: 10101010, test: u16(a) == u16(b)}
  v_cmp_le_u16:  {form: VOPCH, op: 10101011, test: u16(a) <= u16(b)}
  v_cmp_gt_u16:  {form: VOPCH, op: 10101100, test: u16(a) > u16(b)}
  v_cmp_ne_u16:  {form: VOPCH, op: 10101101, test: u16(a) != u16(b)}
  v_cmp_ge_u16:  {form: VOPCH, op: 10101110, test: u16(a) >= u16(b)}
  v_cmp_lt_i16:  {form: VOPCH, op: 10100001, test: signed(i16(a)) < i16(b)}
  v_cmp_eq_i16:  {form: VOPCH, op: 10100010, test: signed(i16(a)) == i16(b)}
  v_cmp_le_i16:  {form: VOPCH, op: 10100011, test: signed(i16(a)) <= i16(b)}
  v_cmp_gt_i16:  {form: VOPCH, op: 10100100, test: signed(i16(a)) > i16(b)}
  v_cmp_ne_i16:  {form: VOPCH, op: 10100101, test: signed(i16(a)) != i16(b)}
  v_cmp_ge_i16:  {form: VOPCH, op: 10100110, test: signed(i16(a)) >= i16(b)}

  # SDWA, on integers
  sdwa_vop1:   {form: Sdwa1, variants: VOP1,    stem: $VOP1}
  sdwa_float:  {form: Sdwa1, variants: ToFloat, stem: $ToFloat,
                saturated_value: "clamp_applied(value, 1)"}
  sdwa_vop2:   {form: Sdwa2, variants: VOP2,    stem: $VOP2}
  sdwa_vop2s:  {form: Sdwa2, variants: VOP2S,   stem: $VOP2S}
  sdwa_vop2h:  {form: Sdwa2 SdwaHalf, variants: VOP2H,   stem: $VOP2H,  result: u16(full)}
  sdwa_vop2hs: {form: Sdwa2 SdwaHalf, variants: VOP2HS,  stem: $VOP2HS, result: u16(full)}
  sdwa_out:    {form: SdwaSum, variants: Out,   stem: $Out}
  sdwa_in_out: {form: SdwaSum, variants: InOut, stem: $InOut, args: "$d, vcc, $a, $b, vcc",
                c: "vcc[lane]"}
  sdwa_vopc:   {form: SdwaTest, variants: VOPC,  stem: $VOPC}
  sdwa_vopch:  {form: SdwaTest SdwaHalf, variants: VOPCH, stem: $VOPCH}
  v_cndmask_b32_sdwa: {form: Sdwa2, op: "000000", stem: v_cndmask_b32, args: "$d, $a, $b, vcc",
                       value: "b if vcc[lane] else a", only: {a: zext, b: zext}}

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

  # The same by flat, scratch and buffer addresses, and more of all four
  load_ubyte:         {form: Read NotGlobal,  op: 0010000, does: d = zext(byte)}
  load_sbyte:         {form: Read NotGlobal,  op: 0010001, does: d = sext(byte)}
  load_ushort:        {form: Read NotGlobal,  op: 0010010, does: d = zext(short)}
  load_sshort:        {form: Read NotGlobal,  op: 0010011, does: d = sext(short)}
  load_dword:         {form: Read NotGlobal,  op: 0010100, does: d = dword}
  load_dwordx2:       {form: Read NotGlobal,  op: 0010101, does: d = qword,  operands: {d: vpair}}
  load_dwordx3:       {form: Read,            op: 0010110, does: d = triple, operands: {d: vtriple}}
  load_dwordx4:       {form: Read,            op: 0010111, does: d = quad,   operands: {d: vquad}}
  store_byte:         {form: Write NotGlobal, op: 0011000, does: byte = d}
  store_byte_d16_hi:  {form: Write,           op: 0011001, does: byte = d >> 16}
  store_short:        {form: Write NotGlobal, op: 0011010, does: short = d}
  store_short_d16_hi: {form: Write,           op: 0011011, does: short = d >> 16}
  store_dword:        {form: Write NotGlobal, op: 0011100, does: dword = d}
  store_dwordx2:      {form: Write NotGlobal, op: 0011101, does: qword = d,  operands: {d: vpair}}
  store_dwordx3:      {form: WideWrite,       op: 0011110, does: triple = d, operands: {d: vtriple}}
  store_dwordx4:      {form: WideWrite,       op: 0011111, does: quad = d,   operands: {d: vquad}}
  atomic_swap:    {form: Atomic, code: "00000", value: x}
  atomic_cmpswap: {form: Atomic, code: "00001", operands: {x: two},
                   value: "x[n - 1:0] if old == x >> n else old"}
  atomic_add:     {form: Atomic, code: "00010", value: old + x}
  atomic_sub:     {form: Atomic, code: "00011", value: old - x}
  atomic_smin:    {form: Atomic, code: "00100", value: "smin(old, x)"}
  atomic_umin:    {form: Atomic, code: "00101", value: "min(old, x)"}
  atomic_smax:    {form: Atomic, code: "00110", value: "smax(old, x)"}
  atomic_umax:    {form: Atomic, code: "00111", value: "max(old, x)"}
  atomic_and:     {form: Atomic, code: "01000", value: old & x}
  atomic_or:      {form: Atomic, code: "01001", value: old | x}
  atomic_xor:     {form: Atomic, code: "01010", value: old ^ x}
  atomic_inc:     {form: Atomic, code: "01011", value: 0 if old >= x else old + 1}
  atomic_dec:     {form: Atomic, code: "01100", value: x if old == 0 or old > x else old - 1}
  buffer_wbinvl1:     {bits: 111000 0 0111110 000000 000000000000 | nothing, does: barrier(),
                       nothing: 00000000 00000000 00000000 00000000}
  buffer_wbinvl1_vol: {bits: 111000 0 0111111 000000 000000000000 | nothing, does: barrier(),
                       nothing: 00000000 00000000 00000000 00000000}

  # Local memory
  ds_read_i8:    {form: LocalRead,  op: 00111001, does: "d = sext(local8[at])"}
  ds_read_u8:    {form: LocalRead,  op: 00111010, does: "d = zext(local8[at])"}
  ds_read_i16:   {form: LocalRead,  op: 00111011, does: "d = sext(local16[at])"}
  ds_read_u16:   {form: LocalRead,  op: 00111100, does: "d = zext(local16[at])"}
  ds_read_b32:   {form: LocalRead,  op: 00110110, does: "d = local32[at]"}
  ds_read_b64:   {form: LocalRead,  op: 01110110, does: "d = local64[at]",  operands: {d: vpair}}
  ds_read_b96:   {form: LocalRead,  op: 11111110, does: "d = local96[at]",  operands: {d: vtriple}}
  ds_read_b128:  {form: LocalRead,  op: 11111111, does: "d = local128[at]", operands: {d: vquad}}
  ds_write_b8:   {form: LocalWrite, op: 00011110, does: "local8[at] = x"}
  ds_write_b16:  {form: LocalWrite, op: 00011111, does: "local16[at] = x"}
  ds_write_b8_d16_hi:  {form: LocalWrite, op: 01010100, does: "local8[at] = x >> 16"}
  ds_write_b16_d16_hi: {form: LocalWrite, op: 01010101, does: "local16[at] = x >> 16"}
  ds_write_b32:  {form: LocalWrite, op: 00001101, does: "local32[at] = x"}
  ds_write_b64:  {form: LocalWrite, op: 01001101, does: "local64[at] = x",  operands: {x: vpair}}
  ds_write_b96:  {form: LocalWrite, op: 11011110, does: "local96[at] = x",  operands: {x: vtriple}}
  ds_write_b128: {form: LocalWrite, op: 11011111, does: "local128[at] = x", operands: {x: vquad}}
  ds_read2:
    {form: LocalTwo, operands: {d: two}, d_bits: d, op: 0 size 11 stride ~stride ~stride ~stride,
     asm: "$name${stride}_b$n $d, $v $first $second",
     does:
       "d = concat(local32[high], local32[low]) if n == 32 else concat(local64[high], local64[low])"}
  ds_write2:
    form: LocalTwo
    operands: {x: one, y: one}
    x_bits: x
    y_bits: y
    op: 0 size 00111 stride
    asm: "$name${stride}_b$n $v, $x, $y $first $second"
    does: |
      if n == 32: local32[low], local32[high] = x, y
      else: local64[low], local64[high] = x, y
  ds_add:    {form: LocalAtomic, code: "00000", kind: u, value: old + x}
  ds_sub:    {form: LocalAtomic, code: "00001", kind: u, value: old - x}
  ds_rsub:   {form: LocalAtomic, code: "00010", kind: u, value: x - old}
  ds_inc:    {form: LocalAtomic, code: "00011", kind: u, value: 0 if old >= x else old + 1}
  ds_dec:    {form: LocalAtomic, code: "00100", kind: u,
              value: x if old == 0 or old > x else old - 1}
  ds_min_i:  {form: LocalAtomic, code: "00101", kind: i, value: "smin(old, x)", name: ds_min}
  ds_max_i:  {form: LocalAtomic, code: "00110", kind: i, value: "smax(old, x)", name: ds_max}
  ds_min:    {form: LocalAtomic, code: "00111", kind: u, value: "min(old, x)"}
  ds_max:    {form: LocalAtomic, code: "01000", kind: u, value: "max(old, x)"}
  ds_and:    {form: LocalAtomic, code: "01001", kind: b, value: old & x}
  ds_or:     {form: LocalAtomic, code: "01010", kind: b, value: old | x}
  ds_xor:    {form: LocalAtomic, code: "01011", kind: b, value: old ^ x}
  ds_wrxchg: {form: LocalAtomic, code: "01101", kind: b, value: x, only: {returning: rtn}}
  ds_cmpst:  {form: LocalAtomic, code: "10000", kind: b, value: y if old == x else old,
              operands: {y: one}, y_bits: y, data: "$x, $y"}

# What the first instructions have come to build on, under names that an extension may have taken
private: Modified Unmoved Saturated ToFloat FromFloat VOP2S VOP3S VOP3BS to_float from_float
         saturating clamp_modifier scale_modifier no_scale clamp_applied omod_applied omod_factor
         signed_limit within_signed

weak: v_add_u16 v_sub_u16 v_subrev_u16 v_mul_lo_u16 v_lshlrev_b16 v_lshrrev_b16 v_ashrrev_i16
      v_max_u16 v_max_i16 v_min_u16 v_min_i16 v_mad_legacy_u16 v_cmp_lt_u16 v_cmp_eq_u16
      v_cmp_le_u16 v_cmp_gt_u16 v_cmp_ne_u16 v_cmp_ge_u16 v_cmp_lt_i16 v_cmp_eq_i16 v_cmp_le_i16
      v_cmp_gt_i16 v_cmp_ne_i16 v_cmp_ge_i16 v_cvt_f32_ubyte0 v_cvt_f32_ubyte1 v_cvt_f32_ubyte2
      v_cvt_f32_ubyte3 v_ffbh_i32 sdwa_vop1 sdwa_float sdwa_vop2 sdwa_vop2s sdwa_vop2h sdwa_vop2hs
      sdwa_out sdwa_in_out sdwa_vopc sdwa_vopch v_cndmask_b32_sdwa
      load_ubyte load_sbyte load_ushort load_sshort load_dword load_dwordx2 load_dwordx3
      load_dwordx4 store_byte store_byte_d16_hi store_short store_short_d16_hi store_dword
      store_dwordx2 store_dwordx3 store_dwordx4 atomic_swap atomic_cmpswap atomic_add atomic_sub
      atomic_smin atomic_umin atomic_smax atomic_umax atomic_and atomic_or atomic_xor atomic_inc
      atomic_dec buffer_wbinvl1 buffer_wbinvl1_vol ds_read_i8 ds_read_u8 ds_read_i16 ds_read_u16
      ds_read_b32 ds_read_b64 ds_read_b96 ds_read_b128 ds_write_b8 ds_write_b16 ds_write_b8_d16_hi
      ds_write_b16_d16_hi ds_write_b32 ds_write_b64 ds_write_b96 ds_write_b128 ds_read2 ds_write2
      ds_add ds_sub ds_rsub ds_inc ds_dec ds_min_i ds_max_i ds_min ds_max ds_and ds_or ds_xor
      ds_wrxchg ds_cmpst
      s_brev_b64 s_bcnt1_i32_b64 s_ff1_i32_b64 s_flbit_i32_b64 s_flbit_i32 s_mov_b64.aperture
      s_and_saveexec_b64 s_or_saveexec_b64 s_xor_saveexec_b64 s_andn2_saveexec_b64
      s_orn2_saveexec_b64 s_nand_saveexec_b64 s_nor_saveexec_b64 s_xnor_saveexec_b64
      s_andn1_saveexec_b64 s_orn1_saveexec_b64 s_bfe_u64 s_bfe_i64 s_pack_ll_b32_b16
      s_pack_lh_b32_b16 s_pack_hh_b32_b16 s_cbranch_execz s_cbranch_execnz s_call_b64 s_getpc_b64
      s_swappc_b64 s_swappc_b64.constant s_load_dword s_load_dwordx2 s_load_dwordx4 s_load_dwordx8
      s_load_dwordx16
      v_readlane_b32 v_writelane_b32 v_writelane_b32.m0 v_mbcnt_lo_u32_b32 v_mbcnt_hi_u32_b32
      v_cmp_f_u64 v_cmp_lt_u64 v_cmp_eq_u64 v_cmp_le_u64 v_cmp_gt_u64 v_cmp_ne_u64 v_cmp_ge_u64
      v_cmp_t_u64 v_cmp_f_i64 v_cmp_lt_i64 v_cmp_eq_i64 v_cmp_le_i64 v_cmp_gt_i64 v_cmp_ne_i64
      v_cmp_ge_i64 v_cmp_t_i64 v_cmp_class_f32 v_trunc_f32 v_ceil_f32 v_rndne_f32 v_floor_f32
      v_fract_f32 v_frexp_mant_f32 v_frexp_exp_i32_f32 v_rcp_f32 v_rcp_iflag_f32 v_sqrt_f32
      v_rsq_f32 v_med3_f32 v_ldexp_f32 v_div_scale_f32 v_div_fmas_f32 v_div_fixup_f32 v_mad_i64_i32

waits:
  counters:
    vmcnt:   {wait: s_waitcnt, operand: vm,   ordered: Global InGlobal InPrivate, unordered: InFlat}
    lgkmcnt: {wait: s_waitcnt, operand: lgkm, ordered: InLocal, unordered: ScalarLoad InFlat}
  nop: {instruction: s_nop, most: 8}
  hazards:
    scalar-base:
      {written_by: Vector v_readfirstlane_b32, read_by: Global InMemory, registers: sgpr, states: 5}
    lane-select:
      {written_by: Vector v_readfirstlane_b32, read_by: Across, operand: b, states: 4}
    division:   {written_by: Vector v_readfirstlane_b32, read_by: v_div_fmas_f32, registers: vcc,
                 states: 4}
    wide-store: {read_by: WideWrite, operand: d, overwritten_by: Vector, states: 1}
  # After a page fault, XNACK runs a whole clause of neighbouring accesses again.
  replayed: {vector: Global InMemory, scalar: ScalarLoad}

assembly:
  align: bytes
  padding: s_nop 0
  ignored: .amdhsa_code_object_version
  modes:
    gfx900: {after: {.amdgcn_target: '"*-gfx900" "*-gfx900:*"'}}
    other:  {after: {.amdgcn_target: "*"}, refused: only gfx900 is described}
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
        extra_sgprs:
          {value: 6 if reserve_flat_scratch else 4 if reserve_xnack_mask else 2 * reserve_vcc}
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
      local: group_segment_fixed_size
      private: private_segment_fixed_size + 16384 * uses_dynamic_stack
    registers: {v0..v255: 4 * (vgpr_blocks + 1), s0..s101: 8 * (sgpr_blocks + 1)}
    # A wave's private memory starts at 0 once the kernel has added its offset to a base.
    entry:
      private_buffer:    {class: sgpr, bits: 128, if: user_sgpr_private_segment_buffer,
                          value: "-(wave + 1 << 20) & 0xffffffff"}
      dispatch:          {class: sgpr, bits: 64, if: user_sgpr_dispatch_ptr, value: dispatch}
      queue:             {class: sgpr, bits: 64, if: user_sgpr_queue_ptr, value: 0}
      arguments:         {class: sgpr, bits: 64, if: user_sgpr_kernarg_segment_ptr,
                          value: arguments}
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
      concat(size_z[15:0], size_y[15:0], size_x[15:0], groups_z[31:0], groups_y[31:0],
      groups_x[31:0])
    hidden_size: 256
    return: s_endpgm
    align: 256
    always: private_buffer             # it keeps the rest clear of s0 to s3, which are reserved
    prologue: |
      s_add_u32 flat_scratch_lo, $flat_scratch_init_0, $wave_offset_0
      s_addc_u32 flat_scratch_hi, $flat_scratch_init_1, 0
      s_mov_b32 s32, $stack
    modes: {flushed: flushed-f32, lax: amdgpu-ieee=false}
    after: |
      .section .rodata
      .p2align 6
      .amdhsa_kernel $name
      .amdhsa_group_segment_fixed_size $local
      .amdhsa_private_segment_fixed_size $private
      .amdhsa_kernarg_size $arguments
      $entry
      .amdhsa_next_free_vgpr $vgpr
      .amdhsa_next_free_sgpr $sgpr
      .amdhsa_float_denorm_mode_32 ${0 if flushed else 3}
      .amdhsa_ieee_mode ${1 - lax}
      .end_amdhsa_kernel
      .text
    summary:
      module: |
        .amdgpu_metadata
        ---
        amdhsa.version: [1, 2]
        amdhsa.target: amdgcn-amd-amdhsa--gfx900
        amdhsa.kernels:
        $kernels
        ...
        .end_amdgpu_metadata
      # vcc, xnack_mask and flat_scratch take six more scalar registers. A group's waves share four
      # files of 256 vector registers, which are handed out in fours.
      kernel: |
        - .name: "$escaped"
          .symbol: "$escaped.kd"
          .args: [$each]
          .kernarg_segment_size: $arguments
          .kernarg_segment_align: ${max(arguments_align, 4)}
          .group_segment_fixed_size: $local
          .private_segment_fixed_size: $private
          .sgpr_count: ${sgpr + 6}
          .vgpr_count: $vgpr
          .wavefront_size: 64
          .max_flat_workgroup_size: ${min(256 // (vgpr + 3 & -4), 4) * 256}
      arguments:
        value: "{.offset: $offset, .size: $size, .value_kind: by_value}, "
        0: "{.offset: $offset, .size: 8, .value_kind: global_buffer, .address_space: generic}, "
        1: "{.offset: $offset, .size: 8, .value_kind: global_buffer, .address_space: global}, "
        3: "{.offset: $offset, .size: 4, .value_kind: dynamic_shared_pointer, .address_space: local,
            .pointee_align: 16}, "
        4: "{.offset: $offset, .size: 8, .value_kind: global_buffer, .address_space: constant}, "
      hidden: >-
        {.offset: $offset, .size: 4, .value_kind: hidden_block_count_x},
        {.offset: ${offset + 4}, .size: 4, .value_kind: hidden_block_count_y},
        {.offset: ${offset + 8}, .size: 4, .value_kind: hidden_block_count_z},
        {.offset: ${offset + 12}, .size: 2, .value_kind: hidden_group_size_x},
        {.offset: ${offset + 14}, .size: 2, .value_kind: hidden_group_size_y},
        {.offset: ${offset + 16}, .size: 2, .value_kind: hidden_group_size_z},
        {.offset: ${offset + 18}, .size: 2, .value_kind: hidden_remainder_x},
        {.offset: ${offset + 20}, .size: 2, .value_kind: hidden_remainder_y},
        {.offset: ${offset + 22}, .size: 2, .value_kind: hidden_remainder_z},
        {.offset: ${offset + 40}, .size: 8, .value_kind: hidden_global_offset_x},
        {.offset: ${offset + 48}, .size: 8, .value_kind: hidden_global_offset_y},
        {.offset: ${offset + 56}, .size: 8, .value_kind: hidden_global_offset_z},
        {.offset: ${offset + 64}, .size: 2, .value_kind: hidden_grid_dims}

address_spaces:
  0: generic
  1: {space: mem, word_aligned: true}
  3: {space: local, null: -1, window: "s_mov_b64 $out, src_shared_base"}
  4: {space: mem, word_aligned: true, constant: true}
  5: {space: private, word_aligned: true, null: -1, window: "s_mov_b64 $out, src_private_base"}

intrinsics:
  llvm.amdgcn.workitem.id.x:    {entry: item_x, bits: 10}
  llvm.amdgcn.workitem.id.y:    {entry: item_y, bits: 10}
  llvm.amdgcn.workitem.id.z:    {entry: item_z, bits: 10}
  llvm.amdgcn.workgroup.id.x:   {entry: group_x}
  llvm.amdgcn.workgroup.id.y:   {entry: group_y}
  llvm.amdgcn.workgroup.id.z:   {entry: group_z}
  llvm.amdgcn.dispatch.ptr:     {entry: dispatch}
  llvm.amdgcn.kernarg.segment.ptr: {entry: arguments}
  llvm.amdgcn.implicitarg.ptr:  {entry: hidden}
  llvm.amdgcn.s.barrier:        s_barrier
  llvm.amdgcn.wave.barrier:     ""
  llvm.amdgcn.ballot:           "v_cmp_ne_u32_e64 $out, 0, $a"
  llvm.amdgcn.readfirstlane:    "v_readfirstlane_b32 $out, $a"
  llvm.amdgcn.readlane:         "v_readlane_b32 $out, $a, $b"
  llvm.amdgcn.mbcnt.lo:         "v_mbcnt_lo_u32_b32 $out, $a, $b"
  llvm.amdgcn.mbcnt.hi:         "v_mbcnt_hi_u32_b32 $out, $a, $b"
  llvm.trap:                    s_trap 2
  llvm.debugtrap:               s_trap 3

# The waves of a work-group share a cache, through which their vector accesses go in order.
atomics:
  volatile: glc
  release: s_waitcnt vmcnt(0) lgkmcnt(0)
  acquire: [s_waitcnt vmcnt(0) lgkmcnt(0), buffer_wbinvl1_vol]
  scopes:
    workgroup: {release: s_waitcnt lgkmcnt(0), acquire: s_waitcnt lgkmcnt(0)}
    wavefront: {}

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

  # Bounds. `fold` moves a modifier from v_max_f32 to the instruction that made its source.
  v-clamp: "fminnum(fmaxnum(fmul(a, 0x3f800000), 0), 0x3f800000) => v_max_f32_e64 $out, $a, $a clamp"
  v-median:
    rule: fminnum(fmaxnum(a, C1), C2) => v_med3_f32 $out, $a, $C1, $C2
    if: flt(C1, C2) and (C1 != 0 or C2 != 0x3f800000)
  v-median-i32:
    rule: min(signed(max(signed(a), C1)), C2) => v_med3_i32 $out, $a, $C1, $C2
    if: signed(C1) <= C2
  v-median-i32-again:
    rule: max(signed(min(signed(a), C2)), C1) => v_med3_i32 $out, $a, $C1, $C2
    if: signed(C1) <= C2
  v-median-positive:
    rule: min(unsigned(max(signed(a), C1)), C2) => v_med3_i32 $out, $a, $C1, $C2
    if: 0 <= signed(C1) <= C2
  v-median-u32:       {rule: "min(max(a, C1), C2) => v_med3_u32 $out, $a, $C1, $C2", if: C1 <= C2}
  v-median-u32-again: {rule: "max(min(a, C2), C1) => v_med3_u32 $out, $a, $C1, $C2", if: C1 <= C2}
  v-blend: (a ^ b) & m ^ b => v_bfi_b32 $out, $m, $a, $b
  v-copysign: "a & 0x7fffffff | b & 0x80000000 => s_brev_b32 $m, -2\n v_bfi_b32 $out, $m, $a, $b"
  v-saturated-sum:        "-1 if a + b < a else a + b => v_add_u32_e64 $out, $a, $b clamp"
  v-saturated-difference: "0 if a < b else a - b => v_sub_u32_e64 $out, $a, $b clamp"
  v-saturated-minus:
    {rule: "0 if a < C1 else a + C2 => v_sub_u32_e64 $out, $a, $C1 clamp", if: C1 == -C2}
  v-signed-sum: >-
    signed(a) >> 31 ^ 0x7fffffff if zext(signed(a + b) < a) != b >> 31 else a + b
    => v_add_i32 $out, $a, $b clamp
  v-signed-difference: >-
    signed(a) >> 31 ^ 0x7fffffff if zext(signed(a) < a - b) != b >> 31 else a - b
    => v_sub_i32 $out, $a, $b clamp
  v-signed-up:
    rule: >-
      signed(a) >> 31 ^ 0x7fffffff if signed(a + C1) < a else a + C1
      => v_add_i32 $out, $a, $C1 clamp
    if: signed(C1) > 0
  v-signed-down:
    rule: >-
      signed(a) >> 31 ^ 0x7fffffff if signed(a) <= a + C1 else a + C1
      => v_add_i32 $out, $a, $C1 clamp
    if: signed(C1) < 0
  v-signed-minus:
    rule: >-
      signed(a) >> 31 ^ 0x7fffffff if signed(a) < a + C1 else a + C1
      => v_add_i32 $out, $a, $C1 clamp
    if: signed(C1) < 0
  v-signed-plus:
    rule: >-
      signed(a) >> 31 ^ 0x7fffffff if signed(a + C1) <= a else a + C1
      => v_add_i32 $out, $a, $C1 clamp
    if: signed(C1) > 0

  # What LLVM's floats allow, and a function's attributes
  v-minus-product:
    {rule: "fmul(a, b) ^ 0x80000000 => v_mul_f32_e64 $out, $a, -$b", given: any-nan}
  v-minus-multiple:
    rule: fmul(a, C1) ^ 0x80000000 => v_mul_f32_e32 $out, $k, $a
    let: {k: C1 ^ 0x80000000}
    given: any-nan
  v-mad-sum:        {rule: "fadd(fmul(a, b), c) => v_mad_f32 $out, $a, $b, $c",  given: flushed-f32}
  v-mad-difference: {rule: "fsub(fmul(a, b), c) => v_mad_f32 $out, $a, $b, -$c", given: flushed-f32}
  v-mad-from:
    {rule: "fsub(c, fmul(a, b)) => v_mad_f32 $out, -$a, $b, $c", given: flushed-f32, assumed: true}
  v-twice:
    rule: fmul(a, 0x40000000) => v_max_f32_e64 $out, $a, $a mul:2
    given: flushed-f32 no-signed-zeros amdgpu-ieee=false
  v-four-times:
    rule: fmul(a, 0x40800000) => v_max_f32_e64 $out, $a, $a mul:4
    given: flushed-f32 no-signed-zeros amdgpu-ieee=false
  v-half:
    rule: fmul(a, 0x3f000000) => v_max_f32_e64 $out, $a, $a div:2
    given: flushed-f32 no-signed-zeros amdgpu-ieee=false

  # These start from an estimate, so they cannot be proved.
  # z is just under 2**32 / b, and is refined once. The quotient is then at most 2 too small.
  v-quotient:
    rule: |
      a // b => v_cvt_f32_u32_e32 $z, $b
      v_rcp_iflag_f32_e32 $z, $z
      v_mul_f32_e32 $z, 0x4f7ffffe, $z
      v_cvt_u32_f32_e32 $z, $z
      v_sub_u32_e32 $e, 0, $b
      v_mul_lo_u32 $e, $e, $z
      v_mul_hi_u32 $e, $z, $e
      v_add_u32_e32 $z, $z, $e
      v_mul_hi_u32 $q, $a, $z
      v_mul_lo_u32 $r, $q, $b
      v_sub_u32_e32 $r, $a, $r
      v_sub_co_u32_e64 $less, $under, $r, $b
      v_subb_co_u32_e64 $q, $unused, $q, -1, $under
      v_min_u32_e32 $r, $r, $less
      v_cmp_ge_u32_e64 $over, $r, $b
      v_addc_co_u32_e64 $out, $unused, 0, $q, $over
    assumed: true
  v-remainder:
    rule: |
      a % b => v_cvt_f32_u32_e32 $z, $b
      v_rcp_iflag_f32_e32 $z, $z
      v_mul_f32_e32 $z, 0x4f7ffffe, $z
      v_cvt_u32_f32_e32 $z, $z
      v_sub_u32_e32 $e, 0, $b
      v_mul_lo_u32 $e, $e, $z
      v_mul_hi_u32 $e, $z, $e
      v_add_u32_e32 $z, $z, $e
      v_mul_hi_u32 $q, $a, $z
      v_mul_lo_u32 $r, $q, $b
      v_sub_u32_e32 $r, $a, $r
      v_sub_u32_e32 $less, $r, $b
      v_min_u32_e32 $r, $r, $less
      v_sub_u32_e32 $less, $r, $b
      v_min_u32_e32 $out, $r, $less
    assumed: true
  # One step of Newton's method on the reciprocal, and two on the quotient.
  v-float-quotient:
    rule: |
      fdiv(a, b) => v_div_scale_f32 $d, $unused, $b, $b, $a
      v_rcp_f32_e32 $z, $d
      v_div_scale_f32 $n, vcc, $a, $b, $a
      v_fma_f32 $e, -$d, $z, 1.0
      v_fma_f32 $z, $e, $z, $z
      v_mul_f32_e32 $q, $n, $z
      v_fma_f32 $e, -$d, $q, $n
      v_fma_f32 $q, $e, $z, $q
      v_fma_f32 $e, -$d, $q, $n
      v_div_fmas_f32 $q, $e, $z, $q
      v_div_fixup_f32 $out, $q, $b, $a
    assumed: true
  # The best of the estimate and its two neighbours. A small operand is first scaled by 2**32.
  v-root:
    rule: |
      fsqrt(a) => v_cmp_gt_f32_e32 vcc, 0xf800000, $a
      v_mul_f32_e32 $x, 0x4f800000, $a
      v_cndmask_b32_e32 $x, $a, $x, vcc
      v_sqrt_f32_e32 $s, $x
      v_add_u32_e32 $down, -1, $s
      v_fma_f32 $e, -$down, $s, $x
      v_cmp_ge_f32_e64 $m, 0, $e
      v_cndmask_b32_e64 $r, $s, $down, $m
      v_add_u32_e32 $up, 1, $s
      v_fma_f32 $e, -$up, $s, $x
      v_cmp_lt_f32_e64 $m, 0, $e
      v_cndmask_b32_e64 $r, $r, $up, $m
      v_mul_f32_e32 $t, 0x37800000, $r
      v_cndmask_b32_e32 $out, $r, $t, vcc
    assumed: true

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
  divide-by-power:                     # whose inverse is a normal number too
    rule: fdiv(a, C1) => fmul(a, C1 & 0x80000000 | 0x7f000000 - (C1 & 0x7fffffff))
    if: C1 & 0x7fffff == 0 and 0 < C1[30:23] < 254
    widths: 32
  size-of-count: {rule: uitof(a) & 0x7fffffff => uitof(a), widths: 32}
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
  srem-by-urem:
    rule: signed(a) % b => (abs(a) % abs(b) ^ sign) - sign
    let: {sign: unsigned(signed(a) >> width - 1)}
    widths: 32 64
    assumed: true
  wide-signed-quotient:
    rule: signed(a) // b => (abs(a) // abs(b) ^ sign) - sign
    let: {sign: unsigned(signed(a ^ b) >> 63)}
    widths: 64
    assumed: true
  wide-remainder: {rule: a % b => a - a // b * b, widths: 64, assumed: true}
  wide-quotient:                       # as for a word, but z is refined twice
    rule: a // b => q + zext(r >= b) + zext(min(r, r - b) >= b)
    let:
      f: fdiv(0x5f7ffffc, fma(uitof(b[63:32]), 0x4f800000, uitof(b[31:0])))
      top: ftrunc(fmul(f, 0x2f800000))
      x: concat(ftoui(top), ftoui(fma(top, 0xcf800000, f)))
      y: x + mulh(x, -b * x)
      z: y + mulh(y, -b * y)
      q: mulh(a, z)
      r: a - q * b
    widths: 64
    assumed: true
  round-away:
    rule: fround(a) => fadd(whole, (0x3f800000 if fle(0x3f000000, part) else 0) | a & 0x80000000)
    let: {whole: ftrunc(a), part: "fsub(a, whole) & 0x7fffffff"}
    widths: 32
    assumed: true
  wide-to-float:                       # the last of the leading 32 bits stands for all below it
    rule: uitof(a, 32) => fmul(uitof(top[63:32] | min(top[31:0], 1)), 159 - n << 23)
    let: {n: "clz(a[63:32])", top: "a << zext(n, 64)"}
    widths: 64
    assumed: true
  signed-wide-to-float:
    rule: sitof(a, 32) => uitof(abs(a), 32) | a[63:32] & 0x80000000
    widths: 64
  float-to-wide:
    rule: ftoui(a, 64) => concat(ftoui(top), ftoui(fma(top, 0xcf800000, a)))
    let: {top: "ftrunc(fmul(a, 0x2f800000))"}
    widths: 32
    assumed: true
  float-to-signed-wide:
    rule: ftosi(a, 64) => (ftoui(a & 0x7fffffff, 64) ^ sign) - sign
    let: {sign: "sext(signed(a) >> 31, 64)"}
    widths: 32

# llc's registers for functions. The stack grows downwards, since a scratch access faults on a
# negative offset from a scalar register.
abi:
  stack: s32
  stack_space: 5
  packed_elements: 16
  link: s[30:31]
  arguments: v0..v30
  uniform_arguments: s6 s7 s16..s29
  results: v0..v31
  preserved: s33..s101 v40..v47 v56..v63 v72..v79 v88..v95 v104..v111 v120..v127 v136..v143
             v152..v159 v168..v175 v184..v191 v200..v207 v216..v223 v232..v239 v248..v255
  reserved: s0..s3 s[30:31] flat_scratch xnack_mask vcc ttmp0..ttmp15 m0 exec
  wait: s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
  address: |
    s_getpc_b64 vcc
    s_add_u32 vcc_lo, vcc_lo, $symbol@rel32@lo+4
    s_addc_u32 vcc_hi, vcc_hi, $symbol@rel32@hi+12
    s_mov_b64 $out, vcc

inline_asm:
  constraints: {v: vgpr, s: sgpr}

c: {triple: amdgcn-amd-unknown, flags: -mcpu=gfx900}
elf: {machine: 224, flags: 0x2c}
oracles:
  llvm-mc: {triple: amdgcn, flags: -mcpu=gfx900}
