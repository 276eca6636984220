; RUN: isaforge compile -t rv32im --verify %s | FileCheck %s

; Three fields beyond an offset's reach share one base.
define void @fields(ptr %s) {
; CHECK-LABEL: fields:
; CHECK-NEXT:    lui a1, 4
; CHECK-NEXT:    add a0, a0, a1
; CHECK-NEXT:    lw a1, 1980(a0)
; CHECK-NEXT:    lw a2, 1984(a0)
; CHECK-NEXT:    add a1, a1, a2
; CHECK-NEXT:    sw a1, 1992(a0)
; CHECK-NEXT:    ret
; CHECK-END: fields
  %p = getelementptr i8, ptr %s, i32 18364
  %q = getelementptr i8, ptr %s, i32 18368
  %r = getelementptr i8, ptr %s, i32 18376
  %a = load i32, ptr %p
  %b = load i32, ptr %q
  %sum = add i32 %a, %b
  store i32 %sum, ptr %r
  ret void
}
