"""How the time and memory of compiling grow with the size of the input."""
