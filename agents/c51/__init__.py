"""C51, with the intrinsic reward of Markussen (2018)."""
