// SPDX-License-Identifier: GPL-2.0
// Flame graphs, with the root at the top. In a diff, a box is as wide as both sides together.

const BOX_HEIGHT = 19;
const THINNEST = 0.0015;

const newBox = (name, kind, parent) =>
	({ name, kind, parent, children: new Map(), old: 0, value: 0, width: 0 });

// A row ends with its path. Its cells are [value], or [value, low, high] for an estimate.
function growTree({ table, index, oldIndex }) {
	const root = newBox("all", "key", null), significant = columnOf(table, "significant");

	for (const row of table.rows) {
		const cell = row[index] ?? [0], old = row[oldIndex] ?? [0];
		const add = (box) => {
			box.value += cell[0];
			box.old += old[0];
			box.width += cell[0] + old[0];
			box.isEstimate ||= cell.length > 1 || old.length > 1;
			box.rose ||= row[significant]?.[0] > 0 && cell[0] > old[0];
			box.fell ||= row[significant]?.[0] > 0 && cell[0] < old[0];
		};
		let box = root;

		if (!cell[0] && !old[0])
			continue;
		add(root);
		for (const id of row.at(-1)) {
			const [name, kind] = report.frames[id], key = `${kind} ${name}`;

			if (!box.children.has(key))
				box.children.set(key, newBox(name, kind, box));
			box = box.children.get(key);
			add(box);
		}
	}
	return root;
}

const isSignificant = (box) => box.value > box.old ? box.rose : box.value < box.old && box.fell;

// A function has the same shade wherever it is. A change that may be noise stays pale.
function paint(node, box) {
	let strength;

	if (report.isDiff) {
		const change = Math.abs(box.value - box.old) / box.width;

		node.classList.add(box.value > box.old ? "rose" : "fell");
		strength = isSignificant(box) ? 0.4 + 0.6 * change : 0.18 * change;
	} else {
		node.classList.add(box.kind);
		strength = [...box.name].reduce((sum, c) => (sum * 31 + c.codePointAt(0)) % 101, 7) / 100;
	}
	node.style.setProperty("--strength", strength);
}

class FlameGraph {
	// Each choice is { table, index, oldIndex, column }.
	constructor(choices, first) {
		this.search = "";
		this.area = element("div", "boxes");
		this.found = element("span", "found");
		this.reset = button("Zoom out", () => this.zoom(this.root));
		this.node = card("flame", report.isDiff ? "Differential flame graph" : "Flame graph", [
			this.found,
			this.reset,
			chooser(choices.map(({ column }) => titleOf(column)), first,
				(choice) => this.choose(choices[choice])),
			searchBox("Search frames", (search) => {
				this.search = search;
				this.draw();
			}),
		], this.area, FlameGraph.legend());
		this.area.onclick = (event) => event.target.box && this.zoom(event.target.box);
		explain(this.area, (target) => target.box && this.describe(target.box));
		this.choose(choices[first]);
	}

	static legend() {
		const entries = report.isDiff ? { rose: "more", fell: "less", same: "no significant change" } :
			{ key: "row", user: "user space", kernel: "kernel" };

		return element("footer", "", element("span", "", "Click a box to zoom.",
			report.isDiff ? " Its width is old plus new." : ""),
		...Object.entries(entries).map(([kind, text]) =>
			element("span", "legend", element("i", kind), text)));
	}

	choose(choice) {
		this.unit = choice.column.unit;
		this.root = growTree(choice);
		this.zoom(this.root);
	}

	zoom(box) {
		this.top = box;
		this.reset.hidden = box === this.root;
		this.draw();
	}

	amount(box, value) {
		return amount(value, this.unit, box.isEstimate) + (report.isRate ? "/s" : "");
	}

	sum(box) {
		const now = this.amount(box, box.value);

		return report.isDiff ? `${this.amount(box, box.old)} → ${now}` : now;
	}

	describe(box) {
		if (report.isDiff)
			return [box.name, this.sum(box),
				isSignificant(box) ? "Holds a significant change" : "No stack in it changed significantly this way"];
		return [box.name, `${this.sum(box)}, ${(100 * box.width / this.root.width).toFixed(1)}% of all`];
	}

	matches(box) {
		return this.search && box !== this.root && box.name.toLowerCase().includes(this.search);
	}

	// A match inside a match counts once, and so does one too thin to draw.
	matchedWidth(box) {
		if (this.matches(box))
			return box.width;
		return [...box.children.values()].reduce((sum, child) => sum + this.matchedWidth(child), 0);
	}

	place(box, depth, start, width) {
		const text = box === this.root ? `all: ${this.sum(box)}` : box.name;
		const node = Object.assign(element("div", "box", width > 0.02 ? text : ""), { box });

		Object.assign(node.style,
			{ left: percent(start), width: percent(width), top: `${depth * BOX_HEIGHT}px` });
		paint(node, box);
		if (this.search)
			node.classList.add(this.matches(box) ? "match" : "other");
		this.area.append(node);
		this.depth = Math.max(this.depth, depth + 1);
	}

	placeTree(box, depth, start) {
		this.place(box, depth, start, box.width / this.top.width);
		for (const child of [...box.children.values()].sort((a, b) => b.width - a.width)) {
			if (child.width / this.top.width < THINNEST)
				break;
			this.placeTree(child, depth + 1, start);
			start += child.width / this.top.width;
		}
	}

	draw() {
		const above = [];

		this.area.replaceChildren();
		this.depth = 1;
		for (let box = this.top.parent; box; box = box.parent)
			above.unshift(box);
		above.forEach((box, depth) => this.place(box, depth, 0, 1));
		if (this.root.width)
			this.placeTree(this.top, above.length, 0);
		else
			this.area.append(element("span", "faint", "There is none of this; choose another measure."));
		this.area.style.height = `${this.depth * BOX_HEIGHT}px`;
		this.found.textContent = this.search && this.root.width ?
			`Matches: ${(100 * this.matchedWidth(this.root) / this.root.width).toFixed(1)}% of all` : "";
	}
}

function flameCard(tables) {
	const choices = tables.flatMap((table) => report.isDiff ?
		[{ table, index: columnOf(table, "new"), oldIndex: columnOf(table, "old"), column: table.measure }] :
		table.columns.map((column, index) => ({ table, index, column }))
			.filter(({ index }) => table.rows.some((row) => row[index]?.[0])));
	const first = choices.findIndex(({ table, column }) =>
		report.isDiff ? table.isMain : column.name === table.measure.name);

	return choices.length ? new FlameGraph(choices, Math.max(first, 0)).node : null;
}
