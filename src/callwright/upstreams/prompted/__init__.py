"""Tool calling for a model whose chat template has no tools."""
