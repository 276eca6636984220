; RUN: isaforge compile -t rv32im --verify %s | FileCheck %s

@table = global [8 x i32] [i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8]

; One pointer serves both elements and the exit test.
; EXEC: neighbours(3) == 20
define i32 @neighbours(i32 %n) {
; CHECK-LABEL: neighbours:
; CHECK-NEXT:    slli a0, a0, 2
; CHECK-NEXT:    lui a1, %hi(table)
; CHECK-NEXT:    addi a1, a1, %lo(table)
; CHECK-NEXT:    add a2, a1, a0
; CHECK-NEXT:    li a0, 0
; CHECK-NEXT: .LBB0_1:
; CHECK-NEXT:    lw a3, 0(a1)
; CHECK-NEXT:    lw a4, 4(a1)
; CHECK-NEXT:    mul a3, a3, a4
; CHECK-NEXT:    add a0, a0, a3
; CHECK-NEXT:    addi a1, a1, 4
; CHECK-NEXT:    bne a1, a2, .LBB0_1
; CHECK-NEXT:    ret
; CHECK-END: neighbours
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %sum = phi i32 [0, %entry], [%more, %loop]
  %next = add i32 %i, 1
  %p = getelementptr inbounds i32, ptr @table, i32 %i
  %q = getelementptr inbounds i32, ptr @table, i32 %next
  %a = load i32, ptr %p
  %b = load i32, ptr %q
  %product = mul i32 %a, %b
  %more = add i32 %sum, %product
  %done = icmp eq i32 %next, %n
  br i1 %done, label %out, label %loop
out:
  ret i32 %more
}

; The product becomes a step, and the counter runs to zero.
; EXEC: column(3, 3) == 12
define i32 @column(i32 %n, i32 %stride) {
; CHECK-LABEL: column:
; CHECK-NEXT:    slli a2, a1, 2
; CHECK-NEXT:    li a1, 0
; CHECK-NEXT:    lui a3, %hi(table)
; CHECK-NEXT:    addi a3, a3, %lo(table)
; CHECK-NEXT: .LBB1_1:
; CHECK-NEXT:    lw a4, 0(a3)
; CHECK-NEXT:    add a1, a1, a4
; CHECK-NEXT:    addi a0, a0, -1
; CHECK-NEXT:    add a3, a3, a2
; CHECK-NEXT:    bnez a0, .LBB1_1
; CHECK-NEXT:    mv a0, a1
; CHECK-NEXT:    ret
; CHECK-END: column
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %sum = phi i32 [0, %entry], [%more, %loop]
  %k = mul i32 %i, %stride
  %p = getelementptr i32, ptr @table, i32 %k
  %a = load i32, ptr %p
  %more = add i32 %sum, %a
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, %n
  br i1 %done, label %out, label %loop
out:
  ret i32 %more
}

; The value from before the last step is worked out after the loop, not copied in it.
; EXEC: last_step(100) == 6
define i32 @last_step(i32 %x) {
; CHECK-LABEL: last_step:
; CHECK-NEXT:    li a1, 0
; CHECK-NEXT: .LBB2_1:
; CHECK-NEXT:    srli a0, a0, 1
; CHECK-NEXT:    addi a1, a1, 1
; CHECK-NEXT:    bnez a0, .LBB2_1
; CHECK-NEXT:    addi a0, a1, -1
; CHECK-NEXT:    ret
; CHECK-END: last_step
; CHECK-LABEL: table:
; CHECK-NEXT:    .ascii "\001\000\000\000\002\000\000\000\003\000\000\000\004\000\000\000\005\000\000\000\006\000\000\000\007\000\000\000\010\000\000\000"
; CHECK-END: table
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %left = phi i32 [%x, %entry], [%half, %loop]
  %half = lshr i32 %left, 1
  %next = add i32 %i, 1
  %done = icmp eq i32 %half, 0
  br i1 %done, label %out, label %loop
out:
  ret i32 %i
}
