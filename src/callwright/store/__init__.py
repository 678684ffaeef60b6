"""What outlives the process. Queries are written once, in SQL that each database takes."""
