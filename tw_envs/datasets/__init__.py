"""The oracle's play as data: demonstrations and Minari datasets."""
