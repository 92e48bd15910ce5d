package tui

import (
	"slices"
	"strings"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui/draw"
)

// worth is how much a key deserves its place in the footer.
type worth int

const (
	worthless worth = iota
	spare
	useful
	vital
)

// drawFooter shows as many of the keys that work now as fit.
func (m *model) drawFooter(w int) string {
	bindings, _ := m.reachable()
	var hints []string
	var worths []worth
	taken := map[string]bool{}
	for _, b := range bindings {
		keys := strings.Fields(b.keys)
		if len(keys) == 0 || !b.enabled(m) {
			continue
		}
		if worth := m.worthOf(b); b.hint != "" && !taken[keys[0]] && worth > worthless {
			hints, worths = append(hints, m.hint(b, keys[0], w)), append(worths, worth)
		}
		for _, key := range keys {
			taken[key] = true
		}
	}
	for len(hints) > 1 && draw.Width(strings.Join(hints, "  ")) > w-2 {
		least, i := slices.Min(worths), len(worths)-1
		for worths[i] != least {
			i--
		}
		hints, worths = slices.Delete(hints, i, i+1), slices.Delete(worths, i, i+1)
	}
	return draw.Fit(" "+strings.Join(hints, "  "), w)
}

func (m *model) worthOf(b binding) worth {
	if opens, ok := screenKeys[b.action]; ok && opens == m.screen && (opens != onInbox || m.item() != nil) {
		return worthless
	}
	switch b.action {
	case "inbox":
		if len(m.digest.waiting)+len(m.elsewhere()) == 0 {
			return worthless
		}
		return vital
	case "back":
		if m.wayBack() == nil {
			return worthless
		}
		return vital
	case "message":
		if m.recipient() == "" {
			return worthless
		}
	case "retry-task", "skip-task":
		if m.focus == inPanes {
			return spare
		}
	case "help", "dismiss":
		return vital
	case "quit":
		if m.item() == nil { // an item's options come first
			return vital
		}
	case "unfold", "search", "terminal", "replay", "pause", "runs", "step-back", "faster", "first-moment", "new-line":
		return spare
	}
	return useful
}

var screenKeys = map[string]screen{"inbox": onInbox, "diff": onDiff, "timeline": onTimeline, "runs": onRuns, "trust": onTrust}

// hint words a key for the footer, where that depends on the moment.
func (m *model) hint(b binding, key string, w int) string {
	switch {
	case b.action == "submit":
		b.hint = m.dialog.verb
	case b.action == "choose":
		key += "…" + m.keys.nth(b.action, len(offered(m.item()))-1)
	case b.action == "pause" && m.run.Paused != "":
		b.hint = "resume"
	case b.action == "back" && m.player != nil && m.screen == onOverview && m.help == nil && m.focus == inPanes && m.pinned == "" && !m.zoomed:
		b.hint = "live"
	case b.action == "zoom" && m.zoomed:
		b.hint = "unzoom"
	case b.action == "play" && m.player.playing:
		b.hint = "pause"
	case b.action == "quit" && !m.demo && m.moving() && m.run.State != core.Paused && w >= 100:
		b.hint = "leave, the run goes on"
	}
	return draw.Heading.Paint(key) + " " + draw.Faint.Paint(b.hint)
}
