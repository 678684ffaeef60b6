//# ISO forms
return ["2024-03-05", "2024-03", "2024", "2024-03-05T14:07", "2024-03-05T14:07:09Z", "2024-03-05T14:07:09.123456Z", "2024-03-05T14:07:09.5+02:00", "2024-03-05T24:00:00Z"].map((one) => new Date(one));
//# forms that databases write
return ["2024-03-05 14:07:09", "2024-03-05 14:07", "2024-03-05 14:07:09.123456", "2024-03-05 14:07:09+02", "2024-03-05 14:07:09+02:00", "2024-03-05 14:07:09 +0200", "2024-03-05 14:07:09 UTC", "2024-03-05 14:07:09Z", "2024-03-05T14:07:09+0200", "2024-03-05t14:07:09z", "2024-03-05 14:07:09.123+00", "2024-03-05 14:07:09.123456-05:00", "2024-03-05 14:07:09.5-08", "3/5/2024 14:07+0530"].map((one) => new Date(one));
//# forms that people write
return ["March 5, 2024", "5 March 2024", "Mar 5 2024 2:07 PM", "3/5/2024", "03/05/24", "2024/03/05", "2024-3-5", "03-05-2024", "Tuesday, March 5, 2024", "March 2024", "5-Mar-2024", "Sept 5, 2024", "Mar. 5, 2024", "3/5/2024, 2:07:09 PM", "2024-03-05 2:07 pm", "2024.03.05", " 2024-03-05 "].map((one) => new Date(one));
//# noon and midnight
return ["3/5/2024 12:00 AM", "3/5/2024 12:30 PM", "2024-03-05 12:15 am", "March 5, 2024 11:59 PM", "2024-03-05 9:00"].map(Date.parse);
//# forms that mail and HTTP write
return ["Tue, 05 Mar 2024 14:07:09 GMT", "Tue, 5 Mar 2024 14:07:09 -0500", "5 Mar 2024 14:07 EST", "Mar 5 2024 14:07 PDT", "Tue Mar 05 2024 14:07:09 GMT+0100 (Central European Standard Time)", "Tue Mar 5 14:07:09 2024", "Mar 5 2024 14:07 GMT+2"].map((one) => new Date(one));
//# what is no date
return ["", "soon", "14:07", "2024-13-01", "25/12/2024", "2024-03-05T25:00", "2024-03-32", "20240305", "1709647629000", undefined, "2024-03-05T9:00", "March 5th, 2024"].map((one) => String(new Date(one).getTime()));
//# days that overflow
return [new Date("2024-02-30"), new Date(2024, 0, 32), new Date(2024, 2, 0), new Date(Date.UTC(2023, 12, 1))];
//# adding days and months
const day = new Date("2024-01-31");
day.setMonth(day.getMonth() + 1);
day.setDate(day.getDate() + 30);
day.setHours(23, 59, 59, 999);
return [day.toISOString(), day.getDay(), day.getTimezoneOffset()];
//# days between
return (new Date("2024-12-25") - new Date("2024-03-05")) / 864e5;
//# sorting and comparing dates
return [["2024-03-05", "2023-12-01"].sort((a, b) => new Date(a) - new Date(b)), new Date(1) > new Date(0), new Date(new Date(5)).getTime(), new Date(0) instanceof Date];
//# the plain texts of a date
const day = new Date("2024-03-05T14:07:09Z");
return [String(day), day.toDateString(), day.toTimeString(), day.toUTCString(), day.toJSON(), `${new Date(NaN)}`];
//# an invalid date has no ISO form
try { new Date("soon").toISOString(); } catch (e) { return e.name; }
//# the usual local forms
const day = new Date("2024-03-05T14:07:09Z");
return [day.toLocaleDateString(), day.toLocaleTimeString(), day.toLocaleString("en-US"), new Intl.DateTimeFormat("en-US").format(day)];
//# names of days and months
const day = new Date("2024-09-05");
return [{ weekday: "long" }, { month: "short" }, { month: "long", year: "numeric" }, { month: "short", day: "numeric" }, { weekday: "short", year: "numeric", month: "long", day: "2-digit" }, { year: "2-digit", month: "2-digit", day: "2-digit", timeZone: "UTC" }].map((options) => day.toLocaleDateString("en-US", options));
//# times of day
const day = new Date("2024-03-05T09:07:00Z");
return [{ hour: "2-digit", minute: "2-digit" }, { hour: "numeric" }, { hour: "numeric", minute: "2-digit", hour12: false }, { timeStyle: "short" }].map((options) => day.toLocaleTimeString([], options));
//# date styles
return ["full", "long", "medium", "short"].map((dateStyle) => new Intl.DateTimeFormat("en", { dateStyle }).format(1709647629000));
//# a date with its time
return new Date("2024-03-05T14:07:09Z").toLocaleString("en-US", { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });
//# the clock is a real time
return [Date.now() > 1.6e12, Math.abs(new Date() - Date.now()) < 1000, typeof Date()];
//# the empty dates of databases, and fields out of range
return ["0000-00-00 00:00:00", "0000-00-00", "0000-00-00T00:00:00Z", "2024-00-10 10:00", "2024-03-00 10:00", "2024-03-00", "2024-13-01 10:00", "2024-03-32 10:00", "2024/00/00", "00/00/0000", "3/0/2024", "13/5/2024", "2024-03-05 25:00", "2024-03-05 10:60", "2024-03-05 10:00:61", "2024-03-05 24:01", "March 5, 2024 27:00", "March 0, 2024", "March 45, 2024", "0 March 2024", "2024-00", "3/5/2024 13:00 PM"].map((one) => [one, new Date(one), isNaN(Date.parse(one))]);
//# dates at the edge of the range
return ["2024-03-05 24:00:00", "2024-12-31 23:59:59", "9999-12-31 23:59:59", "1900-01-01 00:00:00", "0001-01-01T00:00:00Z", "2024-02-30 10:00", "12/31/2024"].map((one) => new Date(one));
