; Kernels for tests/targets/test_gcn_memory.py.
@table = addrspace(4) constant [4 x i32] [i32 11, i32 22, i32 33, i32 44]
@counter = addrspace(1) global i32 5
@tile = addrspace(3) global [64 x i32] undef
@common = addrspace(3) global [64 x i32] undef

define internal i32 @peek(ptr %p) noinline {
  %x = load i32, ptr %p
  ret i32 %x
}

; Each lane passes a pointer into global, local or private memory as a generic one.
define amdgpu_kernel void @generic(ptr addrspace(1) %out) {
  %own = alloca i32, addrspace(5)
  %i = call i32 @llvm.amdgcn.workitem.id.x()
  %global = getelementptr i32, ptr addrspace(1) %out, i32 %i
  %local = getelementptr i32, ptr addrspace(3) @tile, i32 %i
  %a = add i32 %i, 100
  store i32 %a, ptr addrspace(3) %local
  %b = add i32 %i, 200
  store i32 %b, ptr addrspace(5) %own
  %g = addrspacecast ptr addrspace(1) %global to ptr
  %l = addrspacecast ptr addrspace(3) %local to ptr
  %o = addrspacecast ptr addrspace(5) %own to ptr
  %kind = urem i32 %i, 3
  %is0 = icmp eq i32 %kind, 0
  %is1 = icmp eq i32 %kind, 1
  %p1 = select i1 %is1, ptr %l, ptr %o
  %p = select i1 %is0, ptr %g, ptr %p1
  %x = call i32 @peek(ptr %p)
  store i32 %x, ptr addrspace(1) %global
  ret void
}

define internal void @keep(i32 %i, i32 %x) noinline {
  %p = getelementptr i32, ptr addrspace(3) @common, i32 %i
  store i32 %x, ptr addrspace(3) %p
  ret void
}

define amdgpu_kernel void @variables(ptr addrspace(1) %out, i8 %small, i16 %step) {
  %i = call i32 @llvm.amdgcn.workitem.id.x()
  %low = and i32 %i, 3
  %p = getelementptr i32, ptr addrspace(4) @table, i32 %low
  %x = load i32, ptr addrspace(4) %p
  %y = load i32, ptr addrspace(1) @counter
  %t = getelementptr i32, ptr addrspace(3) @tile, i32 %i
  store i32 %y, ptr addrspace(3) %t
  call void @keep(i32 %i, i32 %x)
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %j = xor i32 %i, 1
  %c = getelementptr i32, ptr addrspace(3) @common, i32 %j
  %u = load i32, ptr addrspace(3) %c
  %v = load i32, ptr addrspace(3) %t
  %s = sext i8 %small to i32
  %z = zext i16 %step to i32
  %uv = add i32 %u, %v
  %sz = add i32 %s, %z
  %r = add i32 %uv, %sz
  %q = getelementptr i32, ptr addrspace(1) %out, i32 %i
  store i32 %r, ptr addrspace(1) %q
  ret void
}

; Word 0: a sum of floats. 1: four sums of bytes. 2: the lane that won. 3: how many did.
; 4 and 5: a 64-bit maximum. 6: a count in local memory.
define amdgpu_kernel void @atomics(ptr addrspace(1) %out) {
entry:
  %i = call i32 @llvm.amdgcn.workitem.id.x()
  store i32 0, ptr addrspace(3) @tile
  %f = uitofp i32 %i to float
  atomicrmw fadd ptr addrspace(1) %out, float %f seq_cst
  %low = and i32 %i, 3
  %place = add i32 %low, 4
  %byte = getelementptr i8, ptr addrspace(1) %out, i32 %place
  %more = trunc i32 %i to i8
  atomicrmw add ptr addrspace(1) %byte, i8 %more monotonic
  %wide = zext i32 %i to i64
  %high = shl i64 %wide, 30
  %most = getelementptr i32, ptr addrspace(1) %out, i32 4
  atomicrmw umax ptr addrspace(1) %most, i64 %high syncscope("agent") acq_rel
  atomicrmw sub ptr addrspace(3) @tile, i32 -2 syncscope("workgroup") monotonic
  %owner = getelementptr i32, ptr addrspace(1) %out, i32 2
  %me = add i32 %i, 7
  %pair = cmpxchg ptr addrspace(1) %owner, i32 0, i32 %me acquire monotonic
  %won = extractvalue { i32, i1 } %pair, 1
  br i1 %won, label %winner, label %done
winner:
  %wins = getelementptr i32, ptr addrspace(1) %out, i32 3
  atomicrmw add ptr addrspace(1) %wins, i32 1 release
  %count = load atomic i32, ptr addrspace(3) @tile acquire, align 4
  %last = getelementptr i32, ptr addrspace(1) %out, i32 6
  store atomic i32 %count, ptr addrspace(1) %last seq_cst, align 4
  br label %done
done:
  ret void
}

; The odd lanes are packed to the front, and what the first of them has is added to each.
define amdgpu_kernel void @compact(ptr addrspace(1) %out) {
entry:
  %i = call i32 @llvm.amdgcn.workitem.id.x()
  %odd = trunc i32 %i to i1
  %mask = call i64 @llvm.amdgcn.ballot.i64(i1 %odd)
  br i1 %odd, label %keep, label %done
keep:
  %low = trunc i64 %mask to i32
  %upper = lshr i64 %mask, 32
  %high = trunc i64 %upper to i32
  %some = call i32 @llvm.amdgcn.mbcnt.lo(i32 %low, i32 0)
  %before = call i32 @llvm.amdgcn.mbcnt.hi(i32 %high, i32 %some)
  %first = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %i)
  %fifth = call i32 @llvm.amdgcn.readlane.i32(i32 %i, i32 5)
  %both = add i32 %first, %fifth
  %x = add i32 %i, %both
  %p = getelementptr i32, ptr addrspace(1) %out, i32 %before
  store i32 %x, ptr addrspace(1) %p
  br label %done
done:
  ret void
}

; Four words are reversed, copied through private memory, and given the work-group's size.
define amdgpu_kernel void @quads(ptr addrspace(1) %out) {
  %own = alloca [32 x i32], addrspace(5)
  %i = call i32 @llvm.amdgcn.workitem.id.x()
  %p = getelementptr <4 x i32>, ptr addrspace(1) %out, i32 %i
  %v = load <4 x i32>, ptr addrspace(1) %p
  %r = shufflevector <4 x i32> %v, <4 x i32> poison, <4 x i32> <i32 3, i32 2, i32 1, i32 0>
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %at = getelementptr i8, ptr addrspace(4) %hidden, i32 12
  %size = load i16, ptr addrspace(4) %at, align 4
  %n = zext i16 %size to i32
  %w = insertelement <4 x i32> %r, i32 %n, i32 0
  call void @llvm.memset.p5.i32(ptr addrspace(5) align 4 %own, i8 0, i32 128, i1 false)
  store <4 x i32> %w, ptr addrspace(5) %own, align 4
  call void @llvm.memcpy.p1.p5.i32(ptr addrspace(1) align 4 %p, ptr addrspace(5) align 4 %own, i32 16, i1 false)
  ret void
}

define internal i32 @fibonacci(i32 %n) noinline {
entry:
  switch i32 %n, label %more [ i32 0, label %zero  i32 1, label %one  i32 2, label %one  i32 3, label %two ]
zero:
  ret i32 0
one:
  ret i32 1
two:
  ret i32 2
more:
  %n1 = add i32 %n, -1
  %n2 = add i32 %n, -2
  %a = call i32 @fibonacci(i32 %n1)
  %b = call i32 @fibonacci(i32 %n2)
  %r = add i32 %a, %b
  ret i32 %r
}

define internal <3 x i16> @turned(<3 x i16> %v, i32 %x) noinline {
  %low = trunc i32 %x to i16
  %r = shufflevector <3 x i16> %v, <3 x i16> poison, <3 x i32> <i32 2, i32 0, i32 1>
  %s = insertelement <3 x i16> %r, i16 %low, i32 1
  ret <3 x i16> %s
}

define amdgpu_kernel void @recursion(ptr addrspace(1) %out, ptr %function) {
  %i = call i32 @llvm.amdgcn.workitem.id.x()
  %n = and i32 %i, 7
  %none = icmp eq ptr %function, null
  %f = select i1 %none, ptr @fibonacci, ptr %function
  %x = call i32 %f(i32 %n)
  %v = call <3 x i16> @turned(<3 x i16> <i16 1, i16 2, i16 3>, i32 %x)
  %w = shufflevector <3 x i16> %v, <3 x i16> poison, <2 x i32> <i32 1, i32 2>
  %p = getelementptr i32, ptr addrspace(1) %out, i32 %i
  store <2 x i16> %w, ptr addrspace(1) %p
  ret void
}

declare i32 @llvm.amdgcn.workitem.id.x()
declare void @llvm.amdgcn.s.barrier()
declare i64 @llvm.amdgcn.ballot.i64(i1)
declare i32 @llvm.amdgcn.mbcnt.lo(i32, i32)
declare i32 @llvm.amdgcn.mbcnt.hi(i32, i32)
declare i32 @llvm.amdgcn.readfirstlane.i32(i32)
declare i32 @llvm.amdgcn.readlane.i32(i32, i32)
declare ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
declare void @llvm.memset.p5.i32(ptr addrspace(5), i8, i32, i1)
declare void @llvm.memcpy.p1.p5.i32(ptr addrspace(1), ptr addrspace(5), i32, i1)
