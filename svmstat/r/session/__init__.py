"""Finding or installing R, and running it in a process of its own."""
