package diff

import (
	"encoding/json"
	"slices"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui/patch"
	"github.com/muster/muster/tui/textbox"
	"github.com/muster/muster/tui/ui"
)

// Comment is what the person has said about a line.
type Comment struct {
	// Task and Span say which change the line is in. Task is empty for the change of the whole run.
	Task core.TaskID `json:"task,omitempty"`
	Span core.Span   `json:"span"`
	Path string      `json:"path"`
	Line patch.Line  `json:"line"`
	Text string      `json:"text"`
	// Attached holds the paths of the files to send with the comment.
	Attached []string `json:"attached,omitempty"`
}

// equals compares all fields but Attached.
func (c Comment) equals(other Comment) bool {
	sameChange := c.Task == other.Task && c.Span == other.Span
	return sameChange && c.Path == other.Path && c.Line == other.Line && c.Text == other.Text
}

// unsentComments are a run's comments that have not been sent. They are stored as a draft, so that they outlast the UI.
type unsentComments struct {
	list []Comment

	host   *ui.Host
	drafts *textbox.Store
	name   string // name is the name of the draft.
}

func loadComments(host *ui.Host, trace core.TraceID) *unsentComments {
	u := &unsentComments{host: host, drafts: host.Drafts, name: string(trace) + " comments"}
	stored, _ := u.drafts.Load(u.name)
	if stored != "" {
		host.Fail(json.Unmarshal([]byte(stored), &u.list))
	}
	return u
}

func (u *unsentComments) add(comment Comment) {
	u.list = append(u.list, comment)
	u.host.Fail(u.save())
}

func (u *unsentComments) remove(matches func(Comment) bool) {
	u.list = slices.DeleteFunc(u.list, matches)
	u.host.Fail(u.save())
}

func (u *unsentComments) save() error {
	if len(u.list) == 0 {
		return u.drafts.Save(u.name, "") // This deletes the draft.
	}
	encoded, err := json.Marshal(u.list)
	if err != nil {
		return err
	}
	return u.drafts.Save(u.name, string(encoded))
}
