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
	input.oninput = () => action(input.value.toLowerCase().trim());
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
const total = (values) => values.reduce((a, b) => a + b, 0);
const counted = (count, what) => `${count.toLocaleString("en-US")} ${what}${count === 1 ? "" : "s"}`;
const columnOf = (table, name) => table.columns.findIndex((column) => column.name === name);
const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const titleOf = (column) => column.title === "%" ? "Contended %" :
	capital(column.title.toLowerCase()).replace(/\b(cpu|[pt]id|prot_none)\b/gi, (word) => word.toUpperCase());

// Rounding never turns a little into none.
const inPercent = (value) => value > 0 && value < 0.05 ? "<0.1" : value.toFixed(1);
const shareOf = (part, whole) => `${inPercent(whole ? 100 * part / whole : 0)}%`;
const withSign = (text, value) => value > 0 && !text.includes("+") ? text.replace(/^~?/, "$&+") : text;

const SCALES = {
	ns: [1000, " ns", " us", " ms", " s"],
	bytes: [1024, " B", " KiB", " MiB", " GiB", " TiB", " PiB"],
	count: [1000, "", "k", "M", "G", "T"],
};

// For sums and scales that the page works out. Single cells come with their text.
function amount(value, unit, isEstimate) {
	const [step, ...names] = SCALES[unit] ?? SCALES.count;
	let order = 0;

	if (unit === "percent")
		return (isEstimate ? "~" : "") + inPercent(value);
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

function showTooltip(lines, x, y) {
	if (!lines?.length)
		return tooltip.remove();
	tooltip.replaceChildren(...lines.map((line) => element("div", "", line)));
	document.body.append(tooltip);
	const below = y + 18, height = tooltip.offsetHeight;

	tooltip.style.left = `${Math.max(0, Math.min(x + 12, innerWidth - tooltip.offsetWidth - 24))}px`;
	tooltip.style.top = `${below + height < innerHeight ? below : below - height - 30}px`;
}

// @describe gives the lines for one of the area's elements, or nothing. The mouse and the focus show them.
function explain(area, describe) {
	const linesOf = (event) => describe(event.target)?.filter(Boolean);

	area.onmouseleave = () => tooltip.remove();
	area.onmousemove = (event) => showTooltip(linesOf(event), event.clientX, event.clientY);
	area.addEventListener("focusout", () => tooltip.remove());
	area.addEventListener("focusin", (event) => {
		const lines = linesOf(event), { left, bottom } = event.target.getBoundingClientRect();

		if (!lines?.length)
			return;
		event.target.setAttribute("aria-label", lines.join(", "));
		if (event.target.matches(":focus-visible"))
			showTooltip(lines, left, bottom - 12);
	});
}

// Tab stops once in @area, at the element that had the focus last. @actions has a function for each
// key, which gets that element and the event, and may return the element to go to.
function steer(area, actions) {
	area.addEventListener("focusin", ({ target }) => {
		if (!target.hasAttribute("tabindex"))
			return;
		area.querySelectorAll("[tabindex='0']").forEach((node) => node.tabIndex = -1);
		target.tabIndex = 0;
	});
	area.onkeydown = (event) => {
		if (!actions[event.key] || !event.target.hasAttribute("tabindex") ||
		    event.altKey || event.ctrlKey || event.metaKey)
			return;
		event.preventDefault();
		actions[event.key](event.target, event)?.focus();
	};
}
