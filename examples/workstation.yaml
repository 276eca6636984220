# Pow: a big-endian 32-bit workstation RISC in the manner of POWER and the PowerPC 601.
# Comparisons write one of eight condition fields, calls go through the link and count registers, the carry is
# a bit of `xer`, and r0 reads as zero where it is a base. Left out: floating point, overflow and string moves.
format: 1
endian: big

registers:
  gpr:   r0..r31
  base:  r1..r31
  field: {bits: 4, names: cr0..cr7}        # less, greater, equal, summary overflow
  spr:   {names: xer lr ctr, codes: 1 8 9, bits: 32}

operands:
  si:    {signed: 16}
  ui:    {unsigned: 16}
  u5:    {unsigned: 5}
  near:  {signed: 16, align: 4, relative: 0}
  far:   {signed: 26, align: 4, relative: 0}

operators:
  ha: {asm: ha16($x), value: "sext((x + 0x8000)[31:16])"}
  lo: {asm: lo16($x), value: "sext(x[15:0])"}

functions:
  order(a, b):  concat(concat(a < b, a > b), concat(a == b, xer[31]))
  sorder(a, b): concat(concat(signed(a) < signed(b), signed(a) > signed(b)), concat(a == b, xer[31]))
  mask(mb, me): (0xffffffff >> mb) & (0xffffffff << 31 - me) if mb <= me else (0xffffffff >> mb) | (0xffffffff << 31 - me)

variants:
  rc:                                      # a dot records the result's sign in cr0
    "":  {bits: 0, does: pass}
    dot: {bits: 1, asm: ., does: "cr0 = sorder(result, 0)"}
  ra0:                                     # (RA|0)
    reg:  {operands: {ra: base}, asm: $ra, bits: ra, does: ra}
    zero: {asm: "0", bits: 00000, does: 0}
  cond:                                    # BO, and the bit of the field
    lt: {bo: 01100, bits: 00, does: "cr[3]"}
    gt: {bo: 01100, bits: 01, does: "cr[2]"}
    eq: {bo: 01100, bits: 10, does: "cr[1]"}
    ge: {bo: 00100, bits: 00, does: "not cr[3]"}
    le: {bo: 00100, bits: 01, does: "not cr[2]"}
    ne: {bo: 00100, bits: 10, does: "not cr[1]"}

forms:
  D:       {variants: ra0, operands: {rt: gpr, d: si}, asm: "$name $rt, $d($ra0)", bits: op rt ra0 d, does: ea = ra0 + d; access}
  DU:      {operands: {rt: gpr, ra: base, d: si}, asm: "$name $rt, $d($ra)", bits: op rt ra d, does: ea = ra + d; access; ra = ea}
  X:       {variants: ra0, operands: {rt: gpr, rb: gpr}, asm: "$name $rt, $ra0, $rb", bits: 011111 rt ra0 rb op 0,
            does: ea = ra0 + rb; access}
  XU:      {operands: {rt: gpr, ra: base, rb: gpr}, bits: 011111 rt ra rb op 0, does: ea = ra + rb; access; ra = ea}
  Load:    {access: rt = value, latency: 2}
  Update:  {form: Load, requires: rt is not ra}
  AddImm:  {variants: ra0, operands: {rt: gpr, i: si}, asm: "$name $rt, $ra0, $i", bits: op rt ra0 i}
  Imm:     {operands: {rt: gpr, ra: gpr, i: si}, bits: op rt ra i}
  Record:  {variants: rc, does: result = value; rt = result; rc; rest}
  Arith:   {form: Record, operands: {rt: gpr, ra: gpr, rb: gpr}, asm: "$name$rc $rt, $ra, $rb", bits: 011111 rt ra rb 0 op rc, rest: pass}
  Arith1:  {form: Record, operands: {rt: gpr, ra: gpr}, asm: "$name$rc $rt, $ra", bits: 011111 rt ra 00000 0 op rc, rest: pass}
  Carry:   {value: a + b + c, rest: "xer[29] = carry(a, b, c)"}
  Logic:   {form: Arith,  bits: 011111 ra rt rb op rc}
  Logic1:  {form: Arith1, bits: 011111 ra rt 00000 op rc}
  Mask:    {operands: {rt: gpr, ra: gpr, i: ui}, bits: op ra rt i}
  Rotate:  {form: Record, operands: {rt: gpr, ra: gpr, sh: u5, mb: u5, me: u5}, asm: "$name$rc $rt, $ra, $sh, $mb, $me",
            bits: op ra rt sh mb me rc, rest: pass}
  Compare: {operands: {cr: field, ra: gpr}}

instructions:
  # Loads and stores
  lbz:   {form: D Load,    op: 100010,     value: "mem8[ea]"}
  lbzu:  {form: DU Update, op: 100011,     value: "mem8[ea]"}
  lbzx:  {form: X Load,    op: 0001010111, value: "mem8[ea]"}
  lbzux: {form: XU Update, op: 0001110111, value: "mem8[ea]"}
  lhz:   {form: D Load,    op: 101000,     value: "mem16[ea]"}
  lhzu:  {form: DU Update, op: 101001,     value: "mem16[ea]"}
  lhzx:  {form: X Load,    op: 0100010111, value: "mem16[ea]"}
  lha:   {form: D Load,    op: 101010,     value: "sext(mem16[ea])"}
  lhau:  {form: DU Update, op: 101011,     value: "sext(mem16[ea])"}
  lhax:  {form: X Load,    op: 0101010111, value: "sext(mem16[ea])"}
  lwz:   {form: D Load,    op: 100000,     value: "mem32[ea]"}
  lwzu:  {form: DU Update, op: 100001,     value: "mem32[ea]"}
  lwzx:  {form: X Load,    op: 0000010111, value: "mem32[ea]"}
  lwzux: {form: XU Update, op: 0000110111, value: "mem32[ea]"}
  lwbrx: {form: X Load,    op: 1000010110, value: "bswap(mem32[ea])"}
  stb:   {form: D,  op: 100110,     access: "mem8[ea] = rt"}
  stbu:  {form: DU, op: 100111,     access: "mem8[ea] = rt"}
  stbx:  {form: X,  op: 0011010111, access: "mem8[ea] = rt"}
  sth:   {form: D,  op: 101100,     access: "mem16[ea] = rt"}
  sthu:  {form: DU, op: 101101,     access: "mem16[ea] = rt"}
  sthx:  {form: X,  op: 0110010111, access: "mem16[ea] = rt"}
  stw:   {form: D,  op: 100100,     access: "mem32[ea] = rt"}
  stwu:  {form: DU, op: 100101,     access: "mem32[ea] = rt"}
  stwx:  {form: X,  op: 0010010111, access: "mem32[ea] = rt"}
  stwux: {form: XU, op: 0010110111, access: "mem32[ea] = rt"}

  # Arithmetic
  addi:   {form: AddImm, op: 001110, does: rt = ra0 + i}
  addis:  {form: AddImm, op: 001111, does: rt = ra0 + (i << 16)}
  addic:  {form: Imm,    op: 001100, does: "rt = ra + i; xer[29] = carry(ra, i)"}
  addic.: {form: Imm,    op: 001101, does: "rt = ra + i; xer[29] = carry(ra, i); cr0 = sorder(ra + i, 0)"}
  subfic: {form: Imm,    op: 001000, does: "rt = i - ra; xer[29] = carry(~ra, i, 1)"}
  mulli:  {form: Imm,    op: 000111, does: rt = ra * i, latency: 3}
  add:    {form: Arith,        op: 100001010, value: ra + rb}
  subf:   {form: Arith,        op: 000101000, value: rb - ra}
  neg:    {form: Arith1,       op: 001101000, value: -ra}
  addc:   {form: Arith Carry,  op: 000001010, a: ra,  b: rb, c: 0}
  adde:   {form: Arith Carry,  op: 010001010, a: ra,  b: rb, c: "xer[29]"}
  addze:  {form: Arith1 Carry, op: 011001010, a: ra,  b: 0,  c: "xer[29]"}
  addme:  {form: Arith1 Carry, op: 011101010, a: ra,  b: -1, c: "xer[29]"}
  subfc:  {form: Arith Carry,  op: 000001000, a: ~ra, b: rb, c: 1}
  subfe:  {form: Arith Carry,  op: 010001000, a: ~ra, b: rb, c: "xer[29]"}
  subfze: {form: Arith1 Carry, op: 011001000, a: ~ra, b: 0,  c: "xer[29]"}
  mullw:  {form: Arith, op: 011101011, value: ra * rb,                        latency: 4}
  mulhw:  {form: Arith, op: 001001011, value: "mulh(signed(ra), signed(rb))", latency: 4}
  mulhwu: {form: Arith, op: 000001011, value: "mulh(ra, rb)",                 latency: 4}
  divw:   {form: Arith, op: 111101011, value: signed(ra) // signed(rb),       latency: 20}
  divwu:  {form: Arith, op: 111001011, value: ra // rb,                       latency: 20}

  # Comparisons and traps
  cmpw:   {form: Compare, operands: {rb: gpr}, bits: 011111 cr 00 ra rb 0000000000 0, does: "cr = sorder(ra, rb)"}
  cmplw:  {form: Compare, operands: {rb: gpr}, bits: 011111 cr 00 ra rb 0000100000 0, does: "cr = order(ra, rb)"}
  cmpwi:  {form: Compare, operands: {i: si},   bits: 001011 cr 00 ra i,               does: "cr = sorder(ra, i)"}
  cmplwi: {form: Compare, operands: {i: ui},   bits: 001010 cr 00 ra i,               does: "cr = order(ra, i)"}
  tw:
    operands: {to: u5, ra: gpr, rb: gpr}
    bits: 011111 to ra rb 0000000100 0
    does: |
      if to[4:0] & concat(sorder(ra, rb)[3:1], order(ra, rb)[3:2]) != 0: fault()

  # Logic
  andi.:  {form: Mask,   op: 011100, does: "rt = ra & i; cr0 = sorder(ra & i, 0)"}
  andis.: {form: Mask,   op: 011101, does: "rt = ra & i << 16; cr0 = sorder(ra & i << 16, 0)"}
  ori:    {form: Mask,   op: 011000, does: rt = ra | i}
  oris:   {form: Mask,   op: 011001, does: rt = ra | i << 16}
  xori:   {form: Mask,   op: 011010, does: rt = ra ^ i}
  xoris:  {form: Mask,   op: 011011, does: rt = ra ^ i << 16}
  and:    {form: Logic,  op: 0000011100, value: ra & rb}
  andc:   {form: Logic,  op: 0000111100, value: ra & ~rb}
  or:     {form: Logic,  op: 0110111100, value: ra | rb}
  orc:    {form: Logic,  op: 0110011100, value: ra | ~rb}
  xor:    {form: Logic,  op: 0100111100, value: ra ^ rb}
  nand:   {form: Logic,  op: 0111011100, value: ~(ra & rb)}
  nor:    {form: Logic,  op: 0001111100, value: ~(ra | rb)}
  eqv:    {form: Logic,  op: 0100011100, value: ~(ra ^ rb)}
  extsb:  {form: Logic1, op: 1110111010, value: "sext(ra[7:0], 32)"}
  extsh:  {form: Logic1, op: 1110011010, value: "sext(ra[15:0], 32)"}
  cntlzw: {form: Logic1, op: 0000011010, value: clz(ra)}

  # Rotates and shifts. A mask runs from bit mb to bit me, where bit 0 is the most significant, and may wrap.
  rlwinm: {form: Rotate, op: 010101, value: "rotl(ra, sh) & mask(mb, me)"}
  rlwimi: {form: Rotate, op: 010100, value: "rotl(ra, sh) & mask(mb, me) | rt & ~mask(mb, me)"}
  rlwnm:  {form: Rotate, op: 010111, value: "rotl(ra, sh & 31) & mask(mb, me)", operands: {sh: gpr}}
  slw:    {form: Logic,  op: 0000011000, value: "ra << rb[5:0]"}
  srw:    {form: Logic,  op: 1000011000, value: "ra >> rb[5:0]"}
  sraw:   {form: Logic,  op: 1100011000, value: "signed(ra) >> rb[5:0]", rest: "xer[29] = ra[31] and result << rb[5:0] != ra"}
  srawi:  {form: Logic,  op: 1100111000, value: signed(ra) >> rb, rest: "xer[29] = ra[31] and result << rb != ra", operands: {rb: u5}}

  # Branches
  b:     {operands: {to: far}, bits: 010010 to 00, does: pc = to}
  bl:    {operands: {to: far}, bits: 010010 to 01, does: lr = next; pc = to}
  bc:    {variants: cond, operands: {cr: field, to: near}, asm: "b$cond $cr, $to", bits: 010000 bo cr cond to 00,
          does: pc = to if cond else next}
  bclr:  {variants: cond, operands: {cr: field}, asm: "b${cond}lr $cr", bits: 010011 bo cr cond 00000 0000010000 0,
          does: pc = lr & ~3 if cond else next}
  bdnz:  {operands: {to: near}, bits: 010000 10000 00000 to 00, does: ctr -= 1; pc = to if ctr != 1 else next}
  blr:   {bits: 010011 10100 00000 00000 0000010000 0, does: pc = lr & ~3}
  blrl:  {bits: 010011 10100 00000 00000 0000010000 1, does: pc = lr & ~3; lr = next}
  bctr:  {bits: 010011 10100 00000 00000 1000010000 0, does: pc = ctr & ~3}
  bctrl: {bits: 010011 10100 00000 00000 1000010000 1, does: pc = ctr & ~3; lr = next}

  # Special registers
  mfspr: {operands: {rt: gpr, s: {type: spr, bits: 5}}, asm: mf$s $rt, bits: 011111 rt s 00000 0101010011 0, does: rt = s}
  mtspr: {operands: {rt: gpr, s: {type: spr, bits: 5}}, asm: mt$s $rt, bits: 011111 rt s 00000 0111010011 0, does: s = rt}
  mcrf:  {operands: {cd: field, cs: field}, bits: 010011 cd 00 cs 00 00000 0000000000 0, does: cd = cs}
  mfcr:  {operands: {rt: gpr}, bits: 011111 rt 0000000000 0000010011 0,
          does: "rt = concat(concat(concat(cr0, cr1), concat(cr2, cr3)), concat(concat(cr4, cr5), concat(cr6, cr7)))"}
  sync:  {bits: 011111 000000000000000 1001010110 0, does: barrier()}

aliases:
  li $rt, $i:  addi $rt, 0, $i
  lis $rt, $i: addis $rt, 0, $i
  mr $rt, $ra: or $rt, $ra, $ra
  nop:         ori r0, r0, 0

memory: {output: 0xff0, input: 0xff4, exit: 0xff8}

abi:
  stack: r1
  stack_align: 16
  link: lr
  frame: r31
  arguments: r3..r10
  results: r3 r4
  preserved: r14..r31
  reserved: r2 r13
  even_pairs: true
