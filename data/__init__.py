"""Published figures, our results and small trained models."""
