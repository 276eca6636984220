; RUN: isaforge compile -t gcn --verify %s | FileCheck %s

; Both loads start before the wait, and the store ends before the return.
; EXEC: sum(0x20000) == 0
define i32 @sum(ptr addrspace(1) %p) {
; CHECK-LABEL: sum:
; CHECK-NEXT:    s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
; CHECK-NEXT:    global_load_dword v2, v[0:1], off
; CHECK-NEXT:    global_load_sshort v3, v[0:1], off offset:12
; CHECK-NEXT:    s_waitcnt vmcnt(0)
; CHECK-NEXT:    v_add_u32_e32 v2, v2, v3
; CHECK-NEXT:    global_store_dword v[0:1], v2, off offset:12
; CHECK-NEXT:    v_mov_b32_e32 v0, v2
; CHECK-NEXT:    s_waitcnt vmcnt(0)
; CHECK-NEXT:    s_setpc_b64 s[30:31]
; CHECK-END: sum
  %q = getelementptr i32, ptr addrspace(1) %p, i32 3
  %a = load i32, ptr addrspace(1) %p
  %h = load i16, ptr addrspace(1) %q
  %b = sext i16 %h to i32
  %r = add i32 %a, %b
  store i32 %r, ptr addrspace(1) %q
  ret i32 %r
}

; EXEC: round_trip(0x20000, 0x1122334455667788) == 0x55
define i32 @round_trip(ptr addrspace(1) inreg %p, i64 %x) {
; CHECK-LABEL: round_trip:
; CHECK-NEXT:    s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
; CHECK-NEXT:    v_mov_b32_e32 v2, 0
; CHECK-NEXT:    global_store_dwordx2 v2, v[0:1], s[6:7]
; CHECK-NEXT:    s_waitcnt vmcnt(0)
; CHECK-NEXT:    global_load_ubyte v0, v2, s[6:7] offset:3
; CHECK-NEXT:    s_waitcnt vmcnt(0)
; CHECK-NEXT:    s_setpc_b64 s[30:31]
; CHECK-END: round_trip
  store volatile i64 %x, ptr addrspace(1) %p
  %q = getelementptr i8, ptr addrspace(1) %p, i64 3
  %b = load i8, ptr addrspace(1) %q
  %r = zext i8 %b to i32
  ret i32 %r
}

; The load is still in flight at the top of the loop.
define i32 @total(ptr addrspace(1) %p, i32 inreg %n) {
; CHECK-LABEL: total:
; CHECK-NEXT:    s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
; CHECK-NEXT:    s_mov_b32 s4, 0
; CHECK-NEXT:    v_mov_b32_e32 v2, 0
; CHECK-NEXT:    v_mov_b32_e32 v3, 0
; CHECK-NEXT: .LBB2_1:
; CHECK-NEXT:    s_waitcnt vmcnt(0)
; CHECK-NEXT:    v_add_u32_e32 v2, v2, v3
; CHECK-NEXT:    v_ashrrev_i32_e64 v3, 31, s4
; CHECK-NEXT:    v_alignbit_b32 v3, v3, s4, 30
; CHECK-NEXT:    s_lshl_b32 s5, s4, 2
; CHECK-NEXT:    v_add_co_u32_e32 v4, vcc, s5, v0
; CHECK-NEXT:    v_addc_co_u32_e32 v5, vcc, v1, v3, vcc
; CHECK-NEXT:    global_load_dword v3, v[4:5], off
; CHECK-NEXT:    s_add_i32 s4, s4, 1
; CHECK-NEXT:    s_cmp_gt_i32 s6, s4
; CHECK-NEXT:    s_cbranch_scc1 .LBB2_1
; CHECK-NEXT:    v_mov_b32_e32 v0, v2
; CHECK-NEXT:    s_waitcnt vmcnt(0)
; CHECK-NEXT:    s_setpc_b64 s[30:31]
; CHECK-END: total
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%j, %loop]
  %s = phi i32 [0, %entry], [%t, %loop]
  %last = phi i32 [0, %entry], [%x, %loop]
  %t = add i32 %s, %last
  %q = getelementptr i32, ptr addrspace(1) %p, i32 %i
  %x = load i32, ptr addrspace(1) %q
  %j = add i32 %i, 1
  %more = icmp slt i32 %j, %n
  br i1 %more, label %loop, label %done
done:
  ret i32 %t
}
