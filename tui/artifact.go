package tui

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/transcript"
	"github.com/muster/muster/tui/draw"
	"github.com/muster/muster/tui/feed"
)

// An artifact is a row of the tree and is read in a pane, so it goes by a stream's name: its id, and the task that it is listed under.
func artifactStream(id core.ArtifactID, task core.TaskID) string {
	return string(id) + "/" + string(task)
}

func (m *model) artifactSource(stream string) (source, bool) {
	id, task, _ := strings.Cut(stream, "/")
	artifact, ok := m.run.Artifacts[core.ArtifactID(id)]
	if !ok {
		return source{}, false
	}
	return source{artifact: &artifact, task: core.TaskID(task)}, true
}

// artifactsOf lists what a task has stored or handed in, and the logs of its failed checks. The run has them all.
func (m *model) artifactsOf(task core.TaskID) (ids []core.ArtifactID) {
	t, all := m.run.Task(task), m.run.Artifacts
	if task == "" {
		for _, a := range m.run.ArtifactsByName() {
			ids = append(ids, a.ID)
		}
		return ids
	}
	add := func(id core.ArtifactID) {
		if _, yet := all[id]; yet && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	for _, id := range m.log.stored[task] {
		add(id)
	}
	for _, a := range cmp.Or(t, &core.Task{}).Attempts {
		for _, id := range cmp.Or(a.Report, &core.Report{}).Artifacts {
			add(id)
		}
		for _, c := range slices.Concat(a.Checks, cmp.Or(a.Rejection, &core.Rejection{}).Checks) {
			if c.Log != nil {
				add(c.Log.ID)
			}
		}
	}
	return ids
}

// topic is the task that the focus or the inbox's cursor is on, or none for the run.
func (m *model) topic() core.TaskID {
	if item := m.item(); item != nil {
		return item.Task
	}
	return cmp.Or(m.task(), &core.Task{}).ID
}

func (m *model) hasArtifacts() bool {
	return onRun(m) && len(m.run.Artifacts) > 0 && (m.topic() == "" || len(m.artifactsOf(m.topic())) > 0)
}

// showArtifacts lists them in the tree, with the cursor on the last.
func (m *model) showArtifacts() {
	task := m.topic()
	ids := m.artifactsOf(task)
	m.tree.open[task] = true
	m.growTree()
	m.tree.find(treeKey{task: task, stream: artifactStream(ids[len(ids)-1], task)})
	m.goTo(onOverview)
	m.focus, m.zoomed = inTree, false
}

func (m *model) loadArtifact(p *pane) {
	ctx, archive, artifact, isLog := p.ctx, m.archive, *p.artifact, m.log.logs[p.artifact.ID]
	p.loading = true
	fetch(ctx, m, func() (*feed.Feed, error) {
		f := feed.New(isLog)
		var part api.Part
		for _, e := range readArtifact(ctx, archive, artifact, isLog) {
			part.Data = transcript.Append(part.Data, e)
		}
		f.Reset(part)
		if !isLog {
			f.Rewind()
		}
		return f, nil
	}, func(f *feed.Feed, _ error) { p.feed, p.loading, p.loaded = f, false, true })
}

// readArtifact gives an artifact as a transcript: a check's log as it was printed, and the rest as Markdown or as code.
func readArtifact(ctx context.Context, archive Archive, a core.Artifact, isLog bool) []transcript.Entry {
	notice := func(text string) []transcript.Entry { return []transcript.Entry{{Kind: transcript.Notice, Text: text}} }
	var content cappedBuffer
	if err := archive.Artifact(ctx, a.ID, &content); err != nil && !content.full {
		return notice(err.Error())
	}
	e := transcript.Entry{Kind: transcript.Say, Text: content.data.String()}
	switch ext := strings.TrimPrefix(path.Ext(a.Name), "."); {
	case isLog:
		e.Kind = transcript.Terminal
	case bytes.IndexByte(content.data.Bytes(), 0) >= 0:
		return notice(fmt.Sprintf("This is not text. `muster artifact %s > FILE` saves it.", a.ID.Short()))
	case ext != "" && ext != "md":
		e.Text = strings.Repeat("~", 64) + draw.Line(ext) + "\n" + e.Text
	}
	if content.full {
		return append([]transcript.Entry{e}, notice(fmt.Sprintf("This is the first %d MiB.", longestRead>>20))...)
	}
	return []transcript.Entry{e}
}
