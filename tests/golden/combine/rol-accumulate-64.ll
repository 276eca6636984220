; A rotate of 64 bits is one accumulating instruction, wherever its halves sit.
; RUN: isaforge compile -t hexagon %s | FileCheck %s

; EXEC: or_s_left_right(0x12345, 0x8000000000000001) == 0x123c5
define i64 @or_s_left_right(i64 %s, i64 %x) {
; CHECK-LABEL: {{^}}or_s_left_right:
; CHECK-NEXT:    { r1:0 |= rol(r3:2,#7)
; CHECK-NEXT:    jumpr r31 }
; CHECK-END: or_s_left_right
  %left = shl i64 %x, 7
  %right = lshr i64 %x, 57
  %t = or i64 %s, %left
  %r = or i64 %t, %right
  ret i64 %r
}

; EXEC: or_s_right_left(0x12345, 0x8000000000000001) == 0x123c5
define i64 @or_s_right_left(i64 %s, i64 %x) {
; CHECK-LABEL: {{^}}or_s_right_left:
; CHECK-NEXT:    { r1:0 |= rol(r3:2,#7)
; CHECK-NEXT:    jumpr r31 }
; CHECK-END: or_s_right_left
  %left = shl i64 %x, 7
  %right = lshr i64 %x, 57
  %t = or i64 %s, %right
  %r = or i64 %t, %left
  ret i64 %r
}

; EXEC: or_left_s_right(0x12345, 0x8000000000000001) == 0x123c5
define i64 @or_left_s_right(i64 %s, i64 %x) {
; CHECK-LABEL: {{^}}or_left_s_right:
; CHECK-NEXT:    { r1:0 |= rol(r3:2,#7)
; CHECK-NEXT:    jumpr r31 }
; CHECK-END: or_left_s_right
  %left = shl i64 %x, 7
  %right = lshr i64 %x, 57
  %t = or i64 %left, %s
  %r = or i64 %t, %right
  ret i64 %r
}

; EXEC: or_left_right_s(0x12345, 0x8000000000000001) == 0x123c5
define i64 @or_left_right_s(i64 %s, i64 %x) {
; CHECK-LABEL: {{^}}or_left_right_s:
; CHECK-NEXT:    { r1:0 |= rol(r3:2,#7)
; CHECK-NEXT:    jumpr r31 }
; CHECK-END: or_left_right_s
  %left = shl i64 %x, 7
  %right = lshr i64 %x, 57
  %t = or i64 %left, %right
  %r = or i64 %t, %s
  ret i64 %r
}

; EXEC: or_right_s_left(0x12345, 0x8000000000000001) == 0x123c5
define i64 @or_right_s_left(i64 %s, i64 %x) {
; CHECK-LABEL: {{^}}or_right_s_left:
; CHECK-NEXT:    { r1:0 |= rol(r3:2,#7)
; CHECK-NEXT:    jumpr r31 }
; CHECK-END: or_right_s_left
  %left = shl i64 %x, 7
  %right = lshr i64 %x, 57
  %t = or i64 %right, %s
  %r = or i64 %t, %left
  ret i64 %r
}

; EXEC: or_right_left_s(0x12345, 0x8000000000000001) == 0x123c5
define i64 @or_right_left_s(i64 %s, i64 %x) {
; CHECK-LABEL: {{^}}or_right_left_s:
; CHECK-NEXT:    { r1:0 |= rol(r3:2,#7)
; CHECK-NEXT:    jumpr r31 }
; CHECK-END: or_right_left_s
  %left = shl i64 %x, 7
  %right = lshr i64 %x, 57
  %t = or i64 %right, %left
  %r = or i64 %t, %s
  ret i64 %r
}

; EXEC: xor_s_left_right(0x12345, 0x8000000000000001) == 0x12385
define i64 @xor_s_left_right(i64 %s, i64 %x) {
; CHECK-LABEL: xor_s_left_right:
; CHECK-NEXT:    { r1:0 ^= rol(r3:2,#7)
; CHECK-NEXT:    jumpr r31 }
; CHECK-END: xor_s_left_right
  %left = shl i64 %x, 7
  %right = lshr i64 %x, 57
  %t = xor i64 %s, %left
  %r = xor i64 %t, %right
  ret i64 %r
}

; EXEC: xor_s_right_left(0x12345, 0x8000000000000001) == 0x12385
define i64 @xor_s_right_left(i64 %s, i64 %x) {
; CHECK-LABEL: xor_s_right_left:
; CHECK-NEXT:    { r1:0 ^= rol(r3:2,#7)
; CHECK-NEXT:    jumpr r31 }
; CHECK-END: xor_s_right_left
  %left = shl i64 %x, 7
  %right = lshr i64 %x, 57
  %t = xor i64 %s, %right
  %r = xor i64 %t, %left
  ret i64 %r
}

; EXEC: xor_left_s_right(0x12345, 0x8000000000000001) == 0x12385
define i64 @xor_left_s_right(i64 %s, i64 %x) {
; CHECK-LABEL: xor_left_s_right:
; CHECK-NEXT:    { r1:0 ^= rol(r3:2,#7)
; CHECK-NEXT:    jumpr r31 }
; CHECK-END: xor_left_s_right
  %left = shl i64 %x, 7
  %right = lshr i64 %x, 57
  %t = xor i64 %left, %s
  %r = xor i64 %t, %right
  ret i64 %r
}

; EXEC: xor_left_right_s(0x12345, 0x8000000000000001) == 0x12385
define i64 @xor_left_right_s(i64 %s, i64 %x) {
; CHECK-LABEL: xor_left_right_s:
; CHECK-NEXT:    { r1:0 ^= rol(r3:2,#7)
; CHECK-NEXT:    jumpr r31 }
; CHECK-END: xor_left_right_s
  %left = shl i64 %x, 7
  %right = lshr i64 %x, 57
  %t = xor i64 %left, %right
  %r = xor i64 %t, %s
  ret i64 %r
}

; EXEC: xor_right_s_left(0x12345, 0x8000000000000001) == 0x12385
define i64 @xor_right_s_left(i64 %s, i64 %x) {
; CHECK-LABEL: xor_right_s_left:
; CHECK-NEXT:    { r1:0 ^= rol(r3:2,#7)
; CHECK-NEXT:    jumpr r31 }
; CHECK-END: xor_right_s_left
  %left = shl i64 %x, 7
  %right = lshr i64 %x, 57
  %t = xor i64 %right, %s
  %r = xor i64 %t, %left
  ret i64 %r
}

; EXEC: xor_right_left_s(0x12345, 0x8000000000000001) == 0x12385
define i64 @xor_right_left_s(i64 %s, i64 %x) {
; CHECK-LABEL: xor_right_left_s:
; CHECK-NEXT:    { r1:0 ^= rol(r3:2,#7)
; CHECK-NEXT:    jumpr r31 }
; CHECK-END: xor_right_left_s
  %left = shl i64 %x, 7
  %right = lshr i64 %x, 57
  %t = xor i64 %right, %left
  %r = xor i64 %t, %s
  ret i64 %r
}

; EXEC: add_s_left_right(0x12345, 0x8000000000000001) == 0x12405
define i64 @add_s_left_right(i64 %s, i64 %x) {
; CHECK-LABEL: add_s_left_right:
; CHECK-NEXT:    { r1:0 += rol(r3:2,#7)
; CHECK-NEXT:    jumpr r31 }
; CHECK-END: add_s_left_right
  %left = shl i64 %x, 7
  %right = lshr i64 %x, 57
  %t = add i64 %s, %left
  %r = add i64 %t, %right
  ret i64 %r
}

; EXEC: add_s_right_left(0x12345, 0x8000000000000001) == 0x12405
define i64 @add_s_right_left(i64 %s, i64 %x) {
; CHECK-LABEL: add_s_right_left:
; CHECK-NEXT:    { r1:0 += rol(r3:2,#7)
; CHECK-NEXT:    jumpr r31 }
; CHECK-END: add_s_right_left
  %left = shl i64 %x, 7
  %right = lshr i64 %x, 57
  %t = add i64 %s, %right
  %r = add i64 %t, %left
  ret i64 %r
}

; EXEC: add_left_s_right(0x12345, 0x8000000000000001) == 0x12405
define i64 @add_left_s_right(i64 %s, i64 %x) {
; CHECK-LABEL: add_left_s_right:
; CHECK-NEXT:    { r1:0 += rol(r3:2,#7)
; CHECK-NEXT:    jumpr r31 }
; CHECK-END: add_left_s_right
  %left = shl i64 %x, 7
  %right = lshr i64 %x, 57
  %t = add i64 %left, %s
  %r = add i64 %t, %right
  ret i64 %r
}

; EXEC: add_left_right_s(0x12345, 0x8000000000000001) == 0x12405
define i64 @add_left_right_s(i64 %s, i64 %x) {
; CHECK-LABEL: add_left_right_s:
; CHECK-NEXT:    { r1:0 += rol(r3:2,#7)
; CHECK-NEXT:    jumpr r31 }
; CHECK-END: add_left_right_s
  %left = shl i64 %x, 7
  %right = lshr i64 %x, 57
  %t = add i64 %left, %right
  %r = add i64 %t, %s
  ret i64 %r
}

; EXEC: add_right_s_left(0x12345, 0x8000000000000001) == 0x12405
define i64 @add_right_s_left(i64 %s, i64 %x) {
; CHECK-LABEL: add_right_s_left:
; CHECK-NEXT:    { r1:0 += rol(r3:2,#7)
; CHECK-NEXT:    jumpr r31 }
; CHECK-END: add_right_s_left
  %left = shl i64 %x, 7
  %right = lshr i64 %x, 57
  %t = add i64 %right, %s
  %r = add i64 %t, %left
  ret i64 %r
}

; EXEC: add_right_left_s(0x12345, 0x8000000000000001) == 0x12405
define i64 @add_right_left_s(i64 %s, i64 %x) {
; CHECK-LABEL: add_right_left_s:
; CHECK-NEXT:    { r1:0 += rol(r3:2,#7)
; CHECK-NEXT:    jumpr r31 }
; CHECK-END: add_right_left_s
  %left = shl i64 %x, 7
  %right = lshr i64 %x, 57
  %t = add i64 %right, %left
  %r = add i64 %t, %s
  ret i64 %r
}

; EXEC: sub_left_right(0x12345, 0x8000000000000001) == 0x12285
define i64 @sub_left_right(i64 %s, i64 %x) {
; CHECK-LABEL: sub_left_right:
; CHECK-NEXT:    { r1:0 -= rol(r3:2,#7)
; CHECK-NEXT:    jumpr r31 }
; CHECK-END: sub_left_right
  %left = shl i64 %x, 7
  %right = lshr i64 %x, 57
  %t = sub i64 %s, %left
  %r = sub i64 %t, %right
  ret i64 %r
}

; EXEC: and_left_right(0x12345, 0x8000000000000001) == 0x40
define i64 @and_left_right(i64 %s, i64 %x) {
; CHECK-LABEL: and_left_right:
; CHECK-NEXT:    { r1:0 &= rol(r3:2,#7)
; CHECK-NEXT:    jumpr r31 }
; CHECK-END: and_left_right
  %left = shl i64 %x, 7
  %right = lshr i64 %x, 57
  %t = or i64 %left, %right
  %r = and i64 %s, %t
  ret i64 %r
}

; EXEC: sub_right_left(0x12345, 0x8000000000000001) == 0x12285
define i64 @sub_right_left(i64 %s, i64 %x) {
; CHECK-LABEL: sub_right_left:
; CHECK-NEXT:    { r1:0 -= rol(r3:2,#7)
; CHECK-NEXT:    jumpr r31 }
; CHECK-END: sub_right_left
  %left = shl i64 %x, 7
  %right = lshr i64 %x, 57
  %t = sub i64 %s, %right
  %r = sub i64 %t, %left
  ret i64 %r
}

; EXEC: and_right_left(0x12345, 0x8000000000000001) == 0x40
define i64 @and_right_left(i64 %s, i64 %x) {
; CHECK-LABEL: and_right_left:
; CHECK-NEXT:    { r1:0 &= rol(r3:2,#7)
; CHECK-NEXT:    jumpr r31 }
; CHECK-END: and_right_left
  %left = shl i64 %x, 7
  %right = lshr i64 %x, 57
  %t = or i64 %right, %left
  %r = and i64 %t, %s
  ret i64 %r
}
