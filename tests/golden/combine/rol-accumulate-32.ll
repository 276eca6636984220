; A rotate of 32 bits is one accumulating instruction, wherever its halves sit.
; RUN: isaforge compile -t hexagon %s | FileCheck %s

; EXEC: or_s_left_right(0x12345, 0x80000001) == 0x123c5
define i32 @or_s_left_right(i32 %s, i32 %x) {
; CHECK-LABEL: {{^}}or_s_left_right:
; CHECK-NEXT:    { r0 |= rol(r1,#7)
; CHECK-NEXT:    jumpr r31 }
; CHECK-END: or_s_left_right
  %left = shl i32 %x, 7
  %right = lshr i32 %x, 25
  %t = or i32 %s, %left
  %r = or i32 %t, %right
  ret i32 %r
}

; EXEC: or_s_right_left(0x12345, 0x80000001) == 0x123c5
define i32 @or_s_right_left(i32 %s, i32 %x) {
; CHECK-LABEL: {{^}}or_s_right_left:
; CHECK-NEXT:    { r0 |= rol(r1,#7)
; CHECK-NEXT:    jumpr r31 }
; CHECK-END: or_s_right_left
  %left = shl i32 %x, 7
  %right = lshr i32 %x, 25
  %t = or i32 %s, %right
  %r = or i32 %t, %left
  ret i32 %r
}

; EXEC: or_left_s_right(0x12345, 0x80000001) == 0x123c5
define i32 @or_left_s_right(i32 %s, i32 %x) {
; CHECK-LABEL: {{^}}or_left_s_right:
; CHECK-NEXT:    { r0 |= rol(r1,#7)
; CHECK-NEXT:    jumpr r31 }
; CHECK-END: or_left_s_right
  %left = shl i32 %x, 7
  %right = lshr i32 %x, 25
  %t = or i32 %left, %s
  %r = or i32 %t, %right
  ret i32 %r
}

; EXEC: or_left_right_s(0x12345, 0x80000001) == 0x123c5
define i32 @or_left_right_s(i32 %s, i32 %x) {
; CHECK-LABEL: {{^}}or_left_right_s:
; CHECK-NEXT:    { r0 |= rol(r1,#7)
; CHECK-NEXT:    jumpr r31 }
; CHECK-END: or_left_right_s
  %left = shl i32 %x, 7
  %right = lshr i32 %x, 25
  %t = or i32 %left, %right
  %r = or i32 %t, %s
  ret i32 %r
}

; EXEC: or_right_s_left(0x12345, 0x80000001) == 0x123c5
define i32 @or_right_s_left(i32 %s, i32 %x) {
; CHECK-LABEL: {{^}}or_right_s_left:
; CHECK-NEXT:    { r0 |= rol(r1,#7)
; CHECK-NEXT:    jumpr r31 }
; CHECK-END: or_right_s_left
  %left = shl i32 %x, 7
  %right = lshr i32 %x, 25
  %t = or i32 %right, %s
  %r = or i32 %t, %left
  ret i32 %r
}

; EXEC: or_right_left_s(0x12345, 0x80000001) == 0x123c5
define i32 @or_right_left_s(i32 %s, i32 %x) {
; CHECK-LABEL: {{^}}or_right_left_s:
; CHECK-NEXT:    { r0 |= rol(r1,#7)
; CHECK-NEXT:    jumpr r31 }
; CHECK-END: or_right_left_s
  %left = shl i32 %x, 7
  %right = lshr i32 %x, 25
  %t = or i32 %right, %left
  %r = or i32 %t, %s
  ret i32 %r
}

; EXEC: xor_s_left_right(0x12345, 0x80000001) == 0x12385
define i32 @xor_s_left_right(i32 %s, i32 %x) {
; CHECK-LABEL: xor_s_left_right:
; CHECK-NEXT:    { r0 ^= rol(r1,#7)
; CHECK-NEXT:    jumpr r31 }
; CHECK-END: xor_s_left_right
  %left = shl i32 %x, 7
  %right = lshr i32 %x, 25
  %t = xor i32 %s, %left
  %r = xor i32 %t, %right
  ret i32 %r
}

; EXEC: xor_s_right_left(0x12345, 0x80000001) == 0x12385
define i32 @xor_s_right_left(i32 %s, i32 %x) {
; CHECK-LABEL: xor_s_right_left:
; CHECK-NEXT:    { r0 ^= rol(r1,#7)
; CHECK-NEXT:    jumpr r31 }
; CHECK-END: xor_s_right_left
  %left = shl i32 %x, 7
  %right = lshr i32 %x, 25
  %t = xor i32 %s, %right
  %r = xor i32 %t, %left
  ret i32 %r
}

; EXEC: xor_left_s_right(0x12345, 0x80000001) == 0x12385
define i32 @xor_left_s_right(i32 %s, i32 %x) {
; CHECK-LABEL: xor_left_s_right:
; CHECK-NEXT:    { r0 ^= rol(r1,#7)
; CHECK-NEXT:    jumpr r31 }
; CHECK-END: xor_left_s_right
  %left = shl i32 %x, 7
  %right = lshr i32 %x, 25
  %t = xor i32 %left, %s
  %r = xor i32 %t, %right
  ret i32 %r
}

; EXEC: xor_left_right_s(0x12345, 0x80000001) == 0x12385
define i32 @xor_left_right_s(i32 %s, i32 %x) {
; CHECK-LABEL: xor_left_right_s:
; CHECK-NEXT:    { r0 ^= rol(r1,#7)
; CHECK-NEXT:    jumpr r31 }
; CHECK-END: xor_left_right_s
  %left = shl i32 %x, 7
  %right = lshr i32 %x, 25
  %t = xor i32 %left, %right
  %r = xor i32 %t, %s
  ret i32 %r
}

; EXEC: xor_right_s_left(0x12345, 0x80000001) == 0x12385
define i32 @xor_right_s_left(i32 %s, i32 %x) {
; CHECK-LABEL: xor_right_s_left:
; CHECK-NEXT:    { r0 ^= rol(r1,#7)
; CHECK-NEXT:    jumpr r31 }
; CHECK-END: xor_right_s_left
  %left = shl i32 %x, 7
  %right = lshr i32 %x, 25
  %t = xor i32 %right, %s
  %r = xor i32 %t, %left
  ret i32 %r
}

; EXEC: xor_right_left_s(0x12345, 0x80000001) == 0x12385
define i32 @xor_right_left_s(i32 %s, i32 %x) {
; CHECK-LABEL: xor_right_left_s:
; CHECK-NEXT:    { r0 ^= rol(r1,#7)
; CHECK-NEXT:    jumpr r31 }
; CHECK-END: xor_right_left_s
  %left = shl i32 %x, 7
  %right = lshr i32 %x, 25
  %t = xor i32 %right, %left
  %r = xor i32 %t, %s
  ret i32 %r
}

; EXEC: add_s_left_right(0x12345, 0x80000001) == 0x12405
define i32 @add_s_left_right(i32 %s, i32 %x) {
; CHECK-LABEL: add_s_left_right:
; CHECK-NEXT:    { r0 += rol(r1,#7)
; CHECK-NEXT:    jumpr r31 }
; CHECK-END: add_s_left_right
  %left = shl i32 %x, 7
  %right = lshr i32 %x, 25
  %t = add i32 %s, %left
  %r = add i32 %t, %right
  ret i32 %r
}

; EXEC: add_s_right_left(0x12345, 0x80000001) == 0x12405
define i32 @add_s_right_left(i32 %s, i32 %x) {
; CHECK-LABEL: add_s_right_left:
; CHECK-NEXT:    { r0 += rol(r1,#7)
; CHECK-NEXT:    jumpr r31 }
; CHECK-END: add_s_right_left
  %left = shl i32 %x, 7
  %right = lshr i32 %x, 25
  %t = add i32 %s, %right
  %r = add i32 %t, %left
  ret i32 %r
}

; EXEC: add_left_s_right(0x12345, 0x80000001) == 0x12405
define i32 @add_left_s_right(i32 %s, i32 %x) {
; CHECK-LABEL: add_left_s_right:
; CHECK-NEXT:    { r0 += rol(r1,#7)
; CHECK-NEXT:    jumpr r31 }
; CHECK-END: add_left_s_right
  %left = shl i32 %x, 7
  %right = lshr i32 %x, 25
  %t = add i32 %left, %s
  %r = add i32 %t, %right
  ret i32 %r
}

; EXEC: add_left_right_s(0x12345, 0x80000001) == 0x12405
define i32 @add_left_right_s(i32 %s, i32 %x) {
; CHECK-LABEL: add_left_right_s:
; CHECK-NEXT:    { r0 += rol(r1,#7)
; CHECK-NEXT:    jumpr r31 }
; CHECK-END: add_left_right_s
  %left = shl i32 %x, 7
  %right = lshr i32 %x, 25
  %t = add i32 %left, %right
  %r = add i32 %t, %s
  ret i32 %r
}

; EXEC: add_right_s_left(0x12345, 0x80000001) == 0x12405
define i32 @add_right_s_left(i32 %s, i32 %x) {
; CHECK-LABEL: add_right_s_left:
; CHECK-NEXT:    { r0 += rol(r1,#7)
; CHECK-NEXT:    jumpr r31 }
; CHECK-END: add_right_s_left
  %left = shl i32 %x, 7
  %right = lshr i32 %x, 25
  %t = add i32 %right, %s
  %r = add i32 %t, %left
  ret i32 %r
}

; EXEC: add_right_left_s(0x12345, 0x80000001) == 0x12405
define i32 @add_right_left_s(i32 %s, i32 %x) {
; CHECK-LABEL: add_right_left_s:
; CHECK-NEXT:    { r0 += rol(r1,#7)
; CHECK-NEXT:    jumpr r31 }
; CHECK-END: add_right_left_s
  %left = shl i32 %x, 7
  %right = lshr i32 %x, 25
  %t = add i32 %right, %left
  %r = add i32 %t, %s
  ret i32 %r
}

; EXEC: sub_left_right(0x12345, 0x80000001) == 0x12285
define i32 @sub_left_right(i32 %s, i32 %x) {
; CHECK-LABEL: sub_left_right:
; CHECK-NEXT:    { r0 -= rol(r1,#7)
; CHECK-NEXT:    jumpr r31 }
; CHECK-END: sub_left_right
  %left = shl i32 %x, 7
  %right = lshr i32 %x, 25
  %t = sub i32 %s, %left
  %r = sub i32 %t, %right
  ret i32 %r
}

; EXEC: and_left_right(0x12345, 0x80000001) == 0x40
define i32 @and_left_right(i32 %s, i32 %x) {
; CHECK-LABEL: and_left_right:
; CHECK-NEXT:    { r0 &= rol(r1,#7)
; CHECK-NEXT:    jumpr r31 }
; CHECK-END: and_left_right
  %left = shl i32 %x, 7
  %right = lshr i32 %x, 25
  %t = or i32 %left, %right
  %r = and i32 %s, %t
  ret i32 %r
}

; EXEC: sub_right_left(0x12345, 0x80000001) == 0x12285
define i32 @sub_right_left(i32 %s, i32 %x) {
; CHECK-LABEL: sub_right_left:
; CHECK-NEXT:    { r0 -= rol(r1,#7)
; CHECK-NEXT:    jumpr r31 }
; CHECK-END: sub_right_left
  %left = shl i32 %x, 7
  %right = lshr i32 %x, 25
  %t = sub i32 %s, %right
  %r = sub i32 %t, %left
  ret i32 %r
}

; EXEC: and_right_left(0x12345, 0x80000001) == 0x40
define i32 @and_right_left(i32 %s, i32 %x) {
; CHECK-LABEL: and_right_left:
; CHECK-NEXT:    { r0 &= rol(r1,#7)
; CHECK-NEXT:    jumpr r31 }
; CHECK-END: and_right_left
  %left = shl i32 %x, 7
  %right = lshr i32 %x, 25
  %t = or i32 %right, %left
  %r = and i32 %t, %s
  ret i32 %r
}
