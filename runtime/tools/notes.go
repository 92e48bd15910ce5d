package tools

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/core"
)

func writeNote(c *call, note core.WriteNote) (string, error) {
	return c.doAndReply(note, "The note is saved.")
}

type noteRequest struct {
	Name   string `json:"name"`
	Offset int64  `json:"offset,omitempty"`
}

func readNote(c *call, request noteRequest) (string, error) {
	var note string
	err := c.view(func(r *core.Run) error {
		note = r.Notes[request.Name]
		if note == "" {
			return core.Invalidf("there is no note %q: list_notes gives the names", request.Name)
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	return pageOf(strings.NewReader(note), request.Offset)
}

type notesRequest struct {
	Offset int64 `json:"offset,omitempty"`
}

func listNotes(c *call, request notesRequest) (string, error) {
	return c.pageOfLines("notes", request.Offset, func(r *core.Run) []string { return slices.Sorted(maps.Keys(r.Notes)) })
}

func remember(c *call, fact core.Remember) (string, error) { return c.doAndReply(fact, "Remembered.") }

type recallRequest struct {
	Key string `json:"key,omitempty"`
}

func recall(c *call, request recallRequest) (string, error) {
	memory := map[string]string{}
	err := c.viewWithCaller(func(r *core.Run, a *core.Agent) error {
		maps.Copy(memory, r.Memory[a.BaseID])
		return nil
	})
	if err != nil {
		return "", err
	}
	value, known := memory[request.Key]
	switch {
	case request.Key == "":
		return asJSON(memory)
	case !known:
		return "", core.Invalidf("you remembered nothing as %q: leave the key out to see all", request.Key)
	}
	return asJSON(page{Text: value})
}

// artifactSource is the argument of put_artifact. Exactly one of Path and Text must be set.
type artifactSource struct {
	Name string `json:"name"`
	Path string `json:"path,omitempty"`
	Text string `json:"text,omitempty"`
}

func putArtifact(c *call, source artifactSource) (string, error) {
	content, err := source.open(c)
	if err != nil {
		return "", err
	}
	defer content.Close()
	// Unlike io.LimitReader, this reader fails at the limit, so a file is never stored in part.
	limited := http.MaxBytesReader(nil, content, core.MaxArtifact)
	id, size, err := c.backend.PutArtifact(limited)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return "", core.Invalidf("%s is over the limit of 256 MiB for an artifact", source.Path)
	}
	if err != nil {
		return "", err
	}
	if _, err := c.do(core.ArtifactStored{ID: id, Name: source.Name, Size: size}); err != nil {
		return "", err
	}
	return idResult(string(id))
}

func (s artifactSource) open(c *call) (io.ReadCloser, error) {
	switch {
	case strings.TrimSpace(s.Name) == "":
		return nil, core.Invalidf("the name is empty")
	case (s.Path == "") == (s.Text == ""):
		return nil, core.Invalidf("give either path or text, and not both")
	case s.Text != "":
		return io.NopCloser(strings.NewReader(s.Text)), nil
	case c.Agent == "":
		return nil, core.Invalidf("path is a file in an agent's workspace: give text instead")
	}
	file, err := c.Workspace.Open(c.ctx, s.Path)
	if err != nil {
		return nil, fmt.Errorf("path must be a file inside your workspace: %w", err)
	}
	return file, nil
}

type artifactRequest struct {
	ID     core.ArtifactID `json:"id"`
	Offset int64           `json:"offset,omitempty"`
}

func getArtifact(c *call, request artifactRequest) (string, error) {
	err := c.view(func(r *core.Run) error {
		if _, inRun := r.Artifacts[request.ID]; !inRun {
			return core.Invalidf(
				"%q is not an artifact of this run: give the whole id, from a report or put_artifact",
				request.ID,
			)
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	content, err := c.backend.OpenArtifact(request.ID)
	if err != nil {
		return "", err
	}
	defer content.Close()
	return pageOf(content, request.Offset)
}
