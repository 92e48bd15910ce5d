package export

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"strings"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
)

const (
	agentTraceVersion = "0.1.0"
	maxModelID        = 250 // The specification allows no longer model_id.
)

// These types are a trace record of the Agent Trace specification, which says who wrote each line of a change. In it,
// a conversation is one contributor's lines in one file.
type (
	record struct {
		Version string    `json:"version"`
		ID      string    `json:"id"`
		Time    time.Time `json:"timestamp"`
		VCS     struct {
			Type     string      `json:"type"`
			Revision core.Commit `json:"revision"`
		} `json:"vcs"`
		Tool struct {
			Name    string `json:"name"`
			Version string `json:"version"`
		} `json:"tool"`
		Files    []tracedFile `json:"files"`
		Metadata struct {
			Muster provenance `json:"muster"`
		} `json:"metadata"`
	}
	tracedFile struct {
		Path          string          `json:"path"`
		Conversations []*conversation `json:"conversations"`
	}
	conversation struct {
		URL         string      `json:"url,omitempty"`
		Contributor contributor `json:"contributor"`
		Ranges      []lineRange `json:"ranges"`
	}
	contributor struct {
		Type  string `json:"type"`
		Model string `json:"model_id,omitempty"`
	}
	lineRange struct {
		Start int `json:"start_line"`
		End   int `json:"end_line"`
	}
)

// provenance holds the facts that the specification has no field for.
type provenance struct {
	Trace  core.TraceID      `json:"trace_id"`
	Base   core.Commit       `json:"base"`
	Flags  []core.Flag       `json:"flags"`
	Agents map[string]author `json:"agents"` // The key is a conversation's URL.
}

func (ex *exporter) agentTrace(ctx context.Context, w io.Writer) error {
	updates, err := ex.branchUpdates(ctx, wholeLog)
	if err != nil {
		return err
	}
	lines, err := ex.blame(ctx, updates)
	if err != nil {
		return err
	}
	changes, err := ex.Repo.Changes(ctx, ex.run.Base.Commit, ex.run.Tip.Commit)
	if err != nil {
		return err
	}
	rec := ex.newRecord()
	for _, c := range changes {
		if c.Added > 0 { // A binary file has no added lines, so it is left out.
			rec.add(ex.mask.text(c.Path), lines[c.Path])
		}
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(rec)
}

func (ex *exporter) newRecord() *record {
	r := ex.run
	id := sha256.Sum256([]byte(string(r.Trace) + string(r.Tip.Commit)))
	// The id is a UUID that is the same in every export of this commit.
	id[6] = id[6]&0x0f | 0x80 // These bits give the UUID's version, 8.
	id[8] = id[8]&0x3f | 0x80 // These bits give its variant.
	rec := &record{
		Version: agentTraceVersion,
		ID:      fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:16]),
		Time:    r.Updated.UTC(),
		Files:   []tracedFile{},
	}
	rec.VCS.Type, rec.VCS.Revision = "git", r.Tip.Commit
	rec.Tool.Name, rec.Tool.Version = "muster", ex.Version
	rec.Metadata.Muster = provenance{
		Trace:  r.Trace,
		Base:   r.Base.Commit,
		Flags:  r.Flags(),
		Agents: map[string]author{},
	}
	return rec
}

// add lists a file with the ranges of lines that each author wrote. It skips a file in which every line is older than
// the muster run.
func (rec *record) add(path string, segments []lineSegment) {
	file := tracedFile{Path: path}
	byAuthor := map[author]*conversation{}
	lastLine := 0
	for _, segment := range segments {
		firstLine := lastLine + 1
		lastLine += segment.lines
		if segment.author == (author{}) {
			continue
		}
		c := byAuthor[segment.author]
		if c == nil {
			c = rec.newConversation(segment.author)
			byAuthor[segment.author] = c
			file.Conversations = append(file.Conversations, c)
		}
		c.Ranges = append(c.Ranges, lineRange{Start: firstLine, End: lastLine})
	}
	if len(file.Conversations) > 0 {
		rec.Files = append(rec.Files, file)
	}
}

// newConversation returns an author's entry for one file. If the author is an agent, it also lists that agent in the
// record's metadata.
func (rec *record) newConversation(a author) *conversation {
	c := &conversation{Contributor: contributor{Type: a.Type, Model: a.Model}}
	if a.Model != "" && !strings.Contains(a.Model, "/") {
		c.Contributor.Model = a.vendor + "/" + a.Model
	}
	c.Contributor.Model = text.Head(c.Contributor.Model, maxModelID)
	if a.Agent != "" {
		// An agent can be moved to another provider, and then has another conversation.
		c.URL = fmt.Sprintf("muster:%s/%s/%s", a.Trace, url.PathEscape(string(a.Agent)), url.PathEscape(a.Provider))
		rec.Metadata.Muster.Agents[c.URL] = a
	}
	return c
}
