"""Python and notebook actions on a Dask cluster, whose workers share no disk with the home.

A Dask task only holds a place on a worker, and says where. The job is then sent to that worker directly.
So when Dask runs a lost task again it runs nothing, and the engine alone decides what a crash means.
"""
