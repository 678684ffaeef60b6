"""Where model turns come from. The loop knows only `interface`."""
