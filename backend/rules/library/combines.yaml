# The combines that every target has; docs/rules.md says how they are read and priced.
#
# No rule asks whether a node has one use or whether the target has an operation: each fires only
# where it pays. Commuted operands, other groupings and inverted selects need no rule of their own.
# Known bits already fold whatever is constant, and `a - C` is always seen as `a + -C`.
format: 1

combines:
  # Sums and differences
  sub-self:        a - a => 0
  add-self:        a + a => a << 1
  add-constants:   (a + C1) + C2 => a + (C1 + C2)
  add-to-rsub:     (C1 - a) + C2 => (C1 + C2) - a
  rsub-of-add:     C1 - (a + C2) => (C1 - C2) - a
  rsub-of-rsub:    C1 - (C2 - a) => a + (C1 - C2)
  add-negation:    a + -b => a - b
  sub-negation:    a - -b => a + b
  negate-sub:      -(a - b) => b - a
  sub-then-add:    (a - b) + b => a
  add-then-sub:    (a + b) - b => a
  sub-own-sum:     a - (a + b) => -b
  sub-own-sub:     a - (a - b) => b
  sub-then-sub:    (a - b) - a => -b
  cancel-sums:     (a + b) - (a + c) => b - c
  cancel-subs:     (a - b) - (a - c) => c - b
  cancel-subs-2:   (a - c) - (b - c) => a - b
  chain-subs:      (a - b) + (b - c) => a - c
  invert-add:      ~a + C1 => (C1 - 1) - a
  invert-sum:      ~(a + C1) => ~C1 - a
  invert-rsub:     ~(C1 - a) => a + ~C1
  rsub-of-invert:  C1 - ~a => a + (C1 + 1)
  rsub-ones:       -1 - a => ~a
  sub-inverts:     ~a - ~b => b - a
  invert-plus:     (~a + b) + 1 => b - a
  add-four-times:  (((a + c) + c) + c) + c => a + (c << 2)
  add-twice:       (a + c) + c => a + (c << 1)
  add-doubled:     (a + (c << 1)) + (c + c) => a + (c << 2)
  add-doubled-2:   (a + (c << 1)) + c + c => a + (c << 2)
  add-same-shift:  (a + (c << C1)) + (c << C1) => a + ((c << C1) << 1)
  factor-shift:    (a << C1) + (b << C1) => (a + b) << C1
  factor-shift-2:  (a << C1) - (b << C1) => (a - b) << C1
  factor:          a * b + a * c => a * (b + c)
  factor-2:        a * b - a * c => a * (b - c)
  and-plus-or:     (a & b) + (a | b) => a + b
  and-plus-xor:    (a & b) + (a ^ b) => a | b
  or-minus-and:    (a | b) - (a & b) => a ^ b
  or-minus-xor:    (a | b) - (a ^ b) => a & b
  minus-mask:      a - (a & C1) => a & ~C1

  # Constants move outwards when that merges them, or makes them an access's offset
  float-sum:       (a + C1) + b => (a + b) + C1
  float-sums:      (a + C1) + (b + C2) => (a + b) + (C1 + C2)
  float-sub:       (a + C1) - b => (a - b) + C1
  float-sub-2:     a - (b + C1) => (a - b) - C1
  float-rsub:      (C1 - a) + b => (b - a) + C1
  float-past-sum:  ((a + C1) + b) + C2 => (a + b) + (C1 + C2)
  float-shift:     (a + C1) << C2 => (a << C2) + (C1 << C2)
  float-shift-2:   ((a + C1) << C2) + C3 => (a << C2) + ((C1 << C2) + C3)
  float-index:     a + ((b + C1) << C2) => (a + (b << C2)) + (C1 << C2)
  float-index-2:   (a + ((b + C1) << C2)) + C3 => (a + (b << C2)) + ((C1 << C2) + C3)
  float-row:       a + (b + C1) * C2 => (a + b * C2) + C1 * C2
  float-product:   (a + C1) * C2 + C3 => a * C2 + (C1 * C2 + C3)

  # Logic
  and-self:        a & a => a
  or-self:         a | a => a
  xor-self:        a ^ a => 0
  and-invert:      a & ~a => 0
  or-invert:       a | ~a => -1
  xor-invert:      a ^ ~a => -1
  and-constants:   (a & C1) & C2 => a & (C1 & C2)
  or-constants:    (a | C1) | C2 => a | (C1 | C2)
  xor-constants:   (a ^ C1) ^ C2 => a ^ (C1 ^ C2)
  and-again:       (a & b) & a => a & b
  or-again:        (a | b) | a => a | b
  xor-again:       (a ^ b) ^ a => b
  absorb-and:      a | (a & b) => a
  absorb-or:       a & (a | b) => a
  or-xor:          a | (a ^ b) => a | b
  and-xor:         a & (a ^ b) => a & ~b
  xor-and:         a ^ (a & b) => a & ~b
  xor-or:          a ^ (a | b) => b & ~a
  and-or-invert:   a & (~a | b) => a & b
  or-and-invert:   a | (~a & b) => a | b
  and-nand:        a & ~(a & b) => a & ~b
  or-nor:          a | ~(a | b) => a | ~b
  de-morgan-and:   ~a & ~b => ~(a | b)
  de-morgan-or:    ~a | ~b => ~(a & b)
  nand-invert:     ~(~a & b) => a | ~b
  nor-invert:      ~(~a | b) => a & ~b
  xor-both-sides:  (a ^ c) ^ (b ^ c) => a ^ b
  xor-of-invert:   (a ^ C1) ^ b ^ C2 => (a ^ b) ^ (C1 ^ C2)
  xor-from-ands:   a & ~b | ~a & b => a ^ b
  xor-from-nand:   (a | b) & ~(a & b) => a ^ b
  xnor-from-nor:   a & b | ~(a | b) => ~(a ^ b)
  and-xor-or:      (a & b) ^ (a | b) => a ^ b
  and-or-xor:      (a & b) | (a ^ b) => a | b
  and-xor-xor:     (a & b) ^ (a ^ b) => a | b
  or-xor-xor:      (a | b) ^ (a ^ b) => a & b
  factor-and-or:   a & b | a & c => a & (b | c)
  factor-and-xor:  a & b ^ a & c => a & (b ^ c)
  factor-or-and:   (a | b) & (a | c) => a | b & c
  choose:          a & b | ~a & c => (b ^ c) & a ^ c
  choose-2:        a & b ^ ~a & c => (b ^ c) & a ^ c
  and-shls:        a << c & b << c => (a & b) << c
  or-shls:         a << c | b << c => (a | b) << c
  xor-shls:        a << c ^ b << c => (a ^ b) << c
  and-shrs:        a >> c & b >> c => (a & b) >> c
  or-shrs:         a >> c | b >> c => (a | b) >> c
  xor-shrs:        a >> c ^ b >> c => (a ^ b) >> c

  # Logic of three values
  exactly-one:     ~(a|b)&c | ~(a|c)&b => (b^c) & ~a
  exactly-one-2:   (~(a&b)|c) & (~(a&c)|b) => ~((b^c) & a)
  not-both:        ~(a|b)&c | ~(a|c) => ~(b&c | a)
  not-both-2:      (~(a&b)|c) & ~(a&c) => ~((b|c) & a)
  alike:           ~a&b&c | ~(a|b|c) => ~(a | (b^c))
  alike-2:         (~a|b|c) & ~(a&b&c) => ~a | (b^c)
  implies:         ~a&b&c | ~(a|b) => (c|~b) & ~a
  implies-2:       (~a|b|c) & ~(a&b) => c&~b | ~a
  nor-or-xnor:     ~(a|b)&c | ~(c|(a^b)) => ~((a|b) & (c|(a^b)))

  # What known bits make needless
  needless-and:    {rule: a & b => a, if: a & ~b == 0}
  needless-or:     {rule: a | b => a, if: b & ~a == 0}
  masked-or:       {rule: (a | b) & C1 => a & C1, if: b & C1 == 0}
  masked-xor:      {rule: (a ^ b) & C1 => a & C1, if: b & C1 == 0}
  masked-sum:      {rule: (a + b) & C1 => a & C1, if: b & (-1 >> clz(C1)) == 0}
  shifted-or:      {rule: (a | b) >> C1 => a >> C1, if: b >> C1 == 0}
  rsub-no-borrow:  {rule: C1 - a => a ^ C1, if: a & ~C1 == 0}
  sign-is-clear:   {rule: signed(a) >> b => a >> b, if: signed(a) >= 0}
  all-sign:        {rule: signed(a) >> b => a, if: signed(a << width - 1) >> width - 1 == a}
  extended:        {rule: signed(a << C1) >> C1 => a, if: signed(a << C1) >> C1 == a}
  extended-shift:
    rule: signed(a << C1) >> C2 => signed(a) >> C2 - C1
    if: C1 < C2 and signed(a << C1) >> C1 == a
  extended-scale:
    rule: signed(a << C1) >> C2 => a << C1 - C2
    if: C2 < C1 and signed(a << C1) >> C1 == a
  low-bit-of-sign: {rule: -(a & 1) => a, if: signed(a << width - 1) >> width - 1 == a}
  abs-of-natural:  {rule: abs(a) => a, if: signed(a) >= 0}
  min-is-known:    {rule: "min(a, b) => a", if: a <= b}
  max-is-known:    {rule: "max(a, b) => b", if: a <= b}
  smin-is-known:   {rule: "min(signed(a), b) => a", if: signed(a) <= b}
  smax-is-known:   {rule: "max(signed(a), b) => b", if: signed(a) <= b}

  # Shifts. Reaching past a shift that stays could part the halves of a rotate.
  shl-shl:         {rule: a << C1 << C2 => a << C1 + C2, if: C1 < width and C2 < width - C1, survivors: 0}
  shr-shr:         {rule: a >> C1 >> C2 => a >> C1 + C2, if: C1 < width and C2 < width - C1, survivors: 0}
  sar-sar:
    rule: signed(a) >> C1 >> C2 => signed(a) >> min(C1 + C2, width - 1)
    if: C1 < width and C2 < width
  sar-too-far:     {rule: signed(a) >> C1 => signed(a) >> width - 1, if: C1 >= width}
  sign-of-sar:     unsigned(signed(a) >> b) >> width - 1 => a >> width - 1
  negate-sign:     -(a >> width - 1) => signed(a) >> width - 1
  negate-signs:    -(signed(a) >> width - 1) => a >> width - 1
  bit-of-signs:    (signed(a) >> width - 1) & 1 => a >> width - 1
  up-and-down:     {rule: a << C1 >> C1 => a & (-1 >> C1), survivors: 0}
  down-and-up:     {rule: a >> C1 << C1 => a & (-1 << C1), survivors: 0}
  sar-and-up:      {rule: signed(a) >> C1 << C1 => a & (-1 << C1), survivors: 0}
  up-more:         {rule: a << C1 >> C2 => a << C1 - C2, if: C2 <= C1 and a & ~(-1 >> C1) == 0}
  up-less:         {rule: a << C1 >> C2 => a >> C2 - C1, if: C1 < C2 and a & ~(-1 >> C1) == 0}
  down-more:       {rule: a >> C1 << C2 => a >> C1 - C2, if: C2 <= C1 and a & ~(-1 << C1) == 0}
  down-less:       {rule: a >> C1 << C2 => a << C2 - C1, if: C1 < C2 and a & ~(-1 << C1) == 0}
  field-down:      {rule: (a >> C1 & C3) << C2 => a >> C1 - C2 & C3 << C2, if: C2 <= C1}
  field-up:
    {rule: (a >> C1 & C3) << C2 => a << C2 - C1 & C3 << C2, if: C1 < C2 and C3 & ~(-1 >> C1) == 0, assumed: true}
  scaled-field:
    rule: a >> C1 & C2 => (a >> C1 + k & C2 >> k) << k
    if: C1 < width and 0 < k < 4
    let: {k: ctz(C2)}
  scaled-top:
    rule: a >> C1 & C2 => a >> C1 + k << k
    if: C1 < width and 0 < k < 4 and C2 >> k == -1 >> C1 + k
    let: {k: ctz(C2)}
  mask-around-shl: (a & C1) << C2 & C3 => a << C2 & (C1 << C2 & C3)
  mask-around-shr: (a & C1) >> C2 & C3 => a >> C2 & (C1 >> C2 & C3)
  shl-around-mask:
    {rule: (a << C1 & C2) << C3 => a << C1 + C3 & C2 << C3, if: C1 < width and C3 < width - C1, assumed: true}
  shr-around-mask:
    {rule: (a >> C1 & C2) >> C3 => a >> C1 + C3 & C2 >> C3, if: C1 < width and C3 < width - C1, assumed: true}
  mask-shifted-in: {rule: (a & C1) >> C2 => a >> C2, if: ~C1 >> C2 == 0}
  mask-shifted-up: {rule: (a & C1) << C2 => a << C2, if: ~C1 << C2 == 0}

  # Rotates and funnel shifts. The halves may sit anywhere in a tree of ORs, XORs or sums.
  rotate:          {rule: "a << C1 | a >> C2 => rotl(a, C1)", if: C1 < width and C2 == width - C1}
  rotate-masked:
    rule: a << C1 & C3 | a >> C2 & C4 => rotl(a, C1) & (C3 & -1 << C1 | C4 & -1 >> C2)
    if: C1 < width and C2 == width - C1
  rotate-mask-high:
    rule: a << C1 & C3 | a >> C2 => rotl(a, C1) & (C3 | -1 >> C2)
    if: C1 < width and C2 == width - C1
  rotate-mask-low:
    rule: a << C1 | a >> C2 & C3 => rotl(a, C1) & (C3 | -1 << C1)
    if: C1 < width and C2 == width - C1
  rotate-masked-in:
    rule: (a & C3) << C1 | (a & C4) >> C2 => rotl(a, C1) & (C3 << C1 | C4 >> C2)
    if: C1 < width and C2 == width - C1
  rotate-mask-in-high:
    rule: (a & C3) << C1 | a >> C2 => rotl(a, C1) & (C3 << C1 | -1 >> C2)
    if: C1 < width and C2 == width - C1
  rotate-mask-in-low:
    rule: a << C1 | (a & C3) >> C2 => rotl(a, C1) & (-1 << C1 | C3 >> C2)
    if: C1 < width and C2 == width - C1
  rotate-subtracted:
    rule: b - (a << C1) - (a >> C2) => b - rotl(a, C1)
    if: C1 < width and C2 == width - C1
  rotate-subtracted-2:
    rule: b - (a >> C2) - (a << C1) => b - rotl(a, C1)
    if: C1 < width and C2 == width - C1
  rotate-left:     {rule: "a << b | a >> width - b => rotl(a, b)", if: b <= width}
  rotate-right:    {rule: "a >> b | a << width - b => rotr(a, b)", if: b <= width}
  rotate-left-2:
    rule: a << b | a >> (C1 - b & width - 1) => rotl(a, b)
    if: b < width and C1 & width - 1 == 0
  rotate-right-2:
    rule: a >> b | a << (C1 - b & width - 1) => rotr(a, b)
    if: b < width and C1 & width - 1 == 0
  rotate-left-3:
    rule: a << (b & width - 1) | a >> (C1 - b & width - 1) => rotl(a, b)
    if: C1 & width - 1 == 0
  rotate-right-3:
    rule: a >> (b & width - 1) | a << (C1 - b & width - 1) => rotr(a, b)
    if: C1 & width - 1 == 0
  rotate-left-4:
    rule: a << zext(b & width - 1) | a >> zext(C1 - b & width - 1) => rotl(a, zext(b))
    if: narrow > 1 and C1 & width - 1 == 0
    widths: 64
  rotate-right-4:
    rule: a >> zext(b & width - 1) | a << zext(C1 - b & width - 1) => rotr(a, zext(b))
    if: narrow > 1 and C1 & width - 1 == 0
    widths: 64
    assumed: true
  rotate-left-5:
    rule: a << zext(b) | a >> zext(width - b) => rotl(a, zext(b))
    if: narrow > 1 and zext(b) <= width
    widths: 64
  rotate-right-5:
    rule: a >> zext(b) | a << zext(width - b) => rotr(a, zext(b))
    if: narrow > 1 and zext(b) <= width
    widths: 64
  funnel:          {rule: "a << C1 | b >> C2 => fshl(a, b, C1)", if: C1 < width and C2 == width - C1}
  funnel-left:     {rule: "a << c | b >> width - c => fshl(a, b, c)", if: c < width}
  funnel-right:    {rule: "b >> c | a << width - c => fshr(a, b, c)", if: c < width}
  fshl-of-one:     fshl(a, a, b) => rotl(a, b)
  fshr-of-one:     fshr(a, a, b) => rotr(a, b)
  fshl-by-none:    {rule: "fshl(a, b, C1) => a", if: C1 % width == 0}
  fshr-by-none:    {rule: "fshr(a, b, C1) => b", if: C1 % width == 0}
  fshr-constant:   {rule: "fshr(a, b, C1) => fshl(a, b, width - C1 % width)", if: C1 % width != 0}
  fshl-of-zeros:   fshl(0, 0, a) => 0
  fshr-of-zeros:   fshr(0, 0, a) => 0
  fshr-by-known:   {rule: "fshr(a, b, c) => b", if: c & width - 1 == 0}
  fshl-by-known:   {rule: "fshl(a, b, c) => a", if: c & width - 1 == 0}
  fshl-of-zero:    fshl(a, 0, C1) => a << C1 % width
  fshl-into-zero:  fshl(0, a, C1) => a >> width - C1 % width
  rotl-by-none:    {rule: "rotl(a, C1) => a", if: C1 % width == 0}
  rotr-constant:   rotr(a, C1) => rotl(a, -C1 % width)
  rotl-constant:   rotl(a, C1) => rotr(a, -C1 % width)
  rotl-rotl:       {rule: "rotl(rotl(a, C1), C2) => rotl(a, (C1 + C2) % width)", assumed: true}
  rotl-negated:    rotl(a, -b) => rotr(a, b)
  rotr-negated:    rotr(a, -b) => rotl(a, b)
  bswap-twice:     bswap(bswap(a)) => a
  bitrev-twice:    bitrev(bitrev(a)) => a

  # Extensions: a variable that is extended has the second width, `narrow`
  sext-of-natural: {rule: sext(a) => zext(a), if: signed(a) >= 0}
  zext-of-trunc:   zext(trunc(a, narrow)) => a & (1 << narrow) - 1
  sext-of-trunc:
    rule: sext(trunc(a, narrow)) => a
    if: signed(a << width - narrow) >> width - narrow == a
  zext-of-masked:  zext(trunc(a, narrow) & C1) => a & zext(C1)
  and-zexts:       zext(a) & zext(b) => zext(a & b)
  or-zexts:        zext(a) | zext(b) => zext(a | b)
  xor-zexts:       zext(a) ^ zext(b) => zext(a ^ b)
  mask-of-sext:    {rule: sext(a) & C1 => zext(a) & C1, if: C1 >> narrow == 0}
  sign-of-sext:    {rule: sext(a) >> width - 1 => zext(a >> narrow - 1), survivors: 0}
  add-sext-bit:    {rule: b + sext(a) => b - zext(a), if: narrow == 1}
  sub-sext-bit:    {rule: b - sext(a) => b + zext(a), if: narrow == 1}
  low-of-pair:     trunc(concat(a, b)) => b
  high-of-pair:    trunc(concat(a, b) >> width) => a
  pair-of-halves:  {rule: "concat(trunc(a >> narrow, narrow), trunc(a, narrow)) => a", if: width == 2 * narrow}
  pair-of-zero:    {rule: "concat(C1, a) => zext(a, 2 * width)", if: C1 == 0}
  pair-of-sign:    concat(signed(a) >> width - 1, a) => sext(a, 2 * width)
  high-product:
    rule: trunc(zext(a) * zext(b) >> narrow, narrow) => mulh(a, b)
    if: width == 2 * narrow
    widths: 32 64 128
  high-product-signed:
    rule: trunc(sext(a) * sext(b) >> narrow, narrow) => mulh(signed(a), b)
    if: width == 2 * narrow
    widths: 32 64 128

  # Comparisons
  equal-self:      a == a => 1
  unequal-self:    a != a => 0
  below-self:      a < a => 0
  at-most-self:    a <= a => 1
  less-self:       signed(a) < a => 0
  no-more-self:    signed(a) <= a => 1
  below-one:       a < 1 => a == 0
  above-zero:      0 < a => a != 0
  at-most:         {rule: a <= C1 => a < C1 + 1, if: C1 != -1}
  at-least:        {rule: C1 <= a => C1 - 1 < a, if: C1 != 0}
  no-more:         {rule: signed(a) <= C1 => signed(a) < C1 + 1, if: C1 != -1 >> 1}
  no-less:         {rule: signed(C1) <= a => signed(C1 - 1) < a, if: C1 != ~(-1 >> 1)}
  equal-sub:       a - b == 0 => a == b
  unequal-sub:     a - b != 0 => a != b
  equal-xor:       a ^ b == 0 => a == b
  unequal-xor:     a ^ b != 0 => a != b
  equal-sum:       {rule: a + C1 == C2 => a == C2 - C1, survivors: 0}
  unequal-sum:     {rule: a + C1 != C2 => a != C2 - C1, survivors: 0}
  equal-rsub:      {rule: C1 - a == C2 => a == C1 - C2, survivors: 0}
  unequal-rsub:    {rule: C1 - a != C2 => a != C1 - C2, survivors: 0}
  equal-flipped:   {rule: a ^ C1 == C2 => a == C1 ^ C2, survivors: 0}
  unequal-flipped: {rule: a ^ C1 != C2 => a != C1 ^ C2, survivors: 0}
  equal-sums:      {rule: a + c == b + c => a == b, survivors: 0}
  unequal-sums:    {rule: a + c != b + c => a != b, survivors: 0}
  equal-own-sum:   {rule: a + b == a => b == 0, survivors: 0}
  unequal-own-sum: {rule: a + b != a => b != 0, survivors: 0}
  equal-own-xor:   a ^ b == a => b == 0
  unequal-own-xor: a ^ b != a => b != 0
  above-own-and:   a < a & b => 0
  within-own-and:  a & b <= a => 1
  below-own-or:    a | b < a => 0
  within-own-or:   a <= a | b => 1
  above-own-min:   a < min(a, b) => 0
  within-own-min:  min(a, b) <= a => 1
  below-own-max:   max(a, b) < a => 0
  within-own-max:  a <= max(a, b) => 1
  equal-one-bit:   {rule: a == C1 => a != 0, if: C1 != 0 and C1 & C1 - 1 == 0 and a & ~C1 == 0}
  unequal-one-bit: {rule: a != C1 => a == 0, if: C1 != 0 and C1 & C1 - 1 == 0 and a & ~C1 == 0}
  narrow-range:
    rule: a + C1 & C2 < C3 => a + (C1 | ~C2) < C3
    if: C2 & C2 + 1 == 0 and C3 <= C1 & C2 and a <= C2
    assumed: true
  narrow-range-2:
    rule: C3 < a + C1 & C2 => C3 < a + (C1 | ~C2)
    if: C2 & C2 + 1 == 0 and C3 < C1 & C2 and a <= C2
  sign-bit-clear:  a & 1 << width - 1 == 0 => signed(a) > -1
  sign-bit-set:    a & 1 << width - 1 != 0 => signed(a) < 0
  sign-clear:      a >> width - 1 == 0 => signed(a) > -1
  sign-set:        a >> width - 1 != 0 => signed(a) < 0
  sign-of-shift:   signed(a) >> b < 0 => signed(a) < 0
  no-sign-of-shift: signed(a) >> b > -1 => signed(a) > -1
  field-clear:     {rule: a >> C1 & C2 == 0 => a & C2 << C1 == 0, if: C1 < width and C2 << C1 < 256}
  field-set:       {rule: a >> C1 & C2 != 0 => a & C2 << C1 != 0, if: C1 < width and C2 << C1 < 256}
  extension-zero:  signed(a << C1) >> C1 == 0 => a << C1 == 0
  extension-other: signed(a << C1) >> C1 != 0 => a << C1 != 0
  both-zero:       a == 0 and b == 0 => a | b == 0
  either-set:      a != 0 or b != 0 => a | b != 0
  either-negative: signed(a) < 0 or signed(b) < 0 => signed(a | b) < 0
  both-negative:   signed(a) < 0 and signed(b) < 0 => signed(a & b) < 0
  below-or-equal:  a < b or a == b => a <= b
  less-or-equal:   signed(a) < b or a == b => signed(a) <= b
  equal-zexts:     zext(a) == zext(b) => a == b
  unequal-zexts:   zext(a) != zext(b) => a != b
  equal-sexts:     sext(a) == sext(b) => a == b
  unequal-sexts:   sext(a) != sext(b) => a != b
  below-zexts:     zext(a) < zext(b) => a < b
  less-sexts:      signed(sext(a)) < sext(b) => signed(a) < b
  zext-is-zero:    zext(a) == 0 => a == 0
  zext-is-other:   zext(a) != 0 => a != 0

  # Tests as values
  test-is-clear:   {rule: zext(p) == 0 => not p, if: narrow == 1}
  test-is-set:     {rule: zext(p) != 0 => p, if: narrow == 1}
  bit-is-set:      {rule: p != 0 => p, widths: 1}
  bit-is-clear:    {rule: p == 0 => not p, widths: 1}
  flip-test:       {rule: zext(p) ^ 1 => zext(not p), if: narrow == 1}
  value-is-test:   {rule: zext(a != 0) => a, if: a <= 1}
  value-is-clear:  {rule: zext(a == 0) => a ^ 1, if: a <= 1}
  value-of-mask:   {rule: zext(a & C1 != 0) => (a & C1) >> ctz(C1), if: C1 != 0 and C1 & C1 - 1 == 0}
  value-of-sign:   zext(signed(a) < 0) => a >> width - 1
  mask-of-sign:    sext(signed(a) < 0) => signed(a) >> width - 1

  # Selects
  select-same:     a if p else a => a
  select-not:      a if not p else b => b if p else a
  select-again:    (a if p else b) if p else c => a if p else c
  select-again-2:  a if p else (b if p else c) => a if p else c
  select-equal:    a if a == b else b => b
  select-and:      {rule: q if p else 0 => p & q, widths: 1}
  select-or:       {rule: 1 if p else q => p | q, widths: 1}
  select-test:     1 if p else 0 => zext(p)
  select-step-up:  {rule: C1 if p else C2 => zext(p) + C2, if: C1 == C2 + 1}
  select-step-down: {rule: C1 if p else C2 => zext(not p) + C1, if: C2 == C1 + 1}
  select-sub-test: {rule: C1 if p else C2 => C2 - zext(p), if: C2 == C1 + 1}
  select-sign:     -1 if signed(a) < 0 else 0 => signed(a) >> width - 1
  select-bit-moved:
    rule: C2 if a & C1 != 0 else 0 => (a & C1) >> ctz(C1) - ctz(C2)
    if: C1 & C1 - 1 == 0 and C2 & C2 - 1 == 0 and 0 < C2 <= C1
  select-bit:      {rule: C1 if p else 0 => zext(p) << ctz(C1), if: C1 != 0 and C1 & C1 - 1 == 0}
  select-bit-2:    {rule: 0 if p else C1 => zext(not p) << ctz(C1), if: C1 != 0 and C1 & C1 - 1 == 0}
  select-if-negative: b if signed(a) < 0 else 0 => b & signed(a) >> width - 1
  select-if-natural:  b if signed(a) > -1 else 0 => b & ~(signed(a) >> width - 1)
  select-if-odd:   {rule: b if a != 0 else 0 => b & -a, if: a <= 1}
  select-if-even:  {rule: b if a == 0 else 0 => b & a - 1, if: a <= 1}
  select-if-bit:
    rule: b if a & C1 != 0 else 0 => b & signed(a << clz(C1)) >> width - 1
    if: C1 > 1 and C1 & C1 - 1 == 0
  select-xor-odd:  {rule: b ^ c if a != 0 else b => b ^ c & -a, if: a <= 1}
  select-or-odd:   {rule: b | c if a != 0 else b => b | c & -a, if: a <= 1}
  select-add-odd:  {rule: b + c if a != 0 else b => b + (c & -a), if: a <= 1}
  select-xor-sign: b ^ c if signed(a) < 0 else b => b ^ c & signed(a) >> width - 1
  select-add-sign: b + c if signed(a) < 0 else b => b + (c & signed(a) >> width - 1)
  select-xor-sign-2: b if signed(a) > -1 else b ^ c => b ^ c & signed(a) >> width - 1
  select-count:    a + 1 if p else a => a + zext(p)
  select-count-2:  a if p else a + 1 => a + zext(not p)
  select-uncount:  a - 1 if p else a => a - zext(p)
  select-uncount-2: a if p else a - 1 => a - zext(not p)
  select-sums:     a + b if p else a + c => a + (b if p else c)
  select-equals:   (C1 if p else C2) == C3 => (C1 == C3) & p | (C2 == C3) & (not p)
  select-differs:  (C1 if p else C2) != C3 => (C1 != C3) & p | (C2 != C3) & (not p)
  select-plus:     (C1 if p else C2) + C3 => C1 + C3 if p else C2 + C3
  select-min:      a if a < b else b => min(a, b)
  select-max:      b if a < b else a => max(a, b)
  select-smin:     a if signed(a) < b else b => min(signed(a), b)
  select-smax:     b if signed(a) < b else a => max(signed(a), b)
  select-abs:      -a if signed(a) < 0 else a => abs(a)
  select-abs-2:    a if signed(a) > -1 else -a => abs(a)
  abs-by-shifts:   (a ^ signed(a) >> width - 1) - (signed(a) >> width - 1) => abs(a)
  min-self:        min(a, a) => a
  max-self:        max(a, a) => a
  min-own-and:     min(a, a & b) => a & b
  max-own-and:     max(a, a & b) => a
  min-own-shift:   min(a, a >> b) => a >> b
  max-own-shift:   max(a, a >> b) => a
  min-own-or:      min(a, a | b) => a
  max-own-or:      max(a, a | b) => a | b
  smin-self:       min(signed(a), a) => a
  smax-self:       max(signed(a), a) => a
  clz-guarded:     width if a == 0 else clz(a) => clz(a)
  ctz-guarded:     width if a == 0 else ctz(a) => ctz(a)

  # Multiplying. Other constants are left to a search for shifts and sums.
  times-power:     {rule: a * C1 => a << ctz(C1), if: C1 != 0 and C1 & C1 - 1 == 0}
  times-minus-one: a * -1 => -a
  times-constants: a * C1 * C2 => a * (C1 * C2)
  times-shifted:   (a << C1) * C2 => a * (C2 << C1)
  shifted-times:   a * C1 << C2 => a * (C1 << C2)
  times-negated:   -a * C1 => a * -C1
  negated-times:   -(a * C1) => a * -C1
  times-plus-one:  a * C1 + a => a * (C1 + 1)
  times-one-shifted: a * (1 << b) => a << b
  times-test:      {rule: a * b => a & -b, if: b <= 1}
  high-of-power:   {rule: "mulh(a, C1) => a >> width - ctz(C1)", if: C1 != 0 and C1 & C1 - 1 == 0}
  high-of-naturals: {rule: "mulh(signed(a), b) => mulh(a, b)", if: signed(a | b) >= 0}

  # Dividing
  divide-naturals: {rule: signed(a) // b => a // b, if: signed(a | b) >= 0}
  modulo-naturals: {rule: signed(a) % b => a % b, if: signed(a | b) >= 0}
  modulo-small:    {rule: a % b => a, if: a < b, assumed: true}
  divide-power:    {rule: a // C1 => a >> ctz(C1), if: C1 != 0 and C1 & C1 - 1 == 0}
  modulo-power:    {rule: a % C1 => a & C1 - 1, if: C1 & C1 - 1 == 0, assumed: true}
  modulo-shifted:  a % (1 << b) => a & (1 << b) - 1
  divide-large:    {rule: a // C1 => zext(C1 <= a), if: signed(C1) < 0}
  divide-minus-one: signed(a) // -1 => -a
  divide-least:    signed(a) // (1 << width - 1) => zext(a == 1 << width - 1)
  multiple-of-power:
    rule: signed(a) % C1 == 0 => a & C1 - 1 == 0
    if: C1 & C1 - 1 == 0
    assumed: true
  not-multiple-of-power:
    rule: signed(a) % C1 != 0 => a & C1 - 1 != 0
    if: C1 & C1 - 1 == 0
    assumed: true
  halve:           signed(a) // 2 => signed(a + (a >> width - 1)) >> 1
  parity:          signed(a) % 2 => a - (a + (a >> width - 1) & -2)
  divide-power-signed:
    rule: signed(a) // C1 => signed(a + bias) >> ctz(C1)
    if: signed(C1) > 0 and C1 & C1 - 1 == 0
    let:
      bias: unsigned(signed(a) >> width - 1) >> width - ctz(C1)
  modulo-power-signed:
    rule: signed(a) % C1 => a - (a + bias & -C1)
    if: signed(C1) > 0 and C1 & C1 - 1 == 0
    let:
      bias: unsigned(signed(a) >> width - 1) >> width - ctz(C1)
  divide-negative:
    {rule: signed(a) // C1 => -(signed(a) // -C1), if: signed(-C1) > 1, assumed: true}
  modulo-constant: {rule: a % C1 => a - a // C1 * C1, if: C1 > 1, assumed: true}
  modulo-constant-signed:
    {rule: signed(a) % C1 => a - signed(a) // C1 * C1, if: abs(C1) > 1, assumed: true}
  modulo-beside-quotient: {rule: a % b => a - a // b * b, assumed: true}
  modulo-beside-quotient-signed: {rule: signed(a) % b => a - signed(a) // b * b, assumed: true}
  modulo-from-quotient: {rule: a - a // b * b => a % b, assumed: true}
  modulo-from-quotient-signed: {rule: a - signed(a) // b * b => signed(a) % b, assumed: true}

  # Dividing by multiplying (Granlund and Montgomery). With m just above 2**k / d, a * m >> k is
  # a // d so long as a times the excess, m * d - 2**k, stays below 2**k.
  divide-small:
    rule: a // C1 => a * m >> k
    if: C1 & C1 - 1 != 0 and k < width and a <= -1 // m and a <= ((1 << k) - 1) // excess
    let: {k: width // 2 + width - 1 - clz(C1), m: (1 << k) // C1 + 1, excess: m * C1 - (1 << k)}
    widths: 8 16 32 64
    assumed: true
  divide-high:
    rule: a // C1 => mulh(a, m)
    if: C1 & C1 - 1 != 0 and a <= -1 // (m * C1)
    let: {m: -1 // C1 + 1}
    widths: 8 16 32 64
    assumed: true
  divide-high-shift:
    rule: a // C1 => mulh(a, m) >> s
    if: C1 & C1 - 1 != 0 and (m * C1 <= 1 << s or signed(a) >= 0)
    let:
      s: width - 1 - clz(C1)
      m: trunc(concat(1 << s, 0) // zext(C1, 2 * width)) + 1
    widths: 8 16 32 64
    assumed: true
  divide-even:
    rule: a // C1 => mulh(a >> ctz(C1), m) >> s
    if: C1 & C1 - 1 != 0 and C1 & 1 == 0
    let:
      d: C1 >> ctz(C1)
      s: width - 1 - clz(d)
      m: trunc(concat(1 << s, 0) // zext(d, 2 * width)) + 1
    widths: 8 16 32 64
    assumed: true
  divide-any:
    rule: a // C1 => (a - high >> 1) + high >> s
    if: C1 & C1 - 1 != 0
    let:
      s: width - 1 - clz(C1)
      m: trunc(concat((2 << s) - C1, 0) // zext(C1, 2 * width)) + 1
      high: mulh(a, m)
    widths: 8 16 32 64
    assumed: true
  divide-signed-high:
    rule: signed(a) // C1 => mulh(signed(a), m) + (a >> width - 1)
    if: signed(C1) > 0 and C1 & C1 - 1 != 0 and m * C1 <= 2
    let: {m: -1 // C1 + 1}
    widths: 8 16 32 64
    assumed: true
  divide-signed-shift:
    rule: signed(a) // C1 => (mulh(signed(a), m) >> s) + (a >> width - 1)
    if: signed(C1) > 0 and C1 & C1 - 1 != 0 and m * C1 <= 2 << s
    let:
      s: width - 2 - clz(C1)
      m: trunc(concat(1 << s, 0) // zext(C1, 2 * width)) + 1
    widths: 8 16 32 64
    assumed: true
  divide-signed-any:
    rule: signed(a) // C1 => (mulh(signed(a), m) + a >> s) + (a >> width - 1)
    if: signed(C1) > 0 and C1 & C1 - 1 != 0
    let:
      s: width - 1 - clz(C1)
      m: trunc(concat(1 << s, 0) // zext(C1, 2 * width)) + 1
    widths: 8 16 32 64
    assumed: true
