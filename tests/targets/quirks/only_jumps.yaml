# Nothing calls or returns: a caller loads the return address itself, and jumps.
format: 1
extends: quirk16.yaml
remove: call callr ret

registers:
  gpr: r0..r5 lr sp

abi: {link: lr, frame: r5, preserved: r4 r5}
