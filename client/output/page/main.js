// SPDX-License-Identifier: GPL-2.0
// The page: what was measured, what went wrong, and a tab for each view.

function viewTitle(view) {
	return report.tables.find((table) => table.view === view && table.viewTitle)?.viewTitle ?? view;
}

function masthead() {
	const date = new Date(report.started * 1000);
	const started = report.started && !isNaN(date) &&
		`${date.toISOString().slice(0, 19).replace("T", " ")} UTC`;
	const facts = [report.host, report.kernel && `Linux ${report.kernel}`, started, report.scope,
		report.trigger && `saved on ${report.trigger}`];
	const figures = report.isDiff ? [] : report.summary.split(", ");

	return element("header", "masthead",
		element("h1", "", "samptrace", report.isDiff ? element("span", "faint", " diff") : null),
		element("p", "facts", facts.filter(Boolean).join(" · ")),
		...figures.map((text) =>
			element("span", /\d lost$|not seen$|cut short$|stacks lost$/.test(text) ? "figure bad" : "figure", text)));
}

// A diff's heading has its findings and then, after an empty line, how to read it.
function opening() {
	const gap = report.heading.indexOf(""), end = gap < 0 ? report.heading.length - 1 : gap;
	const lines = (className, texts) => texts.filter(Boolean).map((text) => element("p", className, text));
	const findings = lines("finding", report.heading.slice(0, end));

	return [findings.length ? element("section", "card findings", ...findings) : null,
		...lines("heading", report.heading.slice(end))];
}

function panel(view) {
	const tables = (...roles) => report.tables.filter((table) =>
		table.view === view && roles.includes(table.role) && table.rows.length);
	const flame = flameGraph(tables("stacks"), tables("stacksByTime")[0]);
	const byTime = tables("rowsByTime").find(({ columns }) => columns.some((column) => column.addsUp));
	const lead = flame && ((table, row) => flame.showRow(table, row));
	const cards = [
		...tables("timeline").map((table) => new Timeline(table).node),
		...tables("rows", "idle", "waiting", "worst").map((table) =>
			new SortableTable(table, table.heading ?? viewTitle(view),
				...["rows", "idle"].includes(table.role) ? [byTime, lead] : []).node),
		flame?.node,
		...tables("histogram").map(histogramCard),
	];
	const chains = report.tables.filter((table) => table.view === view && table.role === "chain");

	if (chains.length)
		return element("div", "panel", ...chains.map(chainCard));
	return element("div", "panel", ...tables("rows", "idle", "waiting").length ? cards :
		[card("", `Nothing to show for ${view}.`, [],
			report.tables.find((table) => table.view === view && table.lacksOwn)?.footnote)]);
}

// A panel is made when it is first shown, and keeps its state after that. The address has its name.
function tabs(views, main) {
	const panels = new Map();
	const buttons = views.map((view) => button(viewTitle(view), () => {
		history.replaceState(null, "", `#${view}`);
		show(view);
	}));
	const show = (view) => {
		if (!panels.has(view))
			panels.set(view, panel(view));
		main.replaceChildren(panels.get(view));
		buttons.forEach((each, i) => each.setAttribute("aria-current", views[i] === view));
	};
	const showNamed = () => views.length && show(views.find((view) => `#${view}` === location.hash) ?? views[0]);

	onhashchange = showNamed;
	showNamed();
	return element("nav", "", ...buttons);
}

function showReport() {
	const views = new Set(report.tables.map((table) => table.view).filter(Boolean));
	const main = element("main");

	document.title = ["samptrace", report.isDiff ? "diff" : report.host].filter(Boolean).join(": ");
	document.body.append(element("div", "page",
		masthead(),
		...opening(),
		...report.warnings.map((text) => element("p", "warning", element("b", "", "Warning: "), text)),
		...[report.note].filter(Boolean).map((text) => element("p", "heading", `Note: ${text}`)),
		tabs([...views], main),
		main,
		element("footer", "",
			"~ marks an estimate from samples, ± or .. a 95% interval, and - what was not measured. " +
			`Made by samptrace ${report.version}.`)));
}

showReport();
