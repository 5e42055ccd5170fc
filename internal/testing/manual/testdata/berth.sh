# This script runs before every shell block. It merges stderr into stdout, as a terminal does.
set -eo pipefail
exec 2>&1

# berth runs the command as a user would who answers yes when asked to approve a plan.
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
