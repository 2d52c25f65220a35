"""One definition of each setting, shared by the command line, the Python functions and study specs."""
