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
	urgent // it goes first, in the inbox's colour
)

// cue is a key as the footer words it.
type cue struct {
	key, words string
	aside      string // goes on from words, once all that is useful has a place
	worth      worth
	fits       bool
}

// drawFooter shows as many of the keys that work now as fit, the worthiest first to get a place.
func (m *model) drawFooter(w int) string {
	cues, room := m.cues(), w
	for least := urgent; least > worthless; least-- {
		for i, c := range cues {
			if need := draw.Width(c.key) + draw.Width(c.words) + 3; c.worth == least && (need <= room || room == w) {
				cues[i].fits, room = true, room-need
			}
			if least == useful && cues[i].fits && len(c.aside) <= room {
				cues[i].words, room = c.words+c.aside, room-len(c.aside)
			}
		}
	}
	var shown []string
	for _, c := range cues {
		if c.fits && c.worth == urgent {
			shown = slices.Insert(shown, 0, draw.Attention.Paint(c.key)+" "+draw.Yellow.Paint(c.words))
		} else if c.fits {
			shown = append(shown, draw.Heading.Paint(c.key)+" "+draw.Faint.Paint(c.words))
		}
	}
	return draw.Fit(" "+strings.Join(shown, "  "), w)
}

func (m *model) cues() (cues []cue) {
	bindings, _ := m.reachable()
	taken := make(map[string]bool, 2*len(bindings))
	for _, b := range bindings {
		first, _, _ := strings.Cut(b.keys, " ")
		if first == "" || !b.enabled(m) {
			continue
		}
		if b.hint != "" && !taken[first] {
			cues = append(cues, m.cue(*b, first))
		}
		for key := range strings.FieldsSeq(b.keys) {
			taken[key] = true
		}
	}
	return cues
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
		return urgent
	case "back":
		if m.wayBack() == nil {
			return worthless
		}
		return vital
	case "message":
		if m.recipient() == "" {
			return worthless
		}
	case "next-page":
		if m.focus != inPanes {
			return worthless
		}
	case "retry-task", "skip-task":
		if m.focus == inPanes {
			return spare
		}
	case "take-over":
		if workerOf(m.task()) != "" {
			return worthless
		}
	case "next-pane", "zoom":
		if m.focus != inPanes && !m.zoomed {
			return spare
		}
	case "apply":
		if !m.run.State.Ended() && m.screen != onDiff {
			return spare
		}
	case "help", "dismiss":
		return vital
	case "quit":
		if m.item() == nil { // an item's options come first
			return vital
		}
	case "unfold",
		"search",
		"terminal",
		"copy",
		"next-hunk",
		"widen",
		"replay",
		"pause",
		"runs",
		"step-back",
		"faster",
		"first-moment",
		"new-line":
		return spare
	}
	return useful
}

var screenKeys = map[string]screen{
	"inbox":    onInbox,
	"diff":     onDiff,
	"timeline": onTimeline,
	"runs":     onRuns,
	"trust":    onTrust,
}

// cue words a key for the footer, where that depends on the moment.
func (m *model) cue(b binding, key string) cue {
	var aside string
	switch {
	case b.action == "submit":
		b.hint = m.dialog.verb
	case b.action == "choose":
		key += "…" + m.keys.nth(b.action, len(offered(m.item()))-1)
	case b.action == "pause" && m.run.Paused != "":
		b.hint = "resume"
	case b.action == "back" && m.player != nil && m.screen == onOverview && m.help == nil && m.focus == inPanes && !m.zoomed:
		b.hint = "live"
	case b.action == "zoom" && m.zoomed, b.action == "widen" && m.diff.wide:
		b.hint = "unzoom"
	case b.action == "play" && m.player.playing:
		b.hint = "pause"
	case b.action == "quit" && !m.demo && m.moving() && m.run.State != core.Paused:
		aside = ", the run goes on"
	}
	return cue{key: key, words: b.hint, aside: aside, worth: m.worthOf(b)}
}
