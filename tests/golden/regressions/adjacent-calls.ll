; Where a call pushes its return address, the next call reads the stack pointer that it wrote.
; Both still overwrite the caller-saved registers.
; RUN: isaforge compile -t toy16 %s

define void @clobber() noinline {
  call void asm sideeffect "mov r0, #0\0Amov r1, #0\0Amov r2, #0\0Amov r3, #0", "~{r0},~{r1},~{r2},~{r3}"()
  ret void
}

; EXEC: kept(41) == 41
define i16 @kept(i16 %x) {
  call void @clobber()
  call void @clobber()
  ret i16 %x
}
