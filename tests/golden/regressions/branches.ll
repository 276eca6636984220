; RUN: isaforge compile -t rv32im --verify %s
; RUN: isaforge compile -t rv32im -O0 %s

; `bge zero, zero` is a jump, but `bge zero, x` is not.
; EXEC: at_most_zero(0) == 7
; EXEC: at_most_zero(3) == 9
define i32 @at_most_zero(i32 %x) {
entry:
  %low = icmp sle i32 %x, 0
  br i1 %low, label %yes, label %no
yes:
  ret i32 7
no:
  %square = mul i32 %x, %x
  ret i32 %square
}

; Selects on one condition share a branch, unless one needs the other.
; EXEC: dependent(1, 2, 3) == 8
; EXEC: dependent(2, 1, 3) == 3
define i32 @dependent(i32 %a, i32 %b, i32 %c) {
  %less = icmp ult i32 %a, %b
  %first = select i1 %less, i32 %b, i32 %c
  %square = mul i32 %first, %first
  %cube = mul i32 %square, %first
  %second = select i1 %less, i32 %cube, i32 %first
  ret i32 %second
}

; An operand that lowering finds to be constant goes second, where selection expects it.
; EXEC: high_half_is(9, 0) == 1
; EXEC: high_half_is(9, 4) == 0
define i32 @high_half_is(i32 %a, i32 %b) {
  %wide = zext i32 %a to i64
  %shifted = lshr i64 %wide, 32
  %high = trunc i64 %shifted to i32
  %same = icmp eq i32 %high, %b
  %truth = zext i1 %same to i32
  ret i32 %truth
}
