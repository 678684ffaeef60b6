"""The same program, with `tool` and `run`."""

from callwright import run, tool


@tool(allowed_callers=["programmatic"])
def get_inventory(sku: str) -> int:
    """Get the units in stock for a SKU."""
    return {"sku_123": 42}[sku]


@tool(allowed_callers=["programmatic"])
def get_demand(sku: str) -> int:
    """Get the units requested for a SKU."""
    return {"sku_123": 31}[sku]


print(run("Compare inventory and demand for sku_123.", tools=[get_inventory, get_demand]))
