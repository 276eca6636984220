; RUN: isaforge compile -t gcn --verify %s | FileCheck %s

; EXEC: mixed(6, 7, 100) == 58
define i32 @mixed(i32 inreg %a, i32 inreg %b, i32 %x) {
; CHECK-LABEL: mixed:
; CHECK-NEXT:    s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
; CHECK-NEXT:    s_mul_i32 s4, s6, s7
; CHECK-NEXT:    v_subrev_u32_e32 v0, s4, v0
; CHECK-NEXT:    s_setpc_b64 s[30:31]
; CHECK-END: mixed
  %p = mul i32 %a, %b
  %r = sub i32 %x, %p
  ret i32 %r
}

; The scalar unit has no floats, and what follows stays in vector registers.
; EXEC: uniform_float(3, 4) == 13
define i32 @uniform_float(i32 inreg %a, i32 inreg %b) {
; CHECK-LABEL: uniform_float:
; CHECK-NEXT:    s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
; CHECK-NEXT:    v_cvt_f32_i32_e32 v0, s6
; CHECK-NEXT:    v_cvt_f32_i32_e32 v1, s7
; CHECK-NEXT:    v_mul_f32_e32 v0, v0, v1
; CHECK-NEXT:    v_cvt_i32_f32_e32 v0, v0
; CHECK-NEXT:    v_add_u32_e32 v0, 1, v0
; CHECK-NEXT:    s_setpc_b64 s[30:31]
; CHECK-END: uniform_float
  %x = sitofp i32 %a to float
  %y = sitofp i32 %b to float
  %p = fmul float %x, %y
  %i = fptosi float %p to i32
  %r = add i32 %i, 1
  ret i32 %r
}

; EXEC: modifiers(0x3f800000, 0xc0000000, 0x40800000) == 0x40000000
define float @modifiers(float %a, float %b, float inreg %c) {
; CHECK-LABEL: modifiers:
; CHECK-NEXT:    s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
; CHECK-NEXT:    v_fma_f32 v0, -v0, |v1|, s6
; CHECK-NEXT:    s_setpc_b64 s[30:31]
; CHECK-END: modifiers
  %n = fneg float %a
  %m = call float @llvm.fabs.f32(float %b)
  %r = call float @llvm.fma.f32(float %n, float %m, float %c)
  ret float %r
}

; EXEC: select(1, 2) == 1000
; EXEC: select(2, 1) == 2
define i32 @select(i32 %a, i32 inreg %b) {
; CHECK-LABEL: select:
; CHECK-NEXT:    s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
; CHECK-NEXT:    v_mov_b32_e32 v1, 0x3e8
; CHECK-NEXT:    v_cmp_gt_i32_e32 vcc, s6, v0
; CHECK-NEXT:    v_cndmask_b32_e32 v0, v0, v1, vcc
; CHECK-NEXT:    s_setpc_b64 s[30:31]
; CHECK-END: select
  %c = icmp slt i32 %a, %b
  %r = select i1 %c, i32 1000, i32 %a
  ret i32 %r
}

; EXEC: carries(0xffffffff, 0x100000001) == 0x200000000
define i64 @carries(i64 %a, i64 inreg %b) {
; CHECK-LABEL: carries:
; CHECK-NEXT:    s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
; CHECK-NEXT:    v_add_u32_e32 v1, s7, v1
; CHECK-NEXT:    v_add_co_u32_e32 v0, vcc, s6, v0
; CHECK-NEXT:    v_addc_co_u32_e32 v1, vcc, 0, v1, vcc
; CHECK-NEXT:    s_setpc_b64 s[30:31]
; CHECK-END: carries
  %r = add i64 %a, %b
  ret i64 %r
}

; EXEC: power(3, 5) == 243
define i32 @power(i32 %x, i32 inreg %n) {
; CHECK-LABEL: power:
; CHECK-NEXT:    s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
; CHECK-NEXT:    s_mov_b32 s4, 0
; CHECK-NEXT:    v_mov_b32_e32 v1, 1
; CHECK-NEXT: .LBB5_1:
; CHECK-NEXT:    s_add_i32 s4, s4, 1
; CHECK-NEXT:    v_mul_lo_u32 v1, v1, v0
; CHECK-NEXT:    s_cmp_gt_u32 s6, s4
; CHECK-NEXT:    s_cbranch_scc1 .LBB5_1
; CHECK-NEXT:    v_mov_b32_e32 v0, v1
; CHECK-NEXT:    s_setpc_b64 s[30:31]
; CHECK-END: power
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%j, %loop]
  %p = phi i32 [1, %entry], [%q, %loop]
  %q = mul i32 %p, %x
  %j = add i32 %i, 1
  %more = icmp ult i32 %j, %n
  br i1 %more, label %loop, label %done
done:
  ret i32 %q
}

; A uniform condition that only the vector unit can compute.
; EXEC: halvings(0x41200000) == 4
define i32 @halvings(float inreg %x) {
; CHECK-LABEL: halvings:
; CHECK-NEXT:    s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
; CHECK-NEXT:    s_mov_b32 s4, 0
; CHECK-NEXT:    v_mov_b32_e32 v0, s6
; CHECK-NEXT: .LBB6_1:
; CHECK-NEXT:    v_mul_f32_e32 v0, 0.5, v0
; CHECK-NEXT:    s_add_i32 s4, s4, 1
; CHECK-NEXT:    v_cmp_lt_f32_e32 vcc, 1.0, v0
; CHECK-NEXT:    s_cbranch_vccnz .LBB6_1
; CHECK-NEXT:    v_mov_b32_e32 v0, s4
; CHECK-NEXT:    s_setpc_b64 s[30:31]
; CHECK-END: halvings
entry:
  br label %loop
loop:
  %n = phi i32 [0, %entry], [%m, %loop]
  %y = phi float [%x, %entry], [%z, %loop]
  %z = fmul float %y, 0.5
  %m = add i32 %n, 1
  %more = fcmp ogt float %z, 1.0
  br i1 %more, label %loop, label %done
done:
  ret i32 %m
}

declare float @llvm.fabs.f32(float)
declare float @llvm.fma.f32(float, float, float)
