; RUN: isaforge compile -t gcn --verify %s | FileCheck %s

; Comparisons are combined as lane masks, by the scalar unit.
; EXEC: either(1, 2, 3, 40) == 40
; EXEC: either(3, 2, 1, 40) == 3
define i32 @either(i32 %a, i32 %b, i32 %c, i32 %x) {
; CHECK-LABEL: either:
; CHECK-NEXT:    s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
; CHECK-NEXT:    v_cmp_lt_u32_e64 s[4:5], v1, v2
; CHECK-NEXT:    v_cmp_lt_u32_e64 s[6:7], v0, v1
; CHECK-NEXT:    s_and_b64 s[4:5], s[6:7], s[4:5]
; CHECK-NEXT:    v_cmp_eq_u32_e64 s[6:7], v2, 7
; CHECK-NEXT:    s_or_b64 s[4:5], s[4:5], s[6:7]
; CHECK-NEXT:    v_cndmask_b32_e64 v0, v0, v3, s[4:5]
; CHECK-NEXT:    s_setpc_b64 s[30:31]
; CHECK-END: either
  %p = icmp ult i32 %a, %b
  %q = icmp ult i32 %b, %c
  %r = icmp eq i32 %c, 7
  %pq = and i1 %p, %q
  %any = or i1 %pq, %r
  %s = select i1 %any, i32 %x, i32 %a
  ret i32 %s
}

; The count is uniform in the loop, and divergent after it.
; EXEC: steps(100, 3) == 5
define i32 @steps(i32 %limit, i32 inreg %factor) {
; CHECK-LABEL: steps:
; CHECK-NEXT:    s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
; CHECK-NEXT:    s_mov_b32 s4, 0
; CHECK-NEXT:    s_mov_b32 s5, 1
; CHECK-NEXT:    s_mov_b64 s[8:9], exec
; CHECK-NEXT: .LBB1_1:
; CHECK-NEXT:    s_add_i32 s4, s4, 1
; CHECK-NEXT:    v_mov_b32_e32 v1, s4
; CHECK-NEXT:    s_mul_i32 s5, s5, s6
; CHECK-NEXT:    v_cmp_lt_u32_e64 s[10:11], s5, v0
; CHECK-NEXT:    s_and_b64 exec, exec, s[10:11]
; CHECK-NEXT:    s_cbranch_execnz .LBB1_1
; CHECK-NEXT:    s_mov_b64 exec, s[8:9]
; CHECK-NEXT:    v_mov_b32_e32 v0, v1
; CHECK-NEXT:    s_setpc_b64 s[30:31]
; CHECK-END: steps
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %more, %loop ]
  %power = phi i32 [ 1, %entry ], [ %next, %loop ]
  %more = add i32 %i, 1
  %next = mul i32 %power, %factor
  %again = icmp ult i32 %next, %limit
  br i1 %again, label %loop, label %done
done:
  ret i32 %more
}
