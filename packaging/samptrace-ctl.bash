# bash completion for samptrace-ctl
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
#
# Every name comes from the client itself: from its --help, from "list", or from the
# choices that it gives when it refuses a value. None of those reaches the module.

# _samptrace_choices COMMAND OPTION [WRONG_VALUE]
_samptrace_choices() {
	"$client" "$1" "$2=${3:-?}" --help 2>&1 >/dev/null | command sed -n 's/.*choose from //p' | tr , ' '
}

# Those of the view, if one is named.
_samptrace_keys() {
	awk -v wanted="$view" '
		/^Views/, /^$/ {
			if (/^  [a-z]/) { view = $1; $1 = "" }
			gsub(/[,|]/, " ")
			sub(/:NAME/, ":")
			if (view != "" && (wanted == "" || view == wanted)) print
		}' <<<"$report_help"
}

# _samptrace_probes [WORDS]: without those whose help has the words. Some are written PROBE:NAME.
_samptrace_probes() {
	local listed last=${cur##*,}

	listed=$("$client" help set-rate | command sed -n '/^Probes/,/^$/p')
	if [[ $last = *:?* && $listed = *"  ${last%%:*}:NAME "*'kernel function'* ]]; then
		awk -v probe="${last%%:*}" -v start="${last#*:}" \
			'$2 ~ /^[tT]$/ && index($3, start) == 1 { print probe ":" $3 }' \
			/proc/kallsyms 2>/dev/null
		return
	fi
	if [[ $last = tracepoint:* ]]; then
		"$client" list "$last*" 2>/dev/null | awk '/^tracepoint:/ { print $1 }'
		return
	fi
	awk -v all="$(_samptrace_choices report --probe)" -v unwanted="${1:-}" '
		sub(/:NAME$/, "", $1) { ending[$1] = ":" }
		unwanted != "" && index($0, unwanted) { skipped[$1] }
		END {
			for (i = split(all, names); i > 0; i--)
				if (!(names[i] in skipped)) print names[i] ending[names[i]]
		}' <<<"$listed"
}

# Of the tracepoints and functions on the line, or the members of one that is typed up to a dot.
_samptrace_arguments() {
	local last=${cur##*,} probe owner=''

	[[ $last != *.* ]] || owner=${last%.*}
	while read -r probe; do
		"$client" list "$probe" ${owner:+"$owner"} 2>/dev/null | grep -o 'arg:[^ ]*'
	done < <(grep -oE '(tracepoint|func):[[:alnum:]_:.]+' <<<"${words[*]}") |
		if [[ $last && arg: != "${last:0:4}"* ]]; then cut -d: -f2; else cat; fi
}

# _samptrace_offer WORDS: for the last item of a list.
_samptrace_offer() {
	local last=${cur##*,} word
	local -a choices

	read -rd '' -a choices <<<"$1"
	for word in "${choices[@]}"; do
		[[ $word != "$last"* ]] || COMPREPLY+=("${cur%"$last"}$word")
	done
	[[ ${COMPREPLY[*]} != *[:=] ]] || compopt -o nospace
	__ltrim_colon_completions "$cur"
}

# _samptrace_value OPTION ARGUMENT, as --help writes them.
_samptrace_value() {
	local names

	case "$1 $2" in
	*FILE*) _filedir ;;
	*DIR) _filedir -d ;;
	--by\ *)
		[[ ${cur##*,} = arg:* ]] && names=_samptrace_arguments || names=_samptrace_keys
		_samptrace_offer "$($names)"
		;;
	--only\ * | --not\ *)
		_samptrace_offer "$(_samptrace_keys | command sed 's/[a-z_]\+/&=/g; s/=:/:/')"
		;;
	--arg\ * | --sum\ * | --where\ *) _samptrace_offer "$(_samptrace_arguments)" ;;
	--probe\ *) _samptrace_offer "$(_samptrace_probes)" ;;
	--format\ * | --type\ *) _samptrace_offer "$(_samptrace_choices "$command" "$1")" ;;
	--trigger\ *) _samptrace_offer "$(_samptrace_choices record --trigger '?:1s' | command sed 's/[a-z]\+/&:/g')" ;;
	--pid\ *) _samptrace_offer "$(cd /proc && compgen -G '[0-9]*')" ;;
	esac
}

# Those that --help describes, and those that it only lists as being like report's.
_samptrace_options() {
	command sed -n 's/^  \(-., \|    \)\(--[a-z-]*\).*/\2/p; /^  --[a-z]/{s/,/ /g;p}' <<<"$help"
}

# Prints the long name and the argument of an option that takes one.
_samptrace_option() {
	awk -v option="$1" '
		/^  -., --/ { letter = substr($1, 1, 2); $0 = substr($0, 6) }
		$1 ~ /^--/ && ($1 == option || letter == option) && index($0, $1 " " $2) && $2 ~ /^[A-Z]/ {
			print $1, $2
			exit
		}
		{ letter = "-" }' <<<"$help"$'\n'"$report_help"
}

# A word that is neither an option nor its value.
_samptrace_word() {
	local names

	if [[ $command = set-rate ]]; then
		if ((cword == 2)); then
			_samptrace_offer 'off 1 16 128 1024'
		else
			_samptrace_offer "$(_samptrace_probes 'in a watch only')"
		fi
		return
	fi
	if [[ $command = list ]]; then
		((cword == 2)) && names=_samptrace_probes || names=_samptrace_arguments
		_samptrace_offer "$($names)"
		return
	fi
	[[ $command != diff && -z $in_files ]] || _filedir
	[[ ${help%%$'\n'*} != *VIEW* || $view$in_files ]] || _samptrace_offer "$views"
}

_samptrace_ctl() {
	local cur prev words cword split client=${1/#\~\//$HOME/}
	local command help report_help views view='' in_files='' option argument i

	_init_completion -s -n : || return
	command=${words[1]}
	for ((i = 1; i < COMP_CWORD; i++)); do
		if [[ ${COMP_WORDS[i]} = -- ]]; then
			_command_offset $((i + 1))
			return
		fi
	done
	if ((cword == 1)) || [[ $command = help && $cword = 2 ]]; then
		help=$("$client" --help 2>/dev/null | command sed -n '/^Examples/q; s/^  \([a-z-]*\) .*/\1/p')
		[[ $cur != -* ]] || help='--help --version'
		_samptrace_offer "$help"
		return
	fi
	help=$("$client" help "$command" 2>/dev/null) || return
	report_help=$("$client" help report)
	views=$(command sed -n '/^Views/,/^$/s/^  \([a-z][a-z]*\) .*/\1/p' <<<"$report_help")

	for ((i = 2; i < cword; i++)); do
		if [[ ${words[i]} = -* ]]; then
			read -r option argument < <(_samptrace_option "${words[i]}")
			[[ $argument = FILE... ]] && in_files=1 || in_files=
			[[ -z $argument ]] || ((i++))
		elif [[ -z $view && $'\n'$views$'\n' = *$'\n'"${words[i]}"$'\n'* ]]; then
			view=${words[i]}
		fi
	done

	read -r option argument < <(_samptrace_option "$prev")
	if [[ $argument ]]; then
		_samptrace_value "$option" "$argument"
	elif [[ $split = true ]]; then
		return
	elif [[ $cur = -* ]]; then
		_samptrace_offer "$(_samptrace_options)"
	else
		_samptrace_word
	fi
} && complete -F _samptrace_ctl samptrace-ctl
