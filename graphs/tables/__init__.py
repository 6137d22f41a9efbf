"""A graph from tables that have one row for each thing: a database, a folder of files or a workbook."""
