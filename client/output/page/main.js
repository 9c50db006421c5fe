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
			element("span", /\d lost$|not seen$/.test(text) ? "figure bad" : "figure", text)));
}

function panel(view) {
	const tables = (...roles) => report.tables.filter((table) =>
		table.view === view && roles.includes(table.role) && table.rows.length);
	const cards = [
		...tables("timeline").map(timelineCard),
		...tables("rows", "idle", "waiting", "worst").map((table) =>
			new SortableTable(table, table.heading ?? viewTitle(view)).node),
		flameCard(tables("stacks")),
		...tables("histogram").map(histogramCard),
	];
	const chains = report.tables.filter((table) => table.view === view && table.role === "chain");

	if (chains.length)
		return element("div", "panel", ...chains.map(chainCard));
	return element("div", "panel", ...tables("rows", "idle", "waiting").length ? cards :
		[card("", `Nothing to show for ${view}.`, [])]);
}

// A panel is made when it is first shown, and keeps its state after that.
function tabs(views, main) {
	const panels = new Map();
	const buttons = views.map((view) => button(viewTitle(view), () => show(view)));
	const show = (view) => {
		if (!panels.has(view))
			panels.set(view, panel(view));
		main.replaceChildren(panels.get(view));
		buttons.forEach((each, i) => each.setAttribute("aria-current", views[i] === view));
	};

	if (views.length)
		show(views[0]);
	return element("nav", "", ...buttons);
}

function showReport() {
	const views = new Set(report.tables.map((table) => table.view).filter(Boolean));
	const main = element("main");

	document.title = ["samptrace", report.isDiff ? "diff" : report.host].filter(Boolean).join(": ");
	document.body.append(element("div", "page",
		masthead(),
		...report.heading.filter(Boolean).map((line) => element("p", "heading", line)),
		...report.warnings.map((text) => element("p", "warning", element("b", "", "Warning: "), text)),
		...[report.note].filter(Boolean).map((text) => element("p", "heading", `Note: ${text}`)),
		tabs([...views], main),
		main,
		element("footer", "",
			"~ marks an estimate from samples, ± or .. a 95% interval, and - what was not measured. " +
			`Made by samptrace ${report.version}.`)));
}

showReport();
