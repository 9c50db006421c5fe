# SPDX-License-Identifier: GPL-2.0
#
# Turns the commands' --help into subsections of a man page. An option that an
# earlier command has described in the same words is only named.

function replace(text, old, new,    done, at) {
	while ((at = index(text, old)) > 0) {
		done = done substr(text, 1, at - 1) new
		text = substr(text, at + length(old))
	}
	return done text
}

function roff(text) {
	text = replace(replace(text, "\\", "\\e"), "-", "\\-")
	text = replace(replace(text, "'", "\\(aq"), "~", "\\(ti")
	text = replace(text, "±", "\\(+-")
	return text ~ /^\./ ? "\\&" text : text
}

function bold(text) {
	return "\\fB" roff(text) "\\fR"
}

function enter(new) {
	if (state == "verbatim" && new != state)
		print ".EE"
	if (named != "" && new != "options") {
		print ".PP\nAs above: " named "."
		named = ""
	}
	if (new != state && new == "text")
		print ".PP"
	if (new != state && new == "verbatim")
		print ".EX"
	state = new
}

/^Usage: / {
	enter("")
	print ".SS " roff($3)
	print bold($2 " " $3) roff(substr($0, length($1 $2 $3) + 3))
	next
}

/^$/ {
	enter("")
	next
}

/^  (-., |    )--[a-z]/ && (state == "" || state == "options") {
	enter("options")
	match($0, /--[a-z-]+/)
	flags = substr($0, 1, RSTART + RLENGTH - 1)
	rest = substr($0, RSTART + RLENGTH)
	sub(/^ +/, "", flags)
	if (flags == "-h, --help")
		next
	if (seen[$0]++) {
		sub(/^-., /, "", flags)
		named = named (named == "" ? "" : ", ") bold(flags)
		next
	}
	argument = ""
	if (match(rest, /^ [A-Z][^ ]*/)) {
		argument = " \\fI" roff(substr(rest, 2, RLENGTH - 1)) "\\fR"
		rest = substr(rest, RLENGTH + 1)
	}
	sub(/^ +/, "", rest)
	print ".TP\n" bold(flags) argument "\n" roff(rest)
	next
}

/^  [^ ]/ && heading ~ /^(Probes|Views|Formats)/ {
	enter("list")
	term = $1
	sub(/^ +[^ ]+ +/, "")
	print ".TP 11\n" bold(term) "\n" roff($0)
	next
}

/^ / && (state == "list" || state == "options") {
	sub(/^ +/, "")
	print roff($0)
	next
}

/^ / {
	enter("verbatim")
	print roff($0)
	next
}

{
	enter("text")
	heading = $0
	print roff($0)
}

END {
	enter("")
}
