"""From a table's cells to a data set: what each column holds, the target, and the features."""
