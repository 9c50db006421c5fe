// SPDX-License-Identifier: GPL-2.0
// The report's data, and what all parts of the page are made with.
"use strict";

const report = JSON.parse(document.getElementById("data").textContent);

// Strings become text nodes. Nothing in these scripts parses markup.
function element(tag, className, ...children) {
	const node = document.createElement(tag);

	if (className)
		node.className = className;
	node.append(...children.filter((child) => child !== null && child !== undefined));
	return node;
}

function button(text, action) {
	return Object.assign(element("button", "", text), { onclick: action });
}

function searchBox(hint, action) {
	const input = Object.assign(element("input"), { type: "search", placeholder: hint });

	input.setAttribute("aria-label", hint);
	input.oninput = () => action(input.value.toLowerCase());
	return input;
}

function chooser(labels, chosen, action) {
	const select = element("select", "", ...labels.map((label) => element("option", "", label)));

	select.setAttribute("aria-label", "Measure");
	select.selectedIndex = chosen;
	select.onchange = () => action(select.selectedIndex);
	return select;
}

function card(className, title, controls, ...content) {
	return element("section", `card ${className}`,
		element("header", "", element("h2", "", title), ...controls), ...content);
}

const percent = (share) => `${100 * share}%`;
const largest = (values) => values.reduce((a, b) => Math.max(a, b), 0);
const columnOf = (table, name) => table.columns.findIndex((column) => column.name === name);
const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const titleOf = (column) => column.title === "%" ? "Contended %" :
	capital(column.title.toLowerCase()).replace(/\b(cpu|[pt]id|prot_none)\b/gi, (word) => word.toUpperCase());

const SCALES = {
	ns: [1000, " ns", " us", " ms", " s"],
	bytes: [1024, " B", " KiB", " MiB", " GiB", " TiB", " PiB"],
	count: [1000, "", "k", "M", "G", "T"],
};

// For sums and scales that the page works out. Single cells come with their text.
function amount(value, unit, isEstimate) {
	const [step, ...names] = SCALES[unit] ?? SCALES.count;
	let order = 0;

	if (unit === "count" && !isEstimate && Number.isInteger(value) && value < 1e6)
		return value.toLocaleString("en-US");
	for (; Math.abs(value) >= 999.5 && order + 1 < names.length; order++)
		value /= step;
	return (isEstimate ? "~" : "") + (value ? Number(value.toPrecision(3)) + names[order] : "0");
}

// A numeric cell is [text, value], and an estimate [text, value, low, high].
function intervalOf(cell, unit) {
	if (cell.length < 4)
		return null;
	return `95% interval: ${amount(cell[2], unit)} to ${amount(cell[3], unit)}`;
}

const tooltip = element("div", "tooltip");

// @describe gives the lines for one of the area's elements, or nothing.
function explain(area, describe) {
	area.onmouseleave = () => tooltip.remove();
	area.onmousemove = (event) => {
		const lines = describe(event.target)?.filter(Boolean);

		if (!lines?.length)
			return tooltip.remove();
		tooltip.replaceChildren(...lines.map((line) => element("div", "", line)));
		document.body.append(tooltip);
		const below = event.clientY + 18, height = tooltip.offsetHeight;

		tooltip.style.left =
			`${Math.max(0, Math.min(event.clientX + 12, innerWidth - tooltip.offsetWidth - 24))}px`;
		tooltip.style.top = `${below + height < innerHeight ? below : below - height - 30}px`;
	};
}
