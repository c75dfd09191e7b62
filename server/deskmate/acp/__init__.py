"""The Agent Client Protocol. Only this package knows its types.

It only translates: turns are the service's, and a file is written only at the gate's word.
"""
