"""One accumulator machine, in shapes whose words and cells are not bytes."""

from string import Template

# Each has the word, the byte order, the bits in cells of `mem` and of `code` (0: it has none), and
# whether it has a ROM.
SHAPES = {
    "nibbles": (4, "big", 4, 14, True),
    "twelve": (12, "little", 12, 14, False),
    "eighteen": (18, "big", 18, 0, False),
    "packed": (8, "little", 8, 18, True),
    "split": (12, "big", 12, 7, True),
    "serial": (4, "little", 2, 0, True),
}
_TEXT = Template("""\
format: 1
word: $word
endian: $endian
spaces: {mem: {unit: $unit, address: 11}$code}
registers: {acc: A, index: {bits: 11, names: X}}
memory: {start: 0x400, size: 0x3f0, exit: 0x7ff, output: 0x7fe$rom}
operands:
  address: {unsigned: 11, hex: true}
  near:    {signed: 9, relative: 1}
  number:  {any: [{range: 0..6}, {trailing: $long, code: 7}]}
forms:
  At:    {operands: {a: address}, bits: $pad op a}
  Plain: {bits: $pad 111 11111111 op}
instructions:
  load:  {form: At, op: 000, does: "A = mem$word[a]"}
  store: {form: At, op: 001, does: "mem$word[a] = A"}
  add:   {form: At, op: 010, does: "A += mem$word[a]"}
  point: {form: At, op: 011, does: X = a}
  jump:  {form: At, op: 100, does: pc = a}
  bnz:   {operands: {to: near}, bits: $pad 101 00 to,
          latency: 1 + taken, does: pc = to if A else next}
  plus:  {operands: {n: number}, bits: $pad 110 00000000 n, does: A += n}
  rom:   {form: Plain, op: 000, does: "A = $holder[X]; X += 1"}
  swap:  {form: Plain, op: 001, does: "mem$double[X] = rotl(mem$double[X], $word)"}
  skipz: {form: Plain, op: 010, latency: 1 + taken * skipped, does: "if A == 0: skip()"}
  clear: {form: Plain, op: 011, does: A = 0}
""")


def machine_file(folder, name):
    word, endian, unit, code, rom = SHAPES[name]
    cell = code or unit
    path = folder / f"{name}.yaml"
    text = _TEXT.substitute(
        word=word,
        double=2 * word,
        endian=endian,
        unit=unit,
        code=f", code: {{unit: {code}, address: 11}}" * bool(code),
        rom=", rom: {start: 0, size: 1K}" * rom,
        holder="code" if code else "mem",
        pad="0" * (-14 % cell),
        long=word + -word % cell,
    )
    path.write_text(text)
    return path
