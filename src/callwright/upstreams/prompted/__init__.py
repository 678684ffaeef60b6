"""Tools described in the prompt: to lead a model to programs, or since its template has none."""
