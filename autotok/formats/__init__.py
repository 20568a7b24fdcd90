"""One reader for each file format; all of them give a pipeline or its model."""
