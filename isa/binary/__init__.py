"""Linked programs: the linker, images and their file formats, and the disassembler."""
