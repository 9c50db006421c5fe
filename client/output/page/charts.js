// SPDX-License-Identifier: GPL-2.0
// Timelines and histograms.

const TICKS = 8;
const NARROW = 600; // pixels

// Each bar is { start, width, height }, as shares of the plot, and the lines that explain it.
// @moved is told of the bars that a key goes from and to.
function plot(bars, actions = {}, moved = () => {}) {
	const node = element("div", "plot");
	const going = (next) => (slot, event) => {
		if (next(slot))
			moved(slot, next(slot), event);
		return next(slot);
	};

	for (const bar of bars) {
		const slot = Object.assign(element("div", bar.height ? "slot filled" : "slot"),
			{ bar, tabIndex: bar === bars[0] ? 0 : -1 });

		Object.assign(slot.style, { left: percent(bar.start), width: percent(bar.width) });
		slot.style.setProperty("--share", percent(bar.height));
		slot.setAttribute("role", actions.Enter ? "button" : "img");
		node.append(slot);
	}
	explain(node, (target) => target.bar?.lines);
	steer(node, {
		ArrowLeft: going((slot) => slot.previousSibling),
		ArrowRight: going((slot) => slot.nextSibling),
		Home: going(() => node.firstChild),
		End: going(() => node.lastChild),
		...actions,
	});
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

// A click or a drag selects time, and so do Enter and Shift with an arrow.
class Timeline {
	constructor(table) {
		const choices = [...table.columns.keys()].filter((index) =>
			!table.columns[index].isKey && !isName(table.columns[index]));
		const first = Math.max(choices.indexOf(columnOf(table, table.measure.name)), 0);

		this.table = table;
		this.step = table.interval;
		this.start = table.rows[0][0][1];
		this.span = table.rows.at(-1)[0][1] + this.step - this.start;
		this.chart = element("div", "chart");
		this.status = element("span", "status");
		this.reset = button("Show all the time", () => selection.set(null));
		this.node = card("timeline", `Timeline, in steps of ${amount(this.step, "ns")}`, [
			chooser(choices.map((index) => titleOf(table.columns[index])), first,
				(choice) => this.draw(choices[choice])),
		], this.chart, element("footer", "", this.status, this.reset));
		this.draw(choices[first]);
		selection.listeners.push(() => this.mark());
	}

	select(from, to) {
		const time = { start: Math.min(from, to), end: Math.max(from, to) + this.step };

		if (time.start !== selection.time?.start || time.end !== selection.time?.end)
			selection.set(time);
	}

	timeAt(event) {
		const { left, width } = this.plot.getBoundingClientRect();
		const steps = Math.floor((event.clientX - left) / width * this.span / this.step);

		return this.start + Math.max(0, Math.min(steps * this.step, this.span - this.step));
	}

	makePlot(bars) {
		const choose = ({ bar }) => this.select(this.anchor = bar.time, bar.time);
		const node = plot(bars, { Enter: choose, " ": choose, Escape: () => selection.set(null) },
			(from, to, event) => {
				this.anchor = event.shiftKey ? this.anchor ?? from.bar.time : null;
				if (event.shiftKey)
					this.select(this.anchor, to.bar.time);
			});

		node.onpointerdown = (event) => {
			if (event.button)
				return;
			node.setPointerCapture(event.pointerId);
			this.select(this.anchor = this.timeAt(event), this.anchor);
		};
		node.onpointermove = (event) =>
			node.hasPointerCapture(event.pointerId) && this.select(this.anchor, this.timeAt(event));
		return node;
	}

	draw(index) {
		const { start, span, step } = this, column = this.table.columns[index];
		const peak = this.table.rows.map((row) => row[index]).filter(Boolean)
			.reduce((a, b) => b[1] > a[1] ? b : a);
		const gap = roundStep(Math.max(span / (innerWidth < NARROW ? TICKS / 2 : TICKS), step)), ticks = [];

		for (let time = Math.ceil(start / gap) * gap; time < start + 0.93 * span; time += gap)
			ticks.push([(time - start) / span, seconds(time)]);
		this.plot = this.makePlot(this.table.rows.map(({ 0: [, time], [index]: cell }) => ({
			time,
			start: (time - start) / span,
			width: step / span,
			height: (cell?.[1] ?? 0) / (peak[1] || 1),
			lines: [`${seconds(time)} to ${seconds(time + step)}`,
				`${titleOf(column)}: ${cellText(cell, column)}`, cell && intervalOf(cell, column.unit)],
		})));
		this.chart.replaceChildren(element("div", "peak", `peak ${peak[0]}`), this.plot, axis(ticks));
		this.mark();
	}

	mark() {
		const time = selection.in(this.table.view), isChosen = selection.test(this.table);

		for (const slot of this.plot.children)
			slot.classList.toggle("chosen", isChosen(slot.bar.time));
		this.plot.classList.toggle("selecting", !!time);
		this.reset.hidden = !time;
		this.status.textContent = [time ?
			`Selected: ${seconds(time.start)} to ${seconds(time.end)}, for the tables of rows and the flame graph.` :
			"Click or drag to select a time.", this.table.footnote].filter(Boolean).join(" ");
	}
}

function rowName(table, row) {
	return table.columns.flatMap((column, index) => column.isKey && (!column.hidden || column.unit === "stack") && row[index] !== null ?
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

	return card("histograms", `${capital(table.measure.name)} histograms of the top rows`, [wholeRunNote()],
		element("div", "figures", ...figures));
}
