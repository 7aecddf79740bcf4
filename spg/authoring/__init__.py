"""Tools for the author of a task: check it, trace it, start a new one."""
