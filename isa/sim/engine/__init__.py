"""The simulator's parts: memory, fetching, and the ways to execute.

`stepper` interprets one group and defines what every fault, device and system statement does.
`traces` (Python) and `native` (C) only run the ordinary case quickly: at anything else they stop
before the group has had an effect, and leave it to the stepper.
"""
