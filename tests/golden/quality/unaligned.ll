; RUN: isaforge compile -t arm --verify %s | FileCheck %s
; RUN: isaforge compile -t rv32im --verify %s | FileCheck %s --check-prefix SPLIT

; A target with `unaligned` reads and writes words anywhere, though never a doubleword.
; SPLIT-NOT: {{lw|lh|sw|sh}} {{.*}}(a
define void @copy(ptr %to, ptr %from) {
; CHECK-LABEL: copy:
; CHECK-NEXT:    ldr r2, [r1]
; CHECK-NEXT:    ldr r1, [r1, #4]
; CHECK-NEXT:    str r2, [r0]
; CHECK-NEXT:    str r1, [r0, #4]
; CHECK-NEXT:    bx lr
; CHECK-END: copy
  %x = load i64, ptr %from, align 1
  store i64 %x, ptr %to, align 1
  ret void
}

define i32 @three_bytes(ptr %p) {
; CHECK-LABEL: three_bytes:
; CHECK-NEXT:    ldrh r1, [r0]
; CHECK-NEXT:    ldrb r0, [r0, #2]
; CHECK-NEXT:    orr r0, r1, r0, lsl #16
; CHECK-NEXT:    bx lr
; CHECK-END: three_bytes
  %x = load i24, ptr %p, align 1
  %wide = zext i24 %x to i32
  ret i32 %wide
}

; EXEC: straddles(0x11223344, 0x55667788) == 0x88112233
define i32 @straddles(i32 %low, i32 %high) {
; CHECK-LABEL: straddles:
; CHECK-NEXT:    sub sp, sp, #8
; CHECK-NEXT:    str r0, [sp]
; CHECK-NEXT:    str r1, [sp, #4]
; CHECK-NEXT:    ldr r0, [sp, #1]
; CHECK-NEXT:    add sp, sp, #8
; CHECK-NEXT:    bx lr
; CHECK-END: straddles
  %p = alloca [2 x i32]
  %q = getelementptr i32, ptr %p, i32 1
  store volatile i32 %low, ptr %p
  store volatile i32 %high, ptr %q
  %odd = getelementptr i8, ptr %p, i32 1
  %x = load i32, ptr %odd, align 1
  ret i32 %x
}
