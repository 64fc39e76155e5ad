"""What learners keep of their play: whole episodes, and a replay of them."""
