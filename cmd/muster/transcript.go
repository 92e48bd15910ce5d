package main

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/transcript"
)

func transcriptCommand(a *app) *cobra.Command {
	var req api.TaskRequest
	cmd := &cobra.Command{
		Use:   "transcript [RUN]",
		Short: "Show all that agents were sent and said",
		Long: `Show all that a run's agents were sent and said, and all that its checks printed, as
plain text. With --json each line is one entry, as it came; the texts of consecutive
entries of the kinds say, thought and terminal continue one another.`,
		Example: `  muster transcript | less
  muster transcript 3f2a --task limiter`,
		Args:              between(0, 1),
		ValidArgsFunction: completeArgs(a.complete().runIDs),
		RunE: func(cmd *cobra.Command, args []string) error {
			c, status, err := a.findRun(cmd.Context(), runArg(args))
			if err != nil {
				return err
			}
			req.Run = string(status.Trace)
			if a.json {
				return printEntries(cmd.Context(), a, c, status, req.Task)
			}
			return api.Transcript.Copy(cmd.Context(), c, req, a.rawOutput())
		},
	}
	taskFlag(a, cmd, &req.Task)
	return a.withJSON(cmd)
}

// transcriptEntry is a line of transcript --json.
type transcriptEntry struct {
	Stream  string      `json:"stream"` // Stream is an agent's id, or a check's job id.
	Task    core.TaskID `json:"task_id,omitempty"`
	Time    time.Time   `json:"time,omitzero"`
	Kind    string      `json:"kind"`
	Text    string      `json:"text"`
	Call    string      `json:"call_id,omitempty"`
	Status  string      `json:"status,omitempty"`
	Command string      `json:"command,omitempty"`
	Paths   []string    `json:"paths,omitempty"`
	Output  string      `json:"output,omitempty"`
}

var entryKinds = map[transcript.Kind]string{
	transcript.Prompt: "prompt", transcript.Say: "say", transcript.Thought: "thought", transcript.Tool: "tool",
	transcript.Plan: "plan", transcript.Terminal: "terminal", transcript.Notice: "notice",
}

// filledFrom returns a copy of t that is filled in from an entry.
func (t transcriptEntry) filledFrom(e transcript.Entry) transcriptEntry {
	t.Time, t.Kind, t.Text = e.Time, entryKinds[e.Kind], e.Text
	if call := e.Tool; call != nil {
		t.Text = call.Title
		t.Call = call.ID
		t.Status = call.Status
		t.Command = call.Command
		t.Paths = call.Paths
		t.Output = call.Output
	}
	for _, step := range e.Plan {
		t.Text += step.Status + ": " + step.Text + "\n"
	}
	return t
}

// printEntries prints a run's transcripts as JSON, in the order in which they began. If task is not empty, it prints
// only that task's.
func printEntries(ctx context.Context, a *app, c *api.Client, s core.Status, task core.TaskID) error {
	isTask := func(t core.TaskBrief) bool { return t.ID == task }
	if task != "" && !slices.ContainsFunc(s.Tasks, isTask) {
		return core.Invalidf("there is no task %q; `%s` lists them", task, a.command("status", s.Trace.Short()))
	}
	show := func(e core.Event) error {
		stream := streamOpenedBy(e)
		wanted := task == "" || task == e.Task
		if stream == "" || !wanted {
			return nil
		}
		return printStream(ctx, a, c, s.Trace, transcriptEntry{Stream: stream, Task: e.Task})
	}
	r := eventReader{client: c, run: s.Trace, show: show}
	return r.readStored(ctx)
}

// streamOpenedBy returns the name of the transcript that an event starts, or "".
func streamOpenedBy(e core.Event) string {
	switch fact := e.Data.(type) {
	case core.AgentCreated:
		return string(e.Agent)
	case core.JobStarted:
		return string(fact.ID)
	}
	return ""
}

// printStream prints one transcript up to its current end. base has the stream and the task, which every line repeats.
func printStream(ctx context.Context, a *app, c *api.Client, run core.TraceID, base transcriptEntry) error {
	// Only the offset of the end is needed, so as little as possible is read.
	last, err := api.Output.Do(ctx, c, api.OutputRequest{Run: string(run), Stream: base.Stream, Max: 1})
	if err != nil || last.End == 0 {
		return err
	}
	for part, err := range api.Follow.Each(ctx, c, api.FollowRequest{Run: string(run), Stream: base.Stream}) {
		for e := range transcript.Entries(part.Data) {
			printErr := a.printJSON(base.filledFrom(e))
			err = cmp.Or(err, printErr)
		}
		if err != nil || part.End >= last.End {
			return err
		}
	}
	return nil
}
