// SPDX-License-Identifier: GPL-2.0
// Timelines and histograms.

const TICKS = 8;

// Each bar is { start, width, height }, as shares of the plot, and the lines that explain it.
function plot(bars) {
	const node = element("div", "plot");

	for (const { start, width, height, lines } of bars) {
		const slot = Object.assign(element("div", height ? "slot filled" : "slot"), { lines });

		Object.assign(slot.style, { left: percent(start), width: percent(width) });
		slot.style.setProperty("--share", percent(height));
		node.append(slot);
	}
	explain(node, (target) => target.lines);
	return node;
}

function axis(ticks) {
	return element("div", "axis", ...ticks.map(([place, text]) => {
		const tick = element("span", "", text);

		tick.style.left = percent(place);
		return tick;
	}));
}

// 1, 2 or 5 times a power of ten.
function roundStep(least) {
	const power = 10 ** Math.floor(Math.log10(least));

	return power * [1, 2, 5, 10].find((factor) => power * factor >= least);
}

const seconds = (ns) => `${Number((ns / 1e9).toFixed(3))} s`;

function drawTimeline(table, index) {
	const column = table.columns[index], step = table.interval;
	const rows = table.rows.filter((row) => row[index]);
	const start = table.rows[0][0][1], span = table.rows.at(-1)[0][1] + step - start;
	const peak = rows.reduce((a, b) => b[index][1] > a[index][1] ? b : a)[index];
	const gap = roundStep(Math.max(span / TICKS, step)), ticks = [];

	for (let time = Math.ceil(start / gap) * gap; time < start + 0.97 * span; time += gap)
		ticks.push([(time - start) / span, seconds(time)]);
	return [
		element("div", "peak", `peak ${peak[0]}`),
		plot(rows.map(({ 0: [, time], [index]: cell }) => ({
			start: (time - start) / span,
			width: step / span,
			height: cell[1] / (peak[1] || 1),
			lines: [`${seconds(time)} to ${seconds(time + step)}`, `${titleOf(column)}: ${cell[0]}`,
				intervalOf(cell, column.unit)],
		}))),
		axis(ticks),
	];
}

function timelineCard(table) {
	const choices = [...table.columns.keys()].filter((index) =>
		!table.columns[index].isKey && !isName(table.columns[index]));
	const first = Math.max(choices.indexOf(columnOf(table, table.measure.name)), 0);
	const chart = element("div", "chart");
	const draw = (choice) => chart.replaceChildren(...drawTimeline(table, choices[choice]));

	draw(first);
	return card("timeline", `Timeline, in steps of ${amount(table.interval, "ns")}`,
		[chooser(choices.map((index) => titleOf(table.columns[index])), first, draw)], chart);
}

function rowName(table, row) {
	return table.columns.flatMap((column, index) => column.isKey && row[index] !== null ?
		[cellText(row[index], column).split("\n")[0]] : []).join(" · ");
}

// All share one scale of powers of two, so that they can be compared by eye.
function histogramCard(table) {
	const [place, from, below, count] =
		["row", "from", "below", "count"].map((name) => columnOf(table, name));
	const orderOf = (row) => Math.round(Math.log2(row[below][1]));
	const orders = table.rows.map(orderOf), least = Math.min(...orders);
	const span = Math.max(...orders) - least + 1, stride = Math.ceil(span / 5);
	const groups = new Map(), ticks = [];

	for (const row of table.rows)
		groups.set(row[place][1], [...groups.get(row[place][1]) ?? [], row]);
	for (let i = 0; i < span - stride / 2; i += stride)
		ticks.push([i / span, amount(least + i ? 2 ** (least + i - 1) : 0, table.measure.unit)]);
	const figures = [...groups.values()].map((rows) => {
		const peak = largest(rows.map((row) => row[count][1]));

		return element("figure", "", element("figcaption", "", rowName(table, rows[0])),
			plot(rows.map((row) => ({
				start: (orderOf(row) - least) / span,
				width: 1 / span,
				height: row[count][1] / peak,
				lines: [`${row[from][0]} to ${row[below][0]}`, `Count: ${row[count][0]}`,
					intervalOf(row[count], "count")],
			}))), axis(ticks));
	});

	return card("histograms", `${capital(table.measure.name)} histograms of the top rows`, [],
		element("div", "figures", ...figures));
}
