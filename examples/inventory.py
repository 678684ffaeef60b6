"""The same program, with `tool` and `run`."""

from pydantic import create_model

from callwright import run, tool

Inventory = create_model("Inventory", sku=str, available_units=int)
Demand = create_model("Demand", sku=str, requested_units=int)


@tool(allowed_callers=["programmatic"])
def get_inventory(sku: str) -> Inventory:
    """Get the units in stock for a SKU."""
    return Inventory(sku=sku, available_units={"sku_123": 42}[sku])


@tool(allowed_callers=["programmatic"])
def get_demand(sku: str) -> Demand:
    """Get the units requested for a SKU."""
    return Demand(sku=sku, requested_units={"sku_123": 31}[sku])


print(run("Compare inventory and demand for sku_123.", tools=[get_inventory, get_demand]))
