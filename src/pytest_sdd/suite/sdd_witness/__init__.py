"""The witness: a pytest plugin that tells the judge what really ran.

It runs in the candidate's interpreter, as the top-level package `sdd_witness`. So it uses only the standard
library and pytest 7 or later, imports its own modules relatively, and keeps to the syntax of Python 3.8.
"""
