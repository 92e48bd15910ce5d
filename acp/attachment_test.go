package acp

import (
	"slices"
	"strings"
	"testing"
)

// mountedSlot translates paths like a sandbox that mounts /slot at /repo.
type mountedSlot struct{}

func (mountedSlot) Inside(path string) string  { return strings.Replace(path, "/slot", "/repo", 1) }
func (mountedSlot) Outside(path string) string { return strings.Replace(path, "/repo", "/slot", 1) }

func TestAttachmentsFollowTheAgentsCapabilities(t *testing.T) {
	png := []byte("\x89PNG\r\n\x1a\n\x00")
	attachments := []Attachment{
		{Name: "shot.png", Data: png},
		{Name: "notes.txt", Data: []byte("notes")},
		{Name: "data.bin", Data: []byte{0, 1}, Path: "/slot/data.bin"},
	}
	for _, c := range []struct {
		capabilities, text, wantTypes string
		wantNotices                   int
	}{
		{`{"image":true,"embeddedContext":true}`, "Look.", `["image","resource","resource_link","text"]`, 0},
		// The text of a slash command comes before the attachments.
		{`{"image":true}`, "/review", `["text","image","text","resource_link"]`, 0},
		// The image is left out. A text block and a notice say so.
		{`{}`, "Look.", `["text","text","resource_link","text"]`, 1},
	} {
		capabilities := `{"protocolVersion":1,"agentCapabilities":{"promptCapabilities":` + c.capabilities + `}}`
		agent := newFakeSessionWith(t, Launch{}, capabilities, Setup{Dir: "/slot", Paths: mountedSlot{}})
		turn := inBackground(func() (Turn, error) { return agent.conn.Prompt(t.Context(), c.text, attachments...) })
		request := agent.expect("session/prompt")
		agent.reply(request, `{"stopReason":"end_turn"}`)
		_, err := turn()
		must(t, err)
		blocks := request.Get("params.prompt")
		link := blocks.Get(`#(type=="resource_link").uri`).Str
		blockTypes := blocks.Get("#.type").Raw
		notices := updatesOfType[Notice](agent.got)
		if blockTypes != c.wantTypes || link != "file:///repo/data.bin" || len(notices) != c.wantNotices {
			t.Errorf("with %s, sent %s and noted %q; want the types %s, a link below /repo and %d notices",
				c.capabilities, blocks.Raw, notices, c.wantTypes, c.wantNotices)
		}
	}
}

func TestPathsUnderTheMountAreTranslated(t *testing.T) {
	agent := newFakeSessionWith(t, Launch{}, defaultInitializeResult, Setup{Dir: "/slot", Paths: mountedSlot{}})
	call := `{"toolCallId":"c","kind":"edit","locations":[{"path":"/repo/a"},{"path":"b"},{"path":"/etc/c"}]}`
	agent.ask("session/request_permission", permissionParams(call))
	got := agent.got.takeRequests()[0]
	if got.Dir != "/slot" || !slices.Equal(got.Paths, []string{"/etc/c", "/slot/a", "/slot/b"}) {
		t.Errorf("got %+v, want /slot in place of /repo", got)
	}
}
