"""Who is asking, and how much they may ask: keys, OIDC tokens and their limits."""
