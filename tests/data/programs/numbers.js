//# floating point
return [0.1 + 0.2, 1 / 3, 1e21, 1e-7, 123456789.123456789, 5 % -3, -5 % 3, 2 ** 53, 7 / 2 | 0];
//# toFixed
return [1.005, 2.5, 0.5, -1.5, 1.45, 8.345, 1234.5678, 0.000001, -0.001, 1e21].map((n) => [n.toFixed(0), n.toFixed(1), n.toFixed(2)]);
//# precision and radix
return [(1234.5).toPrecision(2), (0.00012345).toPrecision(3), (2.5).toPrecision(1), (12345).toExponential(1), (255).toString(16), (0.5).toString(2)];
//# rounding
return [2.5, -2.5, 0.49999999999999994, 1.005 * 100, 19.99 * 3].map((n) => [Math.round(n), Math.floor(n), Math.ceil(n), Math.trunc(n), Math.round(n * 100) / 100]);
//# parsing
return [parseInt("12px"), parseFloat("1.5e3x"), parseFloat("1,234.5"), Number(""), Number(" 7 "), String(Number("$5")), +"0x1f", parseInt("08"), 1_000].join();
//# statistics
const values = [2, 4, 4, 4, 5, 5, 7, 9], mean = values.reduce((a, b) => a + b) / values.length;
return [mean, Math.sqrt(values.reduce((sum, n) => sum + (n - mean) ** 2, 0) / 7), (1000 * Math.pow(1.05, 10)).toFixed(6), Math.log10(1000), Math.hypot(3, 4)];
//# BigInt
return [String(2n ** 70n), String(BigInt("9007199254740993") + 1n), Number(10n / 3n), typeof 1n];
//# large round numbers are numbers
return [1000000000000000000 / 1e9, Math.min(10000000000000000, 5), 9007199254740991 + 1];
//# thousands
return [1234567.891, 0.5, -1234, 1e21, 999.9995, 0, NaN, Infinity].map((n) => n.toLocaleString());
//# two decimals
return [1234.5, 1.005, 0, -0.001].map((n) => n.toLocaleString("en-US", { minimumFractionDigits: 2, maximumFractionDigits: 2 }));
//# money
return ["USD", "EUR", "GBP", "JPY", "INR", "CAD", "CHF", "usd"].map((currency) => new Intl.NumberFormat("en-US", { style: "currency", currency }).format(-1234.565));
//# whole dollars
return (1234.5).toLocaleString("en-US", { style: "currency", currency: "USD", maximumFractionDigits: 0 });
//# percentages
return [0.256, 1, 0.0005].map(Intl.NumberFormat("en", { style: "percent", minimumFractionDigits: 1 }).format);
//# leading zeros
return [(5).toLocaleString("en-US", { minimumIntegerDigits: 2, useGrouping: false }), (12345678901234567890n).toLocaleString()];
//# a list of numbers in a locale
return [1234.5, 6789].toLocaleString("en-US", { minimumFractionDigits: 2 });
//# chance stays in range
return Array.from({ length: 100 }, Math.random).every((n) => n >= 0 && n < 1);
//# a program that asks for BigInts gets their arithmetic
let n = 10n ** 20n;
n /= 7n;
return [`${n}`, `${7n / 2n}`, `${BigInt(9) % 2n}`, typeof (n - n)];
//# subtraction and division keep their order
let x = 12, y = 3, z = 2;
x /= y - z + 1;
return [x - y - z, x / y / z, x - -y, x % y * z, -x % 4, x / (y, z), x / z ** z, "7" - "2", 1 - x];
