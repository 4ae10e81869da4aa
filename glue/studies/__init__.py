"""Many runs: a study's file, its cells, and the workers that run them."""
