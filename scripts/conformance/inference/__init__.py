"""What the steps on types and shapes share."""
