"""From a routine's arguments to work on a device, in three steps that can be taken apart.

`Routine.infer` checks shapes, types and flags, and needs no memory. `planning` turns its operation
into a plan. A `PreparedCall` runs that plan on a call's addresses, and is kept for equal forms.
"""
