"""The built-in families. Each class has a row in registry/classes.tsv; pickles name these modules."""
