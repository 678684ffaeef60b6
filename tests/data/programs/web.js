//# bytes of text
return ["", "abc", "é€😀", "\ud83d", undefined].map((one) => [...new TextEncoder().encode(one)]);
//# text of bytes
const decode = (bytes) => new TextDecoder().decode(new Uint8Array(bytes));
return [[104, 105], [0xef, 0xbb, 0xbf, 65], [0xe2, 0x82], [0xff, 65], [0xf0, 0x9f, 0x98, 0x80], [0xed, 0xa0, 0x80], [0xc0, 0x80], [0xf0, 0x9f, 65]].map(decode);
//# base64 of UTF-8
const bytes = Uint8Array.from(atob("R3LDtsOfZQ=="), (one) => one.charCodeAt(0));
return [new TextDecoder("utf-8").decode(bytes), new TextDecoder().decode(bytes.buffer), new TextDecoder().decode(bytes.subarray(2, 4))];
//# decoding in pieces
const decoder = new TextDecoder();
return [...new TextEncoder().encode("a€😀")].map((byte) => decoder.decode(Uint8Array.of(byte), { stream: true }));
//# strict decoding
new TextDecoder("utf8", { fatal: true }).decode(Uint8Array.of(255));
//# the parts of a URL
const parts = ["href", "origin", "protocol", "username", "password", "host", "hostname", "port", "pathname", "search", "hash"];
return ["https://Example.COM", "http://a:b@c@x.io:80/a/../b/./c d?q=é '#h `", "https://x.io:8443/?#", " https://x.io\\a\\b\n", "http://127.0.0.1:3/", "http://[::1]:8/a", "mailto:A@b.c?subject=x y", "s3://Bucket/a/b.txt", "postgres://u:p@db:5432", "file:///tmp/a%20b", "data:text/plain,a b", "https:x.io/a/%2e%2e/..", "localhost:3000/a"].map((one) => parts.map((part) => new URL(one)[part]));
//# relative URLs
return ["", "c", "./c/", "../../../c", "/c?x", "//y.io/c", "?page=2", "#top", "..", "http://z.io", "https:c"].map((one) => new URL(one, "https://u@x.io:9/a/b?q=1#h"));
//# what is no URL
return ["", "x.io/a", "/a", "http://", "http://a b/", "http://x.io:99999", "http://x.io:a", "https://x.io", undefined].map((one) => URL.canParse(one));
//# an invalid URL throws
try { new URL("soon"); } catch (error) { return [error.name, error.message, error.code]; }
//# changing a URL
const url = new URL("http://x.io:81/a?page=1&tag=a%20b#h");
url.searchParams.set("page", Number(url.searchParams.get("page")) + 1);
const seen = [`${url}`];
for (const change of [{ protocol: "https" }, { port: 443 }, { host: "y.io:7" }, { hostname: "Z.io" }, { pathname: "b c?" }, { hash: "" }, { search: "k=v w" }, { username: "a@b" }, { search: "" }]) {
  seen.push(Object.assign(url, change).href, [...url.searchParams]);
}
return seen;
//# reading a query
const query = new URLSearchParams("?a=1&a=2&b=x+y%2B&c&=d&e=%zz%C3%A9%ff&f=a=b&&");
return [[...query], query.get("a"), query.getAll("a"), query.get("z"), query.has("a", "2"), query.size, Object.fromEntries(query), [...query.keys()]];
//# writing a query
const query = new URLSearchParams({ q: "a b&é~*'!", n: 3, list: [1, 2] });
query.append("a", null);
query.delete("n");
query.sort();
return [`${query}`, String(new URLSearchParams([["a", 1], ["a", 2]])), String(new URLSearchParams(new Map([["k", "v"]]))), String(new URLSearchParams(query))];
//# printing a query
console.log(`${new URL("https://x.io/?a=1").searchParams}`, JSON.stringify({ at: new URL("https://x.io") }));
