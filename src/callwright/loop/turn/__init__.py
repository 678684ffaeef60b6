"""One model turn: built from the transcript, fitted to the context, asked for and judged."""
