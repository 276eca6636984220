# Ways to do one operation by others. For each operation that a target lacks, or has only with its
# constant in a register, the selector measures every chain of these and takes the cheapest. Their
# order here means nothing. `isaforge check` proves them.
format: 1

expansions:
  # Arithmetic and logic
  sub-by-add:        a - b => a + ~b + 1
  sub-by-nots:       a - b => ~(~a + b)
  negate-by-not:     0 - a => ~a + 1
  sub-by-shifts:     # -1 is 3 * 5 * 17 * 257 * ...
    rule: a - b => a + g + (g << 32)
    widths: 16 32 64
    let: {c: b + b + b, d: c + (c << 2), e: d + (d << 4), f: e + (e << 8), g: f + (f << 16)}
    assumed: true
  add-by-sub:        a + b => a - (0 - b)
  not-by-sub:        ~a => -1 - a
  not-by-negate:     ~a => (0 - a) - 1
  xor-by-sub:        a ^ b => (a | b) - (a & b)
  xor-by-logic:      a ^ b => (a | b) & ~(a & b)
  xor-by-and:        a ^ b => (a + b) - ((a & b) + (a & b))
  xor-by-or:         a ^ b => ((a | b) + (a | b)) - (a + b)
  xor-by-nand:       a ^ b => ~(~(a & ~(a & b)) & ~(b & ~(a & b)))
  flip-sign-by-add:  {rule: a ^ C1 => a + C1, if: C1 == 1 << (width - 1)}
  or-by-xor:         a | b => (a ^ b) ^ (a & b)
  or-by-add:         a | b => (a + b) - (a & b)
  or-by-and:         a | b => ~(~a & ~b)
  and-by-or:         a & b => ~(~a | ~b)
  and-by-add:        a & b => (a + b) - (a | b)
  and-by-xor:        a & b => (a | b) ^ (a ^ b)
  low-mask-by-shifts:
    rule: a & C1 => (a << clz(C1)) >> clz(C1)
    if: C1 & (C1 + 1) == 0
  high-mask-by-shifts:
    rule: a & C1 => (a >> ctz(C1)) << ctz(C1)
    if: C1 | (C1 - 1) == -1

  # Shifts and rotates. A count may be anything, but most instructions see only its low bits.
  shl-any-count:     a << b => (a << (b & (width - 1))) & (0 - zext(b < width))
  lshr-any-count:    a >> b => (a >> (b & (width - 1))) & (0 - zext(b < width))
  ashr-any-count:    signed(a) >> b => signed(a) >> ((b | (zext(b < width) - 1)) & (width - 1))
  double:            a << 1 => a + a
  shl-in-halves:     {rule: a << C1 => (a << (C1 >> 1)) << (C1 - (C1 >> 1)), if: 1 < C1 < width}
  lshr-in-halves:    {rule: a >> C1 => (a >> (C1 >> 1)) >> (C1 - (C1 >> 1)), if: 1 < C1 < width}
  ashr-in-halves:
    rule: signed(a) >> C1 => signed(signed(a) >> (C1 >> 1)) >> (C1 - (C1 >> 1))
    if: 1 < C1 < width
  shl-by-multiply:   a << C1 => a * (1 << C1)
  shl-by-rotate:     {rule: "a << C1 => rotl(a, C1) & (-1 << C1)", if: 0 < C1 < width}
  lshr-by-rotate:    {rule: "a >> C1 => rotr(a, C1) & (((1 << width) - 1) >> C1)", if: 0 < C1 < width}
  lshr-by-ashr:      a >> C1 => (signed(a) >> C1) & (((1 << width) - 1) >> C1)
  sign-by-compare:   {rule: a >> C1 => zext(signed(a) < 0), if: C1 == width - 1}
  signs-by-lshr:     {rule: signed(a) >> C1 => 0 - (a >> C1), if: C1 == width - 1}
  signs-by-select:   {rule: signed(a) >> C1 => -1 if signed(a) < 0 else 0, if: C1 >= width - 1}
  ashr-by-lshr:
    rule: signed(a) >> b => ((a ^ sign) >> b) ^ sign
    let: {sign: 0 - (a >> (width - 1))}
  ashr-by-bias:
    rule: signed(a) >> C1 => ((a + top) >> C1) - (top >> C1)
    let: {top: 1 << (width - 1)}
    if: C1 < width
  ashr-by-sign-fill:
    rule: signed(a) >> b => (a >> b) | (~(ones >> b) & (0 - (a >> (width - 1))))
    let: {ones: (1 << width) - 1}
  rotl-by-rotr:      rotl(a, b) => rotr(a, (0 - b) & (width - 1))
  rotr-by-rotl:      rotr(a, b) => rotl(a, (0 - b) & (width - 1))
  rotl-by-negated:   rotl(a, b) => rotr(a, 0 - b)
  rotl-by-shifts:    rotl(a, b) => a << (b & (width - 1)) | a >> ((0 - b) & (width - 1))
  rotr-by-shifts:    rotr(a, b) => a >> (b & (width - 1)) | a << ((0 - b) & (width - 1))
  rotl-by-funnel:    rotl(a, b) => fshl(a, a, b)
  rotr-by-funnel:    rotr(a, b) => fshr(a, a, b)
  fshl-by-shifts:    fshl(a, b, c) => a << (c & (width - 1)) | (b >> 1) >> (~c & (width - 1))
  fshr-by-shifts:    fshr(a, b, c) => b >> (c & (width - 1)) | (a << 1) << (~c & (width - 1))
  fshl-constant:     {rule: "fshl(a, b, C1) => a << C1 | b >> (width - C1)", if: 0 < C1 < width}
  fshr-constant:     {rule: "fshr(a, b, C1) => b >> C1 | a << (width - C1)", if: 0 < C1 < width}
  fshl-by-fshr:      {rule: "fshl(a, b, C1) => fshr(a, b, width - C1)", if: 0 < C1 < width}

  # Multiplying and dividing
  urem-by-divide:    {rule: a % b => a - (a // b) * b, assumed: true}
  srem-by-divide:
    {rule: signed(a) % signed(b) => a - (signed(a) // signed(b)) * b, assumed: true}
  sdiv-by-udiv:
    rule: signed(a) // signed(b) => ((abs(a) // abs(b)) ^ sign) - sign
    let: {sign: unsigned(signed(a ^ b) >> (width - 1))}
    assumed: true
  mulhu-by-mulhs:
    rule: mulh(a, b) => mulh(signed(a), signed(b)) + (sa & b) + (sb & a)
    let: {sa: signed(a) >> (width - 1), sb: signed(b) >> (width - 1)}
    assumed: true
  mulhs-by-mulhu:
    rule: mulh(signed(a), signed(b)) => mulh(a, b) - (sa & b) - (sb & a)
    let: {sa: signed(a) >> (width - 1), sb: signed(b) >> (width - 1)}
    assumed: true
  mulhu-in-halves:
    rule: mulh(a, b) => a1 * b1 + (t >> h) + (((t & low) + a0 * b1) >> h)
    widths: 8 16 32 64
    let:
      h: width // 2
      low: (1 << h) - 1
      a0: a & low
      a1: a >> h
      b0: b & low
      b1: b >> h
      t: a1 * b0 + ((a0 * b0) >> h)
    assumed: true

  # Comparisons, wherever they are used
  ule-constant:      {rule: a <= C1 => a < C1 + 1, if: C1 != -1}
  ult-constant:      {rule: a < C1 => a <= C1 - 1, if: C1 != 0}
  uge-constant:      {rule: C1 <= a => C1 - 1 < a, if: C1 != 0}
  ugt-constant:      {rule: C1 < a => C1 + 1 <= a, if: C1 != -1}
  sle-constant:      {rule: signed(a) <= C1 => signed(a) < C1 + 1, if: signed(C1) < C1 + 1}
  slt-constant:      {rule: signed(a) < C1 => signed(a) <= C1 - 1, if: signed(C1) > C1 - 1}
  sge-constant:      {rule: C1 <= signed(a) => C1 - 1 < signed(a), if: signed(C1) > C1 - 1}
  sgt-constant:      {rule: C1 < signed(a) => C1 + 1 <= signed(a), if: signed(C1) < C1 + 1}
  below-power:       {rule: a < C1 => a >> ctz(C1) == 0, if: popcount(C1) == 1}
  above-mask:        {rule: C1 < a => a >> ctz(C1 + 1) != 0, if: popcount(C1 + 1) == 1}
  eq-by-xor:         a == b => a ^ b == 0
  ne-by-xor:         a != b => a ^ b != 0
  eq-by-sub:         a == b => a - b == 0
  ne-by-sub:         a != b => a - b != 0
  zero-by-signs:     a == 0 => signed((a - 1) & ~a) < 0
  nonzero-by-signs:  a != 0 => signed((0 - a) | a) < 0
  negative-by-shift: signed(a) < 0 => a >> (width - 1) != 0
  negative-by-mask:  signed(a) < 0 => a & (1 << (width - 1)) != 0
  positive-by-mask:  0 <= signed(a) => a & (1 << (width - 1)) == 0
  positive-by-shift: 0 <= signed(a) => a >> (width - 1) == 0
  slt-by-ult:        signed(a) < signed(b) => a ^ (1 << (width - 1)) < b ^ (1 << (width - 1))
  sle-by-ule:        signed(a) <= signed(b) => a ^ (1 << (width - 1)) <= b ^ (1 << (width - 1))
  ult-by-slt:        a < b => signed(a ^ (1 << (width - 1))) < signed(b ^ (1 << (width - 1)))
  ule-by-sle:        a <= b => signed(a ^ (1 << (width - 1))) <= signed(b ^ (1 << (width - 1)))

  # Where a branch sees only a sign. That of a sum which cannot overflow is a majority of three.
  slt-by-sign:
    rule: signed(a) < signed(b) => 0 <= signed((b & ~a) | ((b | ~a) & (b + ~a)))
  sle-by-sign:
    rule: signed(a) <= signed(b) => signed((a & ~b) | ((a | ~b) & (a + ~b))) < 0
  ult-by-sign:       a < b => signed((b & ~a) | ((b | ~a) & ~(b + ~a))) < 0
  ule-by-sign:       a <= b => 0 <= signed((a & ~b) | ((a | ~b) & ~(a + ~b)))
  less-by-sign:      {rule: signed(a) < C1 => 0 <= signed(~a & (~a + C1)), if: 0 < signed(C1)}
  greater-by-sign:   {rule: C1 < signed(a) => signed(~a & (~a + (C1 + 1))) < 0, if: 0 < signed(C1 + 1)}
  below-by-sign:     {rule: a < C1 => signed(~a & (a + (0 - C1))) < 0, if: 0 < signed(C1)}
  above-by-sign:     {rule: C1 < a => 0 <= signed(~a & (a + ~C1)), if: 0 < signed(C1)}

  # Comparisons as 0 or 1
  set-ne-by-eq:      zext(a != b) => zext(a == b) ^ 1
  set-eq-by-ne:      zext(a == b) => zext(a != b) ^ 1
  set-ule-by-ult:    zext(a <= b) => zext(b < a) ^ 1
  set-sle-by-slt:    zext(signed(a) <= signed(b)) => zext(signed(b) < signed(a)) ^ 1
  set-ult-by-ule:    zext(a < b) => zext(b <= a) ^ 1
  set-slt-by-sle:    zext(signed(a) < signed(b)) => zext(signed(b) <= signed(a)) ^ 1
  set-negative:      zext(signed(a) < 0) => a >> (width - 1)
  set-positive:      zext(0 <= signed(a)) => ~a >> (width - 1)
  set-zero-by-clz:   zext(a == 0) => clz(a) >> ctz(width)
  set-ult-by-logic:  zext(a < b) => ((~a & b) | ((~a | b) & (a - b))) >> (width - 1)
  set-slt-by-logic:  zext(signed(a) < signed(b)) => ((a & ~b) | ((a | ~b) & (a - b))) >> (width - 1)

  # Selects
  select-by-mask:    a if c else b => b ^ ((a ^ b) & (0 - zext(c)))
  select-or-zero:    a if c else 0 => a & (0 - zext(c))
  zero-or-select:    0 if c else a => a & (zext(c) - 1)
  select-or-ones:    a if c else -1 => a | (zext(c) - 1)
  ones-or-select:    -1 if c else a => a | (0 - zext(c))
  select-next:       {rule: C1 if c else C2 => zext(c) + C2, if: C1 == C2 + 1}
  select-previous:   {rule: C1 if c else C2 => C2 - zext(c), if: C1 == C2 - 1}
  select-power:      {rule: C1 if c else 0 => zext(c) << ctz(C1), if: popcount(C1) == 1}
  umin-by-select:    min(a, b) => a if a < b else b
  umax-by-select:    max(a, b) => a if b < a else b
  smin-by-select:    min(signed(a), signed(b)) => a if signed(a) < signed(b) else b
  smax-by-select:    max(signed(a), signed(b)) => a if signed(b) < signed(a) else b
  smax-with-zero:    max(signed(a), 0) => a & ~(signed(a) >> (width - 1))
  smin-with-zero:    min(signed(a), 0) => a & (signed(a) >> (width - 1))
  abs-by-signs:
    rule: abs(a) => (a ^ sign) - sign
    let: {sign: signed(a) >> (width - 1)}
  abs-by-max:        abs(a) => max(signed(a), signed(0 - a))
  abs-by-select:     abs(a) => 0 - a if signed(a) < 0 else a

  # Counting and reordering bits
  ctz-by-popcount:   ctz(a) => popcount(~a & (a - 1))
  ctz-by-clz:        ctz(a) => width - clz(~a & (a - 1))
  ctz-by-reversing:  ctz(a) => clz(bitrev(a))
  clz-by-popcount:
    rule: clz(a) => popcount(~(e | e >> 32))
    widths: 16 32 64
    let: {b: a | a >> 1, c: b | b >> 2, d: c | c >> 4, f: d | d >> 8, e: f | f >> 16}
  popcount-by-sums:
    rule: popcount(a) => (f + (f >> 32)) & 127
    widths: 16 32 64
    let:
      ones: (1 << width) - 1
      b: a - ((a >> 1) & ones // 3)
      c: (b & ones // 5) + ((b >> 2) & ones // 5)
      d: (c + (c >> 4)) & ones // 17
      e: d + (d >> 8)
      f: e + (e >> 16)
    assumed: true
  bswap-16:          {rule: "bswap(a) => rotl(a, 8)", widths: 16}
  bswap-32:
    rule: bswap(a) => a << 24 | (a & 0xff00) << 8 | (a >> 8) & 0xff00 | a >> 24
    widths: 32
  bswap-64:
    rule: bswap(a) => rotl((b & 0xffff0000ffff) << 16 | (b >> 16) & 0xffff0000ffff, 32)
    widths: 64
    let: {b: (a & 0xff00ff00ff00ff) << 8 | (a >> 8) & 0xff00ff00ff00ff}
  bitrev-by-bswap:
    rule: bitrev(a) => (d & ones // 3) << 1 | (d >> 1) & ones // 3
    widths: 16 32 64
    let:
      ones: (1 << width) - 1
      b: bswap(a)
      c: (b & ones // 17) << 4 | (b >> 4) & ones // 17
      d: (c & ones // 5) << 2 | (c >> 2) & ones // 5
  sext-by-halves:
    rule: sext(a) => concat(signed(a) >> (narrow - 1), a)
    if: width == 2 * narrow
