"""Tasks whose output is a program, in a language of typed Python functions."""
