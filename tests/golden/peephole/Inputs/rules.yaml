format: 1
extends: rv32im

forms:
  Own: {operands: {rd: gpr}, asm: $name $rd, bits: 000000000000 00000 f3 rd 0001011}

instructions:
  foo:  {form: Own, f3: 000, selectable: false, does: rd = rd * 3}
  bar:  {form: Own, f3: 001, selectable: false, does: rd = rd + rd}
  baz:  {form: Own, f3: 010, selectable: false, does: rd = rd << 1}
  qux:  {form: Own, f3: 011, selectable: false, does: rd = rd * 6}
  flip: {form: Own, f3: 100, selectable: false, does: rd = rd ^ 1}

peepholes:
  bar-to-baz:
    match: bar $a
    replace: baz $a
  foo-baz:
    match: [foo $a, baz $a]
    replace: qux $a

  flip-one:
    match: xori $a, $a, 1
    replace: flip $a
  merge-xori:
    match: ["xori $a, $a, $i", "xori $a, $a, $j"]
    replace: xori $a, $a, ${i ^ j}

  merge-addi:
    match: |
      addi $a, $b, $i
      addi $c, $a, $j
    if: dead(a) or a is c
    replace: |
      addi $c, $b, ${i + j}
  add-a-page:
    match: ["addi $a, $a, $i", "addi $a, $a, $j"]
    if: i + j == 2048
    scratch: {t: gpr}
    replace: ["li $t, -2048", "sub $a, $a, $t"]

  square:
    match: mulhu $a, $a, $a
    scratch: {t: gpr, u: gpr}
    replace: ["mv $t, $a", "mv $u, $a", "mulhu $a, $t, $u"]

  dead-or:
    match: or $a, $b, $c
    if: dead(a)
    replace: ""
  and-with-zero:
    match: and $a, $b, zero
    replace: li $a, 0

  branch-on-difference:
    for: {branch: beq bne}
    match: ["sub $t, $a, $b", "$branch $t, zero, $to"]
    if: dead(t)
    replace: $branch $a, $b, $to
  never-taken:
    match: bne $a, $a, $to
    replace: ""
  always-taken:
    match: beq $a, $a, $to
    replace: j $to
