"""A folder for each family of kernels, with its operations, planners, kernels and tuning.

planning.py finds the planners, and `_tuning` the tables, so neither has a list of families.
"""
