; RUN: isaforge compile -t rv32im %s | FileCheck %s
; clang marks a null pointer as aligned to 2**31.

define void @f(ptr %p, i32 %n) {
; CHECK: memcpy
  call void @llvm.memcpy.p0.p0.i32(ptr align 1 %p, ptr align 2147483648 null, i32 %n, i1 false)
  ret void
}
