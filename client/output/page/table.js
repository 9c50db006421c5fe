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

// What was not measured comes last in both directions.
function sortRows(rows, index, column, direction) {
	const keyOf = (cell) => isName(column) ? cellText(cell, column) : cell[1];

	rows.sort(({ [index]: a }, { [index]: b }) => {
		if (a === null || b === null)
			return (a === null) - (b === null);
		return direction * ((keyOf(a) > keyOf(b)) - (keyOf(a) < keyOf(b)));
	});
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
	constructor(table, title) {
		const measure = report.isDiff ? "difference" : table.measure?.name ?? "wait_ns";

		Object.assign(this, { table, rows: [...table.rows], limit: FIRST_ROWS, filter: "" });
		this.barred = columnOf(table, measure);
		this.grid = element("table");
		this.footer = element("footer");
		this.node = card("rows", title, this.controls(), element("div", "scroll", this.grid),
			this.footer);
		explain(this.grid, (target) => target.lines);
		this.draw();
	}

	controls() {
		const all = Object.assign(element("input"), { type: "checkbox" });

		all.onchange = () => this.change({ isWide: all.checked });
		return [
			this.table.columns.some((column) => column.hidden) ?
				element("label", "", all, "All columns") : null,
			searchBox("Filter rows", (filter) => this.change({ filter })),
		];
	}

	change(settings) {
		Object.assign(this, settings);
		this.draw();
	}

	sortBy(index) {
		const column = this.table.columns[index];
		const first = isName(column) || column.isKey ? 1 : -1;
		const direction = index === this.sorted ? -this.direction : first;

		sortRows(this.rows, index, column, direction);
		this.change({ sorted: index, direction, barred: first < 0 ? index : this.barred });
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

	passes(row) {
		return this.table.columns.some((column, index) => (isName(column) || column.isKey) &&
			cellText(row[index], column).toLowerCase().includes(this.filter));
	}

	draw() {
		const { columns, leftOut, footnote } = this.table;
		const shown = [...columns.keys()].filter((index) => this.isWide || !columns[index].hidden);
		const rows = this.filter ? this.rows.filter((row) => this.passes(row)) : this.rows;
		const scale = largest(rows.map((row) => Math.abs(row[this.barred]?.[1] ?? 0)));
		const line = (row) => element("tr", "", ...shown.map((index) =>
			tableCell(row[index], columns[index], index === this.barred && (scale || 1))));

		this.grid.replaceChildren(
			element("thead", "", element("tr", "", ...shown.map((index) => this.heading(index)))),
			element("tbody", "", ...rows.slice(0, this.limit).map(line)));
		this.footer.replaceChildren(element("span", "",
			`${Math.min(this.limit, rows.length)} of ${rows.length.toLocaleString("en-US")} rows`,
			leftOut ? `, and --top left out ${leftOut}. ` : ". ", footnote));
		if (rows.length > this.limit)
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
