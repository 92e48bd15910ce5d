#!/bin/sh
# Makes docs/cockpit.png and docs/demo.gif from the real program running the demo.
# Needs Go, git, tmux, ImageMagick and the font DejaVu Sans Mono.
# If BIN names a folder that holds the programs muster and picture, they are not built again.
set -eu
cd "$(dirname "$0")/.."

scratch=$(mktemp -d)
bin=${BIN:-$scratch}
terminal() { tmux -u -f /dev/null -S "$scratch/tmux" "$@"; }

await() {
	for _ in $(seq 1200); do
		if terminal capture-pane -p 2>/dev/null | grep -q -- "$1"; then return; fi
		sleep 0.1
	done
	echo "the demo never showed '$1'" >&2
	exit 1
}

# frame keeps the screen as the animation's next frame, which shows for this many hundredths of a second.
count=10
frame() {
	count=$((count + 1))
	terminal capture-pane -e -N -p >"$scratch/$count-$1.screen"
}

# open_item waits for an inbox item of a kind, goes to it, and keeps a frame of it.
open_item() {
	await "▲ $1"
	terminal send-keys i
	await "╭ $1"
	frame 250
}

# Leaving by its own key lets the demo stop its daemon.
clean_up() {
	terminal send-keys q 2>/dev/null || true
	for _ in $(seq 100); do
		terminal has-session 2>/dev/null || break
		sleep 0.1
	done
	terminal kill-server 2>/dev/null || true
	rm -rf "$scratch"
}
trap clean_up EXIT

[ -n "${BIN:-}" ] || go build -o "$bin/" ./cmd/muster ./docs/picture

# With a background of its own, tmux answers when the UI asks for the terminal's.
terminal start-server \; set -g status off \; set -g window-style 'bg=#1b1e26' \; \
	new-session -d -x 140 -y 30 \
	"exec env -u TMUX -u NO_COLOR TERM=xterm-256color COLORTERM=truecolor TMPDIR='$scratch' '$bin/muster' demo"

await '▲ question'
frame 200
terminal send-keys i
await '╭ question'
terminal send-keys 1
open_item plan
terminal send-keys y
await 'discount · executor'
await 'edit '
frame 200
await '▲ permission'
await '· reviewer\|▲ halt'
frame 300
cp "$scratch/$count-300.screen" "$scratch/picture.txt"
open_item permission
terminal send-keys y
await 'Answered'
open_item halt
terminal send-keys r
await 'Advice for the next attempt'
terminal send-keys -l 'Work the total out from the basket.'
await 'from the basket\.'
frame 150
terminal send-keys Enter
await 'attempt 3'
frame 200
await 'Changed files'
await 'a apply'
frame 450
terminal send-keys d
await '@@'
frame 300

"$bin/picture" <"$scratch/picture.txt" | convert mvg:- -strip +dither -colors 255 PNG8:docs/cockpit.png
set --
for screen in "$scratch"/*.screen; do
	"$bin/picture" <"$screen" | convert mvg:- -resize 60% "$screen.png"
	delay=${screen##*-}
	set -- "$@" -delay "${delay%.screen}" "$screen.png"
done
convert "$@" +dither -colors 64 -loop 0 -layers Optimize docs/demo.gif
