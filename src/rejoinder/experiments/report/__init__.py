"""Reports on a run, a folder of runs or a study: a page, tables and TensorBoard logs."""
