; RUN: isaforge compile -t arm --verify %s | FileCheck %s

; A carry stays in its flag, even if the constant that it is added to needs a register.
; EXEC: plus_constant(0xffffffff) == 0x7378d9ca7e9fc830
; EXEC: plus_constant(1) == 0x7378d9c97e9fc832
define i64 @plus_constant(i64 %x) {
; CHECK-LABEL: plus_constant:
; CHECK-NEXT:    movw r2, #55753
; CHECK-NEXT:    movt r2, #29560
; CHECK-NEXT:    movw r3, #51249
; CHECK-NEXT:    movt r3, #32415
; CHECK-NEXT:    adds r0, r0, r3
; CHECK-NEXT:    adc r1, r1, r2
; CHECK-NEXT:    bx lr
; CHECK-END: plus_constant
  %sum = add i64 %x, 8320639771003045937
  ret i64 %sum
}

; EXEC: two_carries(0xffffffff, 0xffffffff, 0xffffffff) == 0x2fffffffd
define i64 @two_carries(i64 %x, i32 %a, i32 %b) {
; CHECK-LABEL: two_carries:
; CHECK-NEXT:    adds r0, r0, r2
; CHECK-NEXT:    adc r1, r1, #0
; CHECK-NEXT:    adds r0, r0, r3
; CHECK-NEXT:    adc r1, r1, #0
; CHECK-NEXT:    bx lr
; CHECK-END: two_carries
  %wa = zext i32 %a to i64
  %wb = zext i32 %b to i64
  %first = add i64 %x, %wa
  %sum = add i64 %first, %wb
  ret i64 %sum
}
