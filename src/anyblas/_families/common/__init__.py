"""What several families share. It imports none of them but for their operations."""
