// SPDX-License-Identifier: GPL-2.0
// Flame graphs, with the root at the top. In a diff, a box is as wide as both sides together.

const BOX_HEIGHT = 19;
const THINNEST = 0.0015;
const LISTED_MATCHES = 8;

const newBox = (name, kind, parent) =>
	({ name, kind, parent, children: new Map(), old: 0, value: 0, width: 0 });

// @choice is { table, name, oldName }, of which the last two name columns.
function growTree({ table, name, oldName }, isWanted) {
	const [index, oldIndex, significant] = [name, oldName, "significant"].map((each) => columnOf(table, each));
	const root = newBox("all", "key", null);

	for (const row of pathRows(table)) {
		const cell = row.cells[index], oldCell = row.cells[oldIndex];
		const value = cell?.[1] ?? 0, old = oldCell?.[1] ?? 0;
		const add = (box) => {
			box.value += value;
			box.old += old;
			box.width += value + old;
			box.isEstimate ||= cell?.isEstimate || oldCell?.isEstimate;
			box.rose ||= row.cells[significant]?.[1] > 0 && value > old;
			box.fell ||= row.cells[significant]?.[1] > 0 && value < old;
		};
		let box = root;

		if ((!value && !old) || !isWanted(row))
			continue;
		add(root);
		for (const id of row.path) {
			const [frame, kind] = report.frames[id], key = `${kind} ${frame}`;

			if (!box.children.has(key))
				box.children.set(key, newBox(frame, kind, box));
			box = box.children.get(key);
			add(box);
		}
	}
	return root;
}

const ancestorsOf = (box) => box.parent ? [...ancestorsOf(box.parent), box.parent] : [];

// The box of another tree that is where @box is, or the nearest above that.
const sameBox = (box, root) => [...ancestorsOf(box), box].slice(1).reduce(
	([at, isLost], { kind, name }) => {
		const child = !isLost && at.children.get(`${kind} ${name}`);

		return [child || at, !child];
	}, [root, false])[0];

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
	// Each choice is { table, name, oldName, column }. @byTime has the same stacks in each step.
	constructor(choices, first, byTime) {
		Object.assign(this, { choices, byTime, search: "", choice: choices[first] });
		this.area = element("div", "boxes");
		this.found = element("span", "found");
		this.hits = element("div", "hits");
		this.only = element("div", "only");
		this.note = element("span");
		this.reset = button("Zoom out", () => this.zoom(this.root));
		this.chooser = chooser(choices.map(({ column }) => titleOf(column)), first, (place) => {
			this.choice = choices[place];
			this.grow();
		});
		this.node = card("flame", report.isDiff ? "Differential flame graph" : "Flame graph", [
			this.found,
			this.reset,
			this.chooser,
			searchBox("Search frames", (search) => {
				this.search = search;
				this.draw();
			}),
		], this.only, this.hits, this.area, this.legend());
		this.area.onclick = (event) => event.target.box && this.zoom(event.target.box);
		explain(this.area, (target) => target.box && this.describe(target.box));
		this.takeKeys();
		selection.listeners.push(() => this.grow(this.top));
		this.grow();
	}

	legend() {
		const entries = report.isDiff ? { rose: "more", fell: "less", same: "no significant change" } :
			{ key: "row", user: "user space", kernel: "kernel" };

		return element("footer", "", this.note, ...Object.entries(entries).map(([kind, text]) =>
			element("span", "legend", element("i", kind), text)));
	}

	nodeOf(box) {
		return [...this.area.children].find((node) => node.box === box);
	}

	takeKeys() {
		const beside = (offset) => (node) => {
			const level = [...this.area.children].filter(({ style }) => style.top === node.style.top);

			return level[level.indexOf(node) + offset];
		};
		const zoom = ({ box }) => this.zoom(box);

		steer(this.area, {
			ArrowLeft: beside(-1),
			ArrowRight: beside(1),
			ArrowUp: ({ box }) => this.nodeOf(box.parent),
			ArrowDown: ({ box }) => [...this.area.children].find((node) => node.box.parent === box),
			Enter: zoom,
			" ": zoom,
			Escape: () => this.zoom(this.root),
		});
	}

	// Keeps to the stacks of a table's row, in that table's measure.
	showRow(table, row) {
		const place = report.isDiff ?
			this.choices.findIndex(({ column }) => column.name === table.measure.name) : -1;

		if (place >= 0)
			this.choice = this.choices[this.chooser.selectedIndex = place];
		this.keepTo(pathsOfRow(table, row, this.choice.table));
		(this.nodeOf(this.root) ?? this.only.lastChild).focus({ preventScroll: true });
		this.node.scrollIntoView({ block: "nearest" });
		tooltip.remove();
	}

	keepTo(row) {
		this.row = row;
		this.only.replaceChildren(...row ? [element("span", "", `Stacks of ${row.names.join(" · ") || "the row"}`),
			button("Show all rows", () => this.keepTo(null))] : []);
		this.grow();
	}

	// The zoom stays at @top, as far as the new tree has it.
	grow(top) {
		const { byTime, choice, row } = this;
		const isTimed = selection.time && byTime && columnOf(byTime, choice.name) >= 0;
		const table = isTimed ? byTime : choice.table, isChosen = selection.test(table);

		this.root = growTree({ ...choice, table }, ({ path, time }) =>
			(!isTimed || isChosen(time)) && (!row || row.test(path)));
		this.note.textContent = ["Click a box to zoom.", report.isDiff && "Its width is old plus new.",
			selection.time && !isTimed && "This measure is not known by time, so it is for the whole run.",
			table.merged && `To keep the page small, ${counted(table.merged, "thin stack")} ended early, in boxes called [merged]; --format folded has them whole.`,
			table.footnote,
		].filter(Boolean).join(" ");
		this.zoom(top ? sameBox(top, this.root) : this.root);
	}

	zoom(box) {
		const hadFocus = this.area.contains(document.activeElement);

		this.top = box;
		this.reset.hidden = box === this.root;
		this.draw();
		if (hadFocus)
			this.nodeOf(box)?.focus({ preventScroll: true });
	}

	amount(box, value) {
		return amount(value, this.choice.column.unit, box.isEstimate) + (this.choice.per ?? "");
	}

	sum(box) {
		const now = this.amount(box, box.value);

		return report.isDiff ? `${this.amount(box, box.old)} → ${now}` : now;
	}

	describe(box) {
		const { root } = this, change = box.value - box.old;

		if (!report.isDiff)
			return [box.name, `${this.sum(box)}, ${shareOf(box.width, root.width)} of all`];
		return [box.name, this.sum(box), `Change: ${withSign(this.amount(box, change), change)}`,
			`${shareOf(box.old, root.old)} → ${shareOf(box.value, root.value)} of all`,
			isSignificant(box) ? "Holds a significant change" : "No stack in it changed significantly this way"];
	}

	matches(box) {
		return this.search && box !== this.root && box.name.toLowerCase().includes(this.search);
	}

	// Notes in each box how much of it matches, and its widest match; and in @names the same by name.
	// A match inside a match counts once, and so does one too thin to draw.
	findMatches(box, names, above) {
		const isFirst = this.matches(box) && !above.has(box.name);

		if (isFirst) {
			const hit = names.get(box.name) ?? { width: 0, box };

			names.set(box.name, { width: hit.width + box.width, box: box.width > hit.box.width ? box : hit.box });
			above.add(box.name);
		}
		Object.assign(box, { matched: 0, widest: null });
		for (const child of box.children.values()) {
			this.findMatches(child, names, above);
			box.matched += child.matched;
			if (child.widest?.width > (box.widest?.width ?? 0))
				box.widest = child.widest;
		}
		if (this.matches(box))
			Object.assign(box, { matched: box.width, widest: box });
		if (isFirst)
			above.delete(box.name);
	}

	// They are listed by name too, since a box may be too thin for its name, or outside the zoom.
	listMatches() {
		const names = new Map(), { root, top } = this;

		this.found.textContent = "";
		this.hits.replaceChildren();
		if (!this.search || !root.width)
			return;
		this.findMatches(root, names, new Set());
		const inside = ancestorsOf(top).some((box) => this.matches(box)) ? top.width : top.matched;
		const outside = root.matched - inside;

		this.found.textContent = `Matches: ${shareOf(root.matched, root.width)} of all` +
			(outside > 1e-9 * root.matched ? `, ${shareOf(outside, root.width)} outside the zoom` : "");
		this.hits.append(...[...names].sort(([, a], [, b]) => b.width - a.width).slice(0, LISTED_MATCHES)
			.map(([name, { width, box }]) => button(`${name} ${shareOf(width, root.width)}`, () => {
				this.zoom(box);
				this.nodeOf(box).focus();
			})), names.size > LISTED_MATCHES ? `and ${counted(names.size - LISTED_MATCHES, "more name")}` : "");
	}

	place(box, depth, start, width) {
		const text = box === this.root ? `all: ${this.sum(box)}` : box.name;
		const node = Object.assign(element("div", "box", width > 0.02 ? text : ""),
			{ box, tabIndex: box === this.top ? 0 : -1 });

		Object.assign(node.style,
			{ left: percent(start), width: percent(width), top: `${depth * BOX_HEIGHT}px` });
		node.setAttribute("role", "button");
		paint(node, box);
		if (this.search)
			node.classList.add(this.matches(box) ? "match" : "other");
		this.area.append(node);
		this.depth = Math.max(this.depth, depth + 1);
		return node;
	}

	// Of the children that are too thin to draw, the widest match is drawn all the same.
	placeTree(box, depth, start) {
		let thin = null;

		this.place(box, depth, start, box.width / this.top.width);
		for (const child of [...box.children.values()].sort((a, b) => b.width - a.width)) {
			if (child.width / this.top.width >= THINNEST) {
				this.placeTree(child, depth + 1, start);
				start += child.width / this.top.width;
			} else if (this.search && child.widest?.width > (thin?.width ?? 0)) {
				thin = child.widest;
			}
		}
		if (thin)
			this.place(thin, ancestorsOf(thin).length, start, 0).classList.add("thin");
	}

	whyEmpty() {
		if (this.row)
			return "The row has no stack with any of this; choose another measure.";
		return selection.time ? "There is none of this in the selected time." :
			"There is none of this; choose another measure.";
	}

	draw() {
		const above = ancestorsOf(this.top);

		this.listMatches();
		this.area.replaceChildren();
		this.depth = 1;
		above.forEach((box, depth) => this.place(box, depth, 0, 1));
		if (this.root.width)
			this.placeTree(this.top, above.length, 0);
		else
			this.area.append(element("span", "faint", this.whyEmpty()));
		this.area.style.height = this.root.width ? `${this.depth * BOX_HEIGHT}px` : "";
	}
}

// What the amounts of a diff are divided by, as the table of the same measure has it.
function perOf({ view, measure }) {
	const table = report.tables.find((each) => each.view === view && columnOf(each, "per") >= 0 &&
		each.measure.name === measure.name);
	const per = table?.rows[0][columnOf(table, "per")] ?? (report.isRate ? "second" : "recording");

	return measure.isLevel || per === "recording" ? "" : per === "second" ? "/s" : ` per ${per}`;
}

function flameGraph(tables, byTime) {
	const choices = tables.flatMap((table) => report.isDiff ?
		[{ table, name: "new", oldName: "old", column: table.measure, per: perOf(table) }] :
		table.columns.filter((column, index) => pathRows(table).some(({ cells }) => cells[index]?.[1]))
			.map((column) => ({ table, name: column.name, column })));
	const first = choices.findIndex(({ table, column }) =>
		report.isDiff ? table.isMain : column.name === table.measure.name);

	return choices.length ? new FlameGraph(choices, Math.max(first, 0), byTime) : null;
}
