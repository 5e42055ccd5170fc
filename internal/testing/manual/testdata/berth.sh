# What the shell blocks of every page run after. Both streams are one, as on a terminal.
set -eo pipefail
exec 2>&1

# berth stands for a reader who answers yes.
berth() {
	local said status=0
	said=$(command berth "$@" 2>&1) || status=$?
	if [[ $said == *'no terminal to ask at'* ]]; then
		command berth "$@" --yes
	elif [[ $MARK == parsed && $said != *'Run "berth --help"'* ]]; then
		return 0
	else
		printf '%s\n' "$said"
		return $status
	fi
}
