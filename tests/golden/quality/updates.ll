; RUN: isaforge compile -t rv32im --verify %s | FileCheck %s

; A pointer that steps on only some paths is stepped after its last use, so it needs no copy.
define ptr @keep_odd(ptr %out, i32 %n) {
; CHECK-LABEL: keep_odd:
; CHECK-NEXT: .LBB0_1:
; CHECK-NEXT:    andi a2, a1, 1
; CHECK-NEXT:    beqz a2, .LBB0_3
; CHECK-NEXT:    sw a1, 0(a0)
; CHECK-NEXT:    addi a0, a0, 4
; CHECK-NEXT: .LBB0_3:
; CHECK-NEXT:    srli a1, a1, 1
; CHECK-NEXT:    bnez a1, .LBB0_1
; CHECK-NEXT:    ret
; CHECK-END: keep_odd
entry:
  br label %loop
loop:
  %p = phi ptr [%out, %entry], [%q, %latch]
  %i = phi i32 [%n, %entry], [%half, %latch]
  %bit = and i32 %i, 1
  %even = icmp eq i32 %bit, 0
  br i1 %even, label %latch, label %keep
keep:
  %after = getelementptr i32, ptr %p, i32 1
  store i32 %i, ptr %p
  br label %latch
latch:
  %q = phi ptr [%p, %loop], [%after, %keep]
  %half = lshr i32 %i, 1
  %more = icmp ne i32 %half, 0
  br i1 %more, label %loop, label %done
done:
  ret ptr %q
}
