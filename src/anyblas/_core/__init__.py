"""Plain data that every layer shares: types, operands, operations, plans and errors."""
