; RUN: not isaforge compile -t gcn %s 2>&1 | FileCheck %s

; CHECK: refusals.ll:[[@LINE+10]]:1: error: 'two_entries' has a divergent branch and irreducible control flow
define void @two_entries(i32 %a, ptr addrspace(1) %p) {
  %c = icmp eq i32 %a, 0
  br i1 %c, label %one, label %other
one:
  store volatile i32 1, ptr addrspace(1) %p
  br label %other
other:
  %x = load volatile i32, ptr addrspace(1) %p
  %again = icmp eq i32 %x, 0
  br i1 %again, label %one, label %done
done:
  ret void
}

; CHECK: error: in 'pointer', the function to call may differ from lane to lane
define i32 @pointer(ptr %f) {
  %r = call i32 %f()
  ret i32 %r
}

; CHECK: error: in 'grows', the stack cannot grow as the function runs
define i32 @grows(i32 %n) {
  %array = alloca i32, i32 %n, addrspace(5)
  %r = load volatile i32, ptr addrspace(5) %array
  ret i32 %r
}

; CHECK: error: 'llvm.amdgcn.workitem.id.x' is known only in a kernel; pass it as an argument
define i32 @lane() {
  %r = call i32 @llvm.amdgcn.workitem.id.x()
  ret i32 %r
}

; CHECK: error: a function of 'amdgpu_kernel' is launched, not called
define void @launches() {
  call amdgpu_kernel void @kernel()
  ret void
}

; CHECK: error: 'addrspace(7)' is not among the target's `address_spaces`
define i32 @unknown_space(i32 %a) {
  %r = load i32, ptr addrspace(7) null
  ret i32 %r
}

declare amdgpu_kernel void @kernel()
declare i32 @llvm.amdgcn.workitem.id.x()
