# RUN: isaforge asm -t rv32im %s | FileCheck %s

# EXEC: constant() == 0x12345fff
constant:
  li a0, 0x12345fff
  ret
# CHECK-LABEL: constant:
# CHECK-NEXT:    37 65 34 12 13 05 f5 ff li a0, 0x12345fff
# CHECK-NEXT:    67 80 00 00 ret
# CHECK-END: constant

table:
  .short table - constant, -1
  .asciz "a\n"
# CHECK-LABEL: table:
# CHECK-NEXT:    0c 00 ff ff .short table - constant, -1
# CHECK-NEXT:    61 0a 00 .asciz "a\n"
# CHECK-NEXT:    00 13 00 00 00 .p2align 3
# CHECK-END: table
  .p2align 3
