"""The oracle's play as data: demonstrations, Minari datasets and chats."""
