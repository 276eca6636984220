; RUN: isaforge compile -t rv32im %s | FileCheck %s --check-prefix=RV32
; RUN: isaforge compile -t toy %s | FileCheck %s --check-prefix=TOY

; EXEC: difference(1, 3) == -2
define i32 @difference(i32 %a, i32 %b) {
; RV32-LABEL: difference:
; RV32-NEXT:    sub a0, a0, a1
; RV32-NEXT:    ret
; RV32-END: difference
; TOY-LABEL: difference:
; TOY-NEXT:    sub r0, r0, r1
; TOY-NEXT:    ret
; TOY-END: difference
  %d = sub i32 %a, %b
  ret i32 %d
}

; EXEC: narrow(0x17f, 2) == -127
define i8 @narrow(i32 %a, i32 %b) {
; RV32-LABEL: narrow:
; RV32-NEXT:    add a0, a0, a1
; RV32-NEXT:    ret
; RV32-END: narrow
; TOY-LABEL: narrow:
; TOY-NEXT:    add r0, r0, r1
; TOY-NEXT:    ret
; TOY-END: narrow
  %s = add i32 %a, %b
  %t = trunc i32 %s to i8
  ret i8 %t
}
