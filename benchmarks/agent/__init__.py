"""Everyday requests for a change to real packages, each decided by a program.

The requests and their checks are model-labelled. Changes go only to temporary copies, but the
checks run what the model wrote.
"""
