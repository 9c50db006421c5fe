// SPDX-License-Identifier: GPL-2.0
// Tables that can be sorted and filtered.

const FIRST_ROWS = 8;
const MORE_ROWS = 200;

const frameLabel = (id) => {
	const [name, , line] = report.frames[id];

	return line ? `${name} (${line})` : name;
};

function cellText(cell, column) {
	if (cell === null)
		return "-";
	if (column.unit === "stack")
		return cell.map(frameLabel).join("\n");
	return column.unit === "text" ? cell : cell[0];
}

const isName = (column) => column.unit === "text" || column.unit === "stack";

// A percentage may be shown as a range, and then goes by where that starts.
function sortKey(cell, column) {
	if (isName(column))
		return cellText(cell, column);
	return column.unit === "percent" && cell[0].includes("..") ? parseFloat(cell[0]) : cell[1];
}

// What was not measured comes last in both directions.
function sortRows(rows, index, column, direction) {
	return rows.map((row) => [row[index] === null ? null : sortKey(row[index], column), row])
		.sort(([a], [b]) => a === null || b === null ? (a === null) - (b === null) :
			direction * ((a > b) - (a < b)))
		.map(([, row]) => row);
}

// A word of the filter is any part of a name, but all of a number: 1 is neither pid 21 nor 11.000 s.
function cellHolds(cell, column, word) {
	const text = cellText(cell, column).toLowerCase();

	if (cell === null || isName(column))
		return cell !== null && text.includes(word);
	return column.isKey && (text.replace(" ", "") === word ||
		text.split(" ").some((part) => part === word || Number(part) === Number(word)));
}

// An increase has its sign, and what is new has grown by more than any ratio.
function markIncreases(table) {
	const [old, difference, ratio] = ["old", "difference", "ratio"].map((name) => columnOf(table, name));

	for (const row of table.rows.filter((each) => each[difference])) {
		row[difference][0] = withSign(...row[difference]);
		if (row[ratio] === null && row[old]?.[1] === 0 && row[difference][1] > 0)
			row[ratio] = ["∞", Infinity];
	}
}

// For a card that a selection of time does not apply to.
function wholeRunNote() {
	const note = element("span", "faint", "Not only the selected time");
	const update = () => note.hidden = !selection.time;

	update();
	selection.listeners.push(update);
	return note;
}

function stackCell(frames) {
	if (!frames.length)
		return element("td", "name faint", "-");
	return element("td", "name", element("details", "",
		element("summary", "", frameLabel(frames[0])),
		...frames.slice(1).map((id) => element("div", "", frameLabel(id)))));
}

function tableCell(cell, column, scale) {
	if (cell === null)
		return element("td", isName(column) ? "name faint" : scale ? "bar faint" : "faint", "-");
	if (column.unit === "stack")
		return stackCell(cell);
	if (column.name === "verdict")
		return element("td", "name", element("span", `verdict ${cell.toLowerCase()}`, cell));
	if (column.unit === "text")
		return element("td", column.isKey ? "name key" : "name", cell);
	const node = element("td", "", cell[0]);

	node.lines = [intervalOf(cell, column.unit)];
	if (scale) {
		node.className = "bar";
		node.style.setProperty("--share", Math.abs(cell[1]) / scale);
	}
	return node;
}

class SortableTable {
	// @byTime has its rows in each step, and @lead shows a row's stacks. Both are optional.
	constructor(table, title, byTime, lead) {
		const measure = report.isDiff ? "difference" : table.measure?.name ?? "wait_ns";
		const hasTimes = table.columns[0].isKey && table.columns[0].unit === "time";

		Object.assign(this, { table, byTime, lead, hasTimes, limit: FIRST_ROWS, words: [] });
		if (report.isDiff)
			markIncreases(table);
		this.barred = columnOf(table, measure);
		this.grid = element("table", lead ? "leads" : "");
		this.footer = element("footer");
		this.node = card("rows", title, this.controls(), element("div", "scroll", this.grid),
			this.footer);
		explain(this.grid, (target) => target.lines);
		if (lead)
			this.makeRowsLead();
		if (byTime || hasTimes)
			selection.listeners.push(() => this.select());
		this.select();
	}

	controls() {
		const all = Object.assign(element("input"), { type: "checkbox" });

		all.onchange = () => this.change({ isWide: all.checked });
		return [
			this.byTime || this.hasTimes ? null : wholeRunNote(),
			this.table.columns.some((column) => column.hidden) ?
				element("label", "", all, "All columns") : null,
			searchBox("Filter rows", (text) => this.change({ words: text.split(/\s+/).filter(Boolean) })),
		];
	}

	makeRowsLead() {
		const open = (line) => line?.row && this.lead(this.table, line.row);

		// Neither the opening of a stack nor the end of marking some text is meant for this.
		this.grid.onclick = ({ target }) =>
			target.closest("details") || getSelection().toString() || open(target.closest("tr"));
		steer(this.grid, {
			ArrowUp: (line) => line.previousSibling,
			ArrowDown: (line) => line.nextSibling,
			Enter: open,
		});
	}

	// Takes the rows of the selected time.
	select() {
		const { table, byTime } = this;

		Object.assign(this, { rows: table.rows, unknown: 0 });
		if (selection.time && this.hasTimes) {
			const isChosen = selection.test(table);

			this.rows = table.rows.filter((row) => isChosen(row[0][1]));
		} else if (selection.time && byTime) {
			Object.assign(this, selectedRows(table, byTime));
			if (this.barred >= 0)
				this.rows = sortRows(this.rows, this.barred, table.columns[this.barred], -1);
		}
		this.sort();
	}

	change(settings) {
		Object.assign(this, settings);
		this.draw();
	}

	sort() {
		if (this.sorted !== undefined)
			this.rows = sortRows(this.rows, this.sorted, this.table.columns[this.sorted], this.direction);
		this.draw();
	}

	sortBy(index) {
		const column = this.table.columns[index];
		const first = isName(column) || column.isKey ? 1 : -1;
		const direction = index === this.sorted ? -this.direction : first;

		Object.assign(this, { sorted: index, direction, barred: first < 0 ? index : this.barred });
		this.sort();
		this.grid.querySelector("[aria-sort] button").focus();
	}

	heading(index) {
		const column = this.table.columns[index];
		const node = element("th", isName(column) ? "name" : "",
			button(titleOf(column), () => this.sortBy(index)));

		node.classList.toggle("bar", index === this.barred);
		if (index === this.sorted)
			node.setAttribute("aria-sort", this.direction > 0 ? "ascending" : "descending");
		return node;
	}

	// The column that the rows are sorted by stays, and the one that names them stays in view.
	layOut() {
		const { columns } = this.table;
		const shown = [...columns.keys()].filter((index) =>
			this.isWide || !columns[index].hidden || index === this.sorted);
		const keys = shown.filter((index) => columns[index].isKey);

		return { shown, pinned: keys.find((index) => isName(columns[index])) ?? keys[0] };
	}

	draw() {
		const { columns } = this.table, { shown, pinned } = this.layOut();
		const rows = this.rows.filter((row) => this.words.every((word) =>
			shown.some((index) => cellHolds(row[index], columns[index], word))));
		const scale = largest(rows.map((row) => Math.abs(row[this.barred]?.[1] ?? 0)));
		const line = (cellAt) => element("tr", "", ...shown.map((index) => {
			const node = cellAt(index);

			node.classList.toggle("pinned", index === pinned);
			return node;
		}));
		const lines = rows.slice(0, this.limit).map((row, place) => Object.assign(
			line((index) => tableCell(row[index], columns[index], index === this.barred && (scale || 1))),
			this.lead ? { row, tabIndex: place ? -1 : 0 } : {}));

		this.grid.replaceChildren(element("thead", "", line((index) => this.heading(index))),
			element("tbody", "", ...lines));
		this.drawFooter(rows.length);
	}

	drawFooter(count) {
		const { leftOut, footnote } = this.table;

		this.footer.replaceChildren(element("span", "", [
			`${Math.min(this.limit, count)} of ${count.toLocaleString("en-US")} rows` +
				(leftOut ? `, and ${leftOut.toLocaleString("en-US")} more are left out; --top 0 keeps all.` : "."),
			this.unknown && `The page has no times for ${counted(this.unknown, "smaller row")}; --from and --to give them.`,
			selection.time && this.byTime && "What cannot be worked out from the steps has a dash.",
			selection.time && this.byTime?.footnote,
			this.lead && count && "Click a row for its stacks.",
			footnote,
		].filter(Boolean).join(" ")));
		if (count > this.limit)
			this.footer.append(button("Show more", () => this.change({ limit: this.limit + MORE_ROWS })));
	}
}

// One stall, a step on each line, each further in than the one that it explains.
function chainCard(table) {
	const whole = table.rows[0]?.[0][1];
	const line = (row, depth) => {
		const cells = row.map((cell, i) => tableCell(cell, table.columns[i], i === 0 && whole));

		cells[1].style.paddingLeft = `${0.6 + depth}em`;
		return element("tr", "", ...cells);
	};

	return card("rows chain", table.heading, [],
		element("div", "scroll", element("table", "", element("tbody", "", ...table.rows.map(line)))),
		element("footer", "", table.footnote,
			table.leftOut ? ` ${table.leftOut} more kinds of stall are left out.` : null));
}
