; RUN: not isaforge compile -t gcn %s 2>&1 | FileCheck %s

; CHECK: refusals.ll:[[@LINE+3]]:1: error: divergent branch in 'diverges': its condition may differ from lane to lane
define void @diverges(i32 %a, ptr addrspace(1) %p) {
  %c = icmp eq i32 %a, 0
  br i1 %c, label %yes, label %no
yes:
  store i32 1, ptr addrspace(1) %p
  br label %no
no:
  ret void
}

; CHECK: error: target 'gcn' has no suitable call instruction, which 'calls' needs to call 'other'
define i32 @calls(i32 %a) {
  %r = call i32 @other(i32 %a)
  %s = add i32 %r, 1
  ret i32 %s
}

; CHECK: error: 'stacks' needs the stack
define i32 @stacks(i32 %i) {
  %array = alloca [8 x i32]
  %p = getelementptr i32, ptr %array, i32 %i
  %r = load volatile i32, ptr %p
  ret i32 %r
}

; CHECK: error: this pointer has 32 bits, and memory is reached only through 64; use `ptr addrspace(1)`
define i32 @short_pointer(ptr %p) {
  %r = load i32, ptr %p
  ret i32 %r
}

declare i32 @other(i32)
