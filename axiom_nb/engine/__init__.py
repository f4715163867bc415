"""The rules of the product, as a core that has no threads, reads no clock and writes nothing.

`core.py` applies commands, `dispatch_table.py` names the handler of each, and `parts.py` builds the parts.
"""
