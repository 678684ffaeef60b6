//# padding a table
for (const [name, n] of [["tea", 3], ["coffee", 12]]) console.log(`${name.padEnd(8, ".")}${String(n).padStart(4)}`);
//# regular expressions
const { groups } = /(?<year>\d{4})-(?<month>\d\d)/.exec("on 2024-03-05");
return [groups.year, [..."a1 b22".matchAll(/([a-z])(\d+)/g)].map((m) => m[2]), "$5 and 6".match(/(?<=\$)\d/)[0]];
//# replacing
return ["a-b-c".replaceAll("-", "+"), "john smith".replace(/\b\w/g, (c) => c.toUpperCase()), "ab".replace(/(a)(b)/, "$2$1")];
//# Unicode
return ["é".normalize("NFD").length, [..."a😀"].length, "a😀".length, "Straße".toUpperCase(), "Ünï".match(/\p{Lu}/gu), "İ".toLowerCase().length];
//# slugs
return "  Crème Brûlée, 2 ".trim().normalize("NFD").replace(/[\u0300-\u036f]/g, "").toLowerCase().replace(/[^a-z0-9]+/g, "-");
//# CSV
const [head, ...lines] = "id,name\r\n1,Ann\n2,Bo\n".trim().split(/\r?\n/).map((line) => line.split(","));
return lines.map((cells) => Object.fromEntries(head.map((key, i) => [key, cells[i]])));
//# URI components and base64
return [encodeURIComponent("a b&é/😀"), decodeURIComponent("%C3%A9"), btoa("hello"), atob("aGk=")];
//# templates that hold code
const n = 2;
return `a ${n > 1 ? `b ${n}` : "c"} \`\`\` ${[1, 2].map((x) => `<${x}>`).join("")}
if (x) { async () => 1 }` + String.raw`\n`;
//# text survives a trip through a tool
return await tools.echo({ text: "\"); é 😀 \u2028 \0 \\ \n</script>" });
//# sorting names
return ["Zoe", "adam", "Émile", "eve", "Adam", "O'Neil", "Oakes", "de Vries", "Dean", "item 10", "item 2"].sort((a, b) => a.localeCompare(b));
//# sorting names from across Europe
return ["Søren", "Sofia", "Sørensen", "Sp", "Łukasz", "Luke", "Lukas", "Straße", "Strasse", "Strast", "Æsir", "Afton", "Adam", "Đorđe", "Dora", "Œuvre", "O’Neil", "O'Neil", "A – B", "A - B", "A — B", "“Q”", "€5", "£5", "$5"].sort((a, b) => a.localeCompare(b));
//# sorting with numbers
return ["v10", "v2", "V1", "v02b"].sort(new Intl.Collator("en", { numeric: true, sensitivity: "base" }).compare);
//# comparing without case
return ["a".localeCompare("A", undefined, { sensitivity: "base" }), "a".localeCompare("A"), "2024-03-05".localeCompare("2024-11-01")];
//# logging nested values
console.log({ a: 1, "b-c": [1, "two", null, undefined], d: { e: { f: { g: [] } } }, $h: {} });
//# logging several values
console.log("total:", 3, true, null, undefined, -0, 5n, [1.5], Symbol("s"));
console.log();
console.error("warned");
//# logging collections
console.log(new Map([["a", { n: 1 }]]), new Set([1, "x"]), new Map(), new Uint8Array([1, 2]), new Date(0), /a/g);
//# logging with placeholders
console.log("%s has %d items, %i%% of %j", "cart", 3, 42.9, { a: 1 }, "more");
console.log("100% sure", 1);
console.log("50%");
//# logging quotes
console.log(["it's", 'say "hi"', `it's "both"`, "a\nb", "back\\slash"]);
//# logging instances and functions
class Point { x = 1; }
console.log(new Point(), Object.create(null), [function named() {}, () => {}]);
//# logging a match
console.log("a1".match(/\d/g), "a,b".split(","));
//# logging an array that was used as a dictionary
const totals = [];
totals["north"] = 5;
console.log(totals);
//# logging a long list
console.log(Array.from({ length: 150 }, (_, i) => i));
//# text of values
text("plain"); text(4); text({ a: [1] }); text(null);
