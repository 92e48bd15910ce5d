#!/bin/sh
# Makes docs/cockpit.png from the real program running the demo.
# Needs Go, git, tmux, ImageMagick and the font DejaVu Sans Mono.
set -eu
cd "$(dirname "$0")/.."

scratch=$(mktemp -d)
terminal() { tmux -u -f /dev/null -S "$scratch/tmux" "$@"; }
shows() { terminal capture-pane -p 2>/dev/null | grep -q -- "$1"; }

await() {
	for _ in $(seq 600); do
		if shows "$1"; then return; fi
		sleep 0.1
	done
	echo "the demo never showed '$1'" >&2
	exit 1
}

# Leaving by its own key lets the demo stop its daemon.
clean_up() {
	terminal send-keys q 2>/dev/null || true
	while terminal has-session 2>/dev/null; do sleep 0.1; done
	rm -rf "$scratch"
}
trap clean_up EXIT

go build -o "$scratch/" ./cmd/muster ./docs/picture

# With a background of its own, tmux answers when the UI asks for the terminal's.
terminal start-server \; set -g status off \; set -g window-style 'bg=#1b1e26' \; \
	new-session -d -x 150 -y 32 "exec env -u TMUX -u NO_COLOR TERM=xterm-256color COLORTERM=truecolor TMPDIR='$scratch' '$scratch/muster' demo"

await '▲ question'
terminal send-keys i 1
await 'Approve a plan'
terminal send-keys i y
await '▲ permission'
await 'pass\.'
await 'docs · reviewer'
terminal capture-pane -e -N -p | "$scratch/picture" | convert mvg:- -strip +dither -colors 255 PNG8:docs/cockpit.png
