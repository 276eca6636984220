; RUN: isaforge compile -t arm --verify %s | FileCheck %s

@table = global [4 x i32] [i32 5, i32 6, i32 7, i32 8]

; The table's address needs a register whether or not the load does the addition.
; EXEC: look_up(2) == 7
define i32 @look_up(i32 %i) {
; CHECK-LABEL: look_up:
; CHECK-NEXT:    movw r1, #:lower16:table
; CHECK-NEXT:    movt r1, #:upper16:table
; CHECK-NEXT:    ldr r0, [r1, r0, lsl #2]
; CHECK-NEXT:    bx lr
; CHECK-END: look_up
  %at = getelementptr i32, ptr @table, i32 %i
  %x = load i32, ptr %at
  ret i32 %x
}

; A complement vanishes if all of its users can absorb it.
; EXEC: clear_all(1, 3, 5, 9) == 14
define i32 @clear_all(i32 %m, i32 %a, i32 %b, i32 %c) {
; CHECK-LABEL: clear_all:
; CHECK-NEXT:    bic r1, r1, r0
; CHECK-NEXT:    bic r2, r2, r0
; CHECK-NEXT:    bic r0, r3, r0
; CHECK-NEXT:    add r1, r1, r2
; CHECK-NEXT:    add r0, r1, r0
; CHECK-NEXT:    bx lr
; CHECK-END: clear_all
  %not = xor i32 %m, -1
  %x = and i32 %a, %not
  %y = and i32 %b, %not
  %z = and i32 %c, %not
  %s = add i32 %x, %y
  %t = add i32 %s, %z
  ret i32 %t
}

; EXEC: accumulate(0xffffffff, 3, 5) == 0x10000000e
define i64 @accumulate(i64 %sum, i32 %a, i32 %b) {
; CHECK-LABEL: accumulate:
; CHECK-NEXT:    push {r4, lr}
; CHECK-NEXT:    umlal r0, r1, r2, r3
; CHECK-NEXT:    pop {r4, pc}
; CHECK-END: accumulate
; CHECK-LABEL: table:
; CHECK-NEXT:    .ascii "\005\000\000\000\006\000\000\000\007\000\000\000\010\000\000\000"
; CHECK-END: table
  %x = zext i32 %a to i64
  %y = zext i32 %b to i64
  %product = mul i64 %x, %y
  %total = add i64 %sum, %product
  ret i64 %total
}
