"""JSON Schema and grammars: validation, repair, and the forms in which models see them."""
