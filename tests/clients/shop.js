// The tools of the task that every client is set, and the options that its test passed.
export const options = JSON.parse(process.argv[2]);
export const orders = [];

export const stock = ({ sku }) => ({ tea: 2, rice: 40 })[sku];

export function order({ sku, units }) {
  orders.push([sku, units]);
  return `ordered ${units}`;
}
