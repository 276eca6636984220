# For simt8.yaml. collatz(out, in): how many steps each number of `in` takes to reach 1.
collatz:
  sload s3, 0(s0)
  sload s4, 4(s0)
  smul  s1, s1, s2
  vadd  v0, v0, s1
  vshl  v0, v0, 2
  wait  0
  vadd  v1, v0, s4
  load  v1, 0(v1)
  vmov  v2, 0
  mmov  m0, exec
  wait  0
loop:
  vltu  exec, 1, v1       # a lane that has reached 1 leaves the loop
  bnone done
  mmov  m1, exec
  vand  v3, v1, 1
  vne   exec, v3, 0       # the odd ones
  vmul  v1, v1, 3
  vadd  v1, v1, 1
  mandn exec, m1, exec    # the even ones
  vshr  v1, v1, 1
  mmov  exec, m1
  vadd  v2, v2, 1
  jump  loop
done:
  mmov  exec, m0
  vadd  v0, v0, s3
  store v2, 0(v0)
  end
