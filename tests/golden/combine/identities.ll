; Identities of three values, and matches whose inner nodes are used elsewhere.
; RUN: isaforge compile -t rv32im %s | FileCheck %s

; EXEC: exactly_one(0xf0, 0xcc, 0xaa) == 0x6
define i32 @exactly_one(i32 %a, i32 %b, i32 %c) {
; CHECK-LABEL: exactly_one:
; CHECK-NEXT:    xor a1, a1, a2
; CHECK-NEXT:    not a0, a0
; CHECK-NEXT:    and a0, a1, a0
; CHECK-NEXT:    ret
; CHECK-END: exactly_one
  %t0 = or i32 %a, %b
  %t1 = xor i32 %t0, -1
  %t2 = and i32 %t1, %c
  %t3 = or i32 %a, %c
  %t4 = xor i32 %t3, -1
  %t5 = and i32 %t4, %b
  %t6 = or i32 %t2, %t5
  ret i32 %t6
}

; EXEC: exactly_one_2(0xf0, 0xcc, 0xaa) == 0xffffff9f
define i32 @exactly_one_2(i32 %a, i32 %b, i32 %c) {
; CHECK-LABEL: exactly_one_2:
; CHECK-NEXT:    xor a1, a1, a2
; CHECK-NEXT:    and a0, a1, a0
; CHECK-NEXT:    not a0, a0
; CHECK-NEXT:    ret
; CHECK-END: exactly_one_2
  %t0 = and i32 %a, %b
  %t1 = xor i32 %t0, -1
  %t2 = or i32 %t1, %c
  %t3 = and i32 %a, %c
  %t4 = xor i32 %t3, -1
  %t5 = or i32 %t4, %b
  %t6 = and i32 %t2, %t5
  ret i32 %t6
}

; EXEC: not_both(0xf0, 0xcc, 0xaa) == 0xffffff07
define i32 @not_both(i32 %a, i32 %b, i32 %c) {
; CHECK-LABEL: not_both:
; CHECK-NEXT:    and a1, a1, a2
; CHECK-NEXT:    or a0, a1, a0
; CHECK-NEXT:    not a0, a0
; CHECK-NEXT:    ret
; CHECK-END: not_both
  %t0 = or i32 %a, %b
  %t1 = xor i32 %t0, -1
  %t2 = and i32 %t1, %c
  %t3 = or i32 %a, %c
  %t4 = xor i32 %t3, -1
  %t5 = or i32 %t2, %t4
  ret i32 %t5
}

; EXEC: not_both_2(0xf0, 0xcc, 0xaa) == 0xffffff1f
define i32 @not_both_2(i32 %a, i32 %b, i32 %c) {
; CHECK-LABEL: not_both_2:
; CHECK-NEXT:    or a1, a1, a2
; CHECK-NEXT:    and a0, a1, a0
; CHECK-NEXT:    not a0, a0
; CHECK-NEXT:    ret
; CHECK-END: not_both_2
  %t0 = and i32 %a, %b
  %t1 = xor i32 %t0, -1
  %t2 = or i32 %t1, %c
  %t3 = and i32 %a, %c
  %t4 = xor i32 %t3, -1
  %t5 = and i32 %t2, %t4
  ret i32 %t5
}

; EXEC: alike(0xf0, 0xcc, 0xaa) == 0xffffff09
define i32 @alike(i32 %a, i32 %b, i32 %c) {
; CHECK-LABEL: alike:
; CHECK-NEXT:    xor a1, a1, a2
; CHECK-NEXT:    or a0, a0, a1
; CHECK-NEXT:    not a0, a0
; CHECK-NEXT:    ret
; CHECK-END: alike
  %t0 = xor i32 %a, -1
  %t1 = and i32 %t0, %b
  %t2 = and i32 %t1, %c
  %t3 = or i32 %a, %b
  %t4 = or i32 %t3, %c
  %t5 = xor i32 %t4, -1
  %t6 = or i32 %t2, %t5
  ret i32 %t6
}

; EXEC: alike_2(0xf0, 0xcc, 0xaa) == 0xffffff6f
define i32 @alike_2(i32 %a, i32 %b, i32 %c) {
; CHECK-LABEL: alike_2:
; CHECK-NEXT:    not a0, a0
; CHECK-NEXT:    xor a1, a1, a2
; CHECK-NEXT:    or a0, a0, a1
; CHECK-NEXT:    ret
; CHECK-END: alike_2
  %t0 = xor i32 %a, -1
  %t1 = or i32 %t0, %b
  %t2 = or i32 %t1, %c
  %t3 = and i32 %a, %b
  %t4 = and i32 %t3, %c
  %t5 = xor i32 %t4, -1
  %t6 = and i32 %t2, %t5
  ret i32 %t6
}

; EXEC: implies(0xf0, 0xcc, 0xaa) == 0xffffff0b
define i32 @implies(i32 %a, i32 %b, i32 %c) {
; CHECK-LABEL: implies:
; CHECK-NEXT:    not a0, a0
; CHECK-NEXT:    not a1, a1
; CHECK-NEXT:    or a1, a2, a1
; CHECK-NEXT:    and a0, a1, a0
; CHECK-NEXT:    ret
; CHECK-END: implies
  %t0 = xor i32 %a, -1
  %t1 = and i32 %t0, %b
  %t2 = and i32 %t1, %c
  %t3 = or i32 %a, %b
  %t4 = xor i32 %t3, -1
  %t5 = or i32 %t2, %t4
  ret i32 %t5
}

; EXEC: implies_2(0xf0, 0xcc, 0xaa) == 0xffffff2f
define i32 @implies_2(i32 %a, i32 %b, i32 %c) {
; CHECK-LABEL: implies_2:
; CHECK-NEXT:    not a0, a0
; CHECK-NEXT:    not a1, a1
; CHECK-NEXT:    and a1, a2, a1
; CHECK-NEXT:    or a0, a1, a0
; CHECK-NEXT:    ret
; CHECK-END: implies_2
  %t0 = xor i32 %a, -1
  %t1 = or i32 %t0, %b
  %t2 = or i32 %t1, %c
  %t3 = and i32 %a, %b
  %t4 = xor i32 %t3, -1
  %t5 = and i32 %t2, %t4
  ret i32 %t5
}

; EXEC: nor_or_xnor(0xf0, 0xcc, 0xaa) == 0xffffff43
define i32 @nor_or_xnor(i32 %a, i32 %b, i32 %c) {
; CHECK-LABEL: nor_or_xnor:
; CHECK-NEXT:    or a3, a0, a1
; CHECK-NEXT:    xor a0, a0, a1
; CHECK-NEXT:    or a0, a2, a0
; CHECK-NEXT:    and a0, a3, a0
; CHECK-NEXT:    not a0, a0
; CHECK-NEXT:    ret
; CHECK-END: nor_or_xnor
  %t0 = or i32 %a, %b
  %t1 = xor i32 %t0, -1
  %t2 = and i32 %t1, %c
  %t3 = xor i32 %a, %b
  %t4 = or i32 %c, %t3
  %t5 = xor i32 %t4, -1
  %t6 = or i32 %t2, %t5
  ret i32 %t6
}

; EXEC: sums_die(0xf0, 0xcc, 0xaa) == 0x398
define i32 @sums_die(i32 %a, i32 %b, i32 %c) {
; CHECK-LABEL: sums_die:
; CHECK-NEXT:    slli a1, a2, 2
; CHECK-NEXT:    add a0, a0, a1
; CHECK-NEXT:    ret
; CHECK-END: sums_die
  %t0 = add i32 %a, %c
  %t1 = add i32 %t0, %c
  %t2 = add i32 %t1, %c
  %t3 = add i32 %t2, %c
  ret i32 %t3
}

define i32 @sums_stay(i32 %a, i32 %b, i32 %c, ptr %out) {
; CHECK-LABEL: sums_stay:
; CHECK-NEXT:    add a1, a0, a2
; CHECK-NEXT:    add a4, a1, a2
; CHECK-NEXT:    add a5, a4, a2
; CHECK-NEXT:    add a0, a5, a2
; CHECK-NEXT:    sw a1, 0(a3)
; CHECK-NEXT:    sw a4, 0(a3)
; CHECK-NEXT:    sw a5, 0(a3)
; CHECK-NEXT:    ret
; CHECK-END: sums_stay
  %t0 = add i32 %a, %c
  %t1 = add i32 %t0, %c
  %t2 = add i32 %t1, %c
  %t3 = add i32 %t2, %c
  store volatile i32 %t0, ptr %out
  store volatile i32 %t1, ptr %out
  store volatile i32 %t2, ptr %out
  ret i32 %t3
}

; EXEC: cascade(0xf0, 0xcc, 0xaa) == 0xee7
define i32 @cascade(i32 %a, i32 %b, i32 %c) {
; CHECK-LABEL: cascade:
; CHECK-NEXT:    addi a0, a0, 3
; CHECK-NEXT:    li a1, 15
; CHECK-NEXT:    mul a0, a0, a1
; CHECK-NEXT:    add a0, a0, a2
; CHECK-NEXT:    ret
; CHECK-END: cascade
  %t0 = add i32 %a, 1
  %t1 = add i32 %t0, 2
  %t2 = add i32 %t1, %b
  %t3 = sub i32 %t2, %b
  %t4 = mul i32 %t3, 3
  %t5 = mul i32 %t4, 5
  %t6 = xor i32 %a, %a
  %t7 = and i32 %c, %t6
  %t8 = or i32 %c, %t7
  %t9 = add i32 %t5, %t8
  ret i32 %t9
}

; EXEC: constant_chain(0xf0, 0xcc, 0xaa) == 0x114
define i32 @constant_chain(i32 %a, i32 %b, i32 %c) {
; CHECK-LABEL: constant_chain:
; CHECK-NEXT:    addi a0, a0, 36
; CHECK-NEXT:    ret
; CHECK-END: constant_chain
  %t0 = add i32 %a, 1
  %t1 = add i32 %t0, 2
  %t2 = add i32 %t1, 3
  %t3 = add i32 %t2, 4
  %t4 = add i32 %t3, 5
  %t5 = add i32 %t4, 6
  %t6 = add i32 %t5, 7
  %t7 = add i32 %t6, 8
  ret i32 %t7
}
