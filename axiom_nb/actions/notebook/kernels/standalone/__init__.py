"""This folder is put on the path of a Python kernel that runs in another environment than ours."""
