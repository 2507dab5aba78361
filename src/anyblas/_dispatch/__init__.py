"""From a routine's arguments to work on a device.

A call reads each argument's form and address. The forms and flags find a `PreparedCall` in a
bounded cache. Only the first call with them checks its arguments and describes its operation.
"""
