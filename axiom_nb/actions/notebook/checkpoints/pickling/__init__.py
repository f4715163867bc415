"""Pickles a kernel's values exactly, where pickle and cloudpickle would change them without a word.

`pickler` saves and `loader` loads. The other modules have the rules for kinds of objects. Stored checkpoints
name their functions, so one that moves needs an entry in `moved_modules`.
"""
