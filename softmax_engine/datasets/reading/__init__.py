"""A file a format, each giving a table's cells without judging what they mean."""
