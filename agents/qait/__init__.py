"""What belongs to QAit alone: the answerer, and rewards for gathering information."""
