// SPDX-License-Identifier: GPL-2.0
// Tables of paths: the stacks, and the stacks and the rows in each step of the timeline.

// A row comes as the length that its path shares with the one before, the rest of it, and its cells.
// A number in brackets is an estimate. They become { path, time, cells }, with cells as in any table.
function pathRows(table) {
	const time = columnOf(table, "time_ns");
	const unpack = (cell) => typeof cell === "number" ? [null, cell] :
		Array.isArray(cell) ? Object.assign([null, cell[0]], { isEstimate: true }) : cell;
	let path = [];

	return table.paths ??= table.rows.map(([[shared, ...rest], ...cells]) => {
		if (rest.length || shared < path.length)
			path = [...path.slice(0, shared), ...rest];
		return { path, time: cells[time], cells: cells.map(unpack) };
	});
}

// The time that has been selected, as { start, end } or null, and those who show it.
const selection = {
	time: null,
	listeners: [],
	set(time) {
		this.time = time;
		this.listeners.forEach((listener) => listener());
	},
	// Whole steps of every table of @view. Those of many rows are longer than the timeline's.
	in(view) {
		const step = largest(report.tables.map((table) => table.view === view ? table.interval : 0));

		return this.time &&
			{ start: Math.floor(this.time.start / step) * step, end: Math.ceil(this.time.end / step) * step };
	},
	// A test for the times at which the steps of @table start.
	test(table) {
		const { start, end } = this.in(table.view) ?? {};

		return (time) => time >= start && time < end;
	},
};

// Ratios that can be put together again, by what they are ratios of.
const WEIGHTS = { contended_pct: "acquisitions", time_mean_ns: "calls" };

// One column of a row over several steps, or null if it cannot be worked out from theirs.
function combine(table, name, steps) {
	const index = columnOf(table, name), column = table.columns[index];
	const weight = columnOf(table, WEIGHTS[name]);
	const known = steps.filter(({ cells }) => cells[index] ?? null);
	const cells = known.map((step) => step.cells[index]);
	const values = cells.map((cell) => cell[1]);
	let value;

	if (!cells.length)
		return null;
	if (column.unit === "text")
		return cells.every((cell) => cell === cells[0]) ? cells[0] : null;
	if (column.addsUp || steps.length === 1) {
		value = total(values);
	} else if (/_(max|min)_/.test(name)) {
		value = values.reduce((a, b) => name.includes("_max_") ? Math.max(a, b) : Math.min(a, b));
	} else if (weight >= 0) {
		const weights = known.map((step) => step.cells[weight]?.[1] ?? 0);

		value = total(values.map((each, i) => each * weights[i])) / total(weights);
	}
	return Number.isFinite(value) ?
		[amount(value, column.unit, cells.some((cell) => cell.isEstimate)), value] : null;
}

// The rows of @table in the selected time, and how many of its rows are not known by time.
// Each row of @table ends with its path, by which @byTime knows it.
function selectedRows(table, byTime) {
	const steps = new Map(), rows = [], isChosen = selection.test(byTime);
	let unknown = 0;

	for (const step of pathRows(byTime)) {
		const key = step.path.join();

		(steps.get(key) ?? steps.set(key, []).get(key)).push(step);
	}
	for (const row of table.rows) {
		const key = row.at(-1).join(), all = steps.get(key);
		const chosen = all?.filter(({ time }) => isChosen(time));

		steps.delete(key);
		unknown += !all;
		if (chosen?.length)
			rows.push(table.columns.map((column, index) =>
				column.isKey || column.name === "cgroup_name" ? row[index] :
					combine(byTime, column.name, chosen)));
	}
	return { rows, unknown };
}

// Which paths of @stacks belong to a row of @table, as { names, test }. A flame graph merges
// processes of one name and has stacks in place of callers, so it may go by fewer keys than the row.
function pathsOfRow(table, row, stacks) {
	const keyOf = (name) => table.columns.findIndex((column) => column.isKey && column.name === name);
	const keys = stacks.pathKeys.split(","), lacking = keys.findIndex((name) => name && keyOf(name) < 0);
	const markers = keys.slice(0, lacking < 0 ? keys.length : lacking).map(keyOf)
		.filter((index) => (row[index] ?? null) !== null)
		.map((index) => [cellText(row[index], table.columns[index]), table.columns[index]]);
	const caller = keys.includes("caller") ? null : row[keyOf("caller")];
	const stack = row[keyOf("stack")];
	const startsRight = (frames) => markers.every(([text, { name, unit }], i) =>
		[text || "[unknown]", `${name}=${unit === "flag" ? Number(text === "yes") : text}`]
			.includes(frames[i]?.[0]));
	const hasMoreKeys = (frame) => lacking < 0 && frame?.[1] === "key" && !frame[0].startsWith("[");

	return {
		names: [...markers.map(([text]) => text), caller, stack?.length && frameLabel(stack[0])]
			.filter(Boolean),
		test(path) {
			const frames = path.slice(0, markers.length + 1).map((id) => report.frames[id]);
			const rest = path.slice(markers.length);

			return startsRight(frames) && !hasMoreKeys(frames[markers.length]) &&
				(!caller || rest.some((id) => [frameLabel(id), report.frames[id][0]].includes(caller))) &&
				(!stack?.length || rest.reverse().join() === stack.join());
		},
	};
}
