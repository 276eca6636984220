; Variables that share slots are renumbered, and a load follows its variable.
; RUN: isaforge compile -t rv32im %s

; EXEC: f(5, 70) == 75
define i32 @f(i32 %a, i32 %b) {
  %small = alloca i32
  %first = alloca [4 x i32]
  %second = alloca [8 x i32]
  store volatile i32 %a, ptr %small
  call void @llvm.lifetime.start.p0(i64 16, ptr %first)
  store volatile i32 %b, ptr %first
  %x = load volatile i32, ptr %first
  call void @llvm.lifetime.end.p0(i64 16, ptr %first)
  call void @llvm.lifetime.start.p0(i64 32, ptr %second)
  store volatile i32 9, ptr %second
  %y = load volatile i32, ptr %small
  call void @llvm.lifetime.end.p0(i64 32, ptr %second)
  %sum = add i32 %x, %y
  ret i32 %sum
}

declare void @llvm.lifetime.start.p0(i64, ptr)
declare void @llvm.lifetime.end.p0(i64, ptr)
