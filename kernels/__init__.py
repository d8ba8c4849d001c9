"""The recurrences, the walks that use them, their renderers, and the deletion tree.

A walk is ordinary Python written against a `Machine`. `ArrayMachine` runs it at once on arrays.
`Recorder` runs it on symbols, and the record is rendered as LLVM vector code or as CUDA C.
Nothing here imports from the rest of gpu_discrim.
"""
