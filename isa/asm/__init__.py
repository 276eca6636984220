"""Assembly text: its syntax, macros and directives, the assembler and the printer."""
