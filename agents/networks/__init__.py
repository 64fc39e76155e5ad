"""Encoders, memory and heads, and the SB3 policies made of them."""
