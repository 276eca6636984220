; For each number of `in`, how many steps of Collatz's rule bring it down to 1.
;   isaforge run -t examples/simt8.yaml examples/collatz.ll --kernel collatz \
;     --groups 2 --arg 'u32[16]' --arg 'u32[]=1..16'
define spir_kernel void @collatz(ptr addrspace(1) %out, ptr addrspace(1) %in) {
entry:
  %group = call i32 @llvm.simt8.group()
  %size = call i32 @llvm.simt8.size()
  %item = call i32 @llvm.simt8.item()
  %first = mul i32 %group, %size
  %id = add i32 %first, %item
  %from = getelementptr i32, ptr addrspace(1) %in, i32 %id
  %start = load i32, ptr addrspace(1) %from
  %any = icmp ugt i32 %start, 1
  br i1 %any, label %loop, label %done
loop:
  %n = phi i32 [ %start, %entry ], [ %next, %loop ]
  %steps = phi i32 [ 0, %entry ], [ %more, %loop ]
  %odd = trunc i32 %n to i1
  %triple = mul i32 %n, 3
  %up = add i32 %triple, 1
  %down = lshr i32 %n, 1
  %next = select i1 %odd, i32 %up, i32 %down
  %more = add i32 %steps, 1
  %again = icmp ugt i32 %next, 1
  br i1 %again, label %loop, label %done
done:
  %total = phi i32 [ 0, %entry ], [ %more, %loop ]
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %total, ptr addrspace(1) %to
  ret void
}

declare i32 @llvm.simt8.group()
declare i32 @llvm.simt8.size()
declare i32 @llvm.simt8.item()
