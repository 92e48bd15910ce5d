package main

import (
	"context"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
)

// chatFlags are the flags of the chat command.
type chatFlags struct {
	start  api.StartRequest       // start holds the flags that chat shares with the run command.
	run    string                 // run names the conversation to continue.
	attach []string               // attach lists the files to send with the message.
	back   int                    // back is the turn to return to.
	turns  bool                   // turns asks for a list of the conversation's turns.
	given  func(flag string) bool // given reports whether a flag is on the command line.
}

// newChatFlags are the flags that only a new conversation takes.
var newChatFlags = []string{"workflow", "permissions", "budget", "base", "branch", "dirty", "yes"}

func chatCommand(a *app) *cobra.Command {
	follower := &runFollower{app: a}
	f := &chatFlags{}
	cmd := &cobra.Command{
		Use:   "chat [TEXT]",
		Short: "Talk to one agent",
		Long: `Start a conversation with one agent, in a private workspace, or continue one with
--run. There is no plan. The agent answers, changes files if you ask it to, and waits
for you, for days if need be. submit then has the work checked, reviewed and merged on
the run's branch. TEXT may be one of the provider's own slash commands. With - as
TEXT, it is read from standard input.

On a terminal it opens the UI. Otherwise it prints the reply and exits 0, or 3 if the
agent first needs an answer from you.`,
		Example: `  muster chat "Why does the limiter use wall-clock time?"
  muster chat --run 3f2a --attach shot.png "Make it look like this"
  muster chat --run 3f2a --turns
  muster chat --run 3f2a --back 2 --provider codex "Try a token bucket"`,
		Args: between(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			f.given = cmd.Flags().Changed
			hasText := len(args) > 0
			if err := f.check(hasText, a.interactive()); err != nil {
				return err
			}
			return follower.chat(cmd.Context(), f, args)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.run, "run", "", "continue the conversation `RUN`")
	flags.IntVar(&f.back, "back", 0, "first return to the end of this `TURN`; 0 is the start")
	flags.BoolVar(&f.turns, "turns", false, "list the conversation's turns")
	completeFlag(cmd, "run", a.complete().runIDs)
	attachFlag(cmd, &f.attach)
	startFlags(cmd, &f.start)
	return follower.withFlags(cmd)
}

// check refuses flags that do not go together.
func (f *chatFlags) check(hasText, interactive bool) error {
	continues := f.given("run")
	for _, flag := range newChatFlags {
		if continues && f.given(flag) {
			return core.Invalidf("--%s is for a new conversation, so it cannot go with --run", flag)
		}
	}
	switchesProvider := continues && (f.given("provider") || f.given("model") || f.given("effort"))
	changesChat := f.given("back") || switchesProvider
	switch {
	case continues && f.run == "":
		return core.Invalidf("--run is empty: name a run, or leave the flag out to start a conversation")
	case !continues && (f.given("back") || f.turns):
		return core.Invalidf("--back and --turns need --run, to say which conversation")
	case f.turns && (hasText || changesChat):
		return core.Invalidf("--turns only lists the turns, so it takes no text and makes no change")
	case !hasText && len(f.attach) > 0:
		return core.Invalidf("--attach needs a TEXT to go with")
	case !hasText && !interactive && !changesChat && !f.turns:
		return core.Invalidf("without a terminal, chat needs a TEXT; give - to read it from standard input")
	}
	return checkOptions(f.start.Options, f.given)
}

// chat starts or continues a conversation. args holds the person's message, or is empty.
func (r *runFollower) chat(ctx context.Context, f *chatFlags, args []string) (err error) {
	var message string
	if len(args) > 0 {
		message, err = readText(r.app, "the message", args[0])
		if err != nil {
			return err
		}
		if strings.TrimSpace(message) == "" {
			return core.Invalidf("the message is empty")
		}
	}
	attachments, err := readAttachments(r.app, f.attach)
	if err != nil {
		return err
	}
	if f.given("run") {
		return r.continueChat(ctx, f, api.SayRequest{Text: message, Attachments: attachments})
	}
	c, err := r.connectTrusted(ctx)
	if err != nil {
		return err
	}
	f.start.Chat = true
	f.start.Goal = message
	f.start.Attachments = attachments
	f.start.Folder = c.Folder
	status, err := api.Start.Do(ctx, c, f.start)
	if err != nil {
		return err
	}
	const startOfTranscript = 0
	return r.followChat(ctx, c, status, noEventsSeen, startOfTranscript)
}

// continueChat makes the changes that the flags ask for, and then sends the message if it has a text.
func (r *runFollower) continueChat(ctx context.Context, f *chatFlags, say api.SayRequest) error {
	c, status, err := r.findRun(ctx, api.RunRequest{Run: f.run})
	if err != nil {
		return err
	}
	say.Run = string(status.Trace)
	if !status.Chat {
		return core.Invalidf("run %s is not a conversation; `%s` writes to one of its agents",
			status.Trace.Short(), r.command("send"))
	}
	if f.turns {
		return printTurns(ctx, r.app, c, say.Run)
	}
	var beforeMessage []core.Command
	if f.given("back") {
		beforeMessage = append(beforeMessage, core.GoBack{Turn: f.back})
	}
	if o := f.start.Options; o.Provider != "" || o.Model != "" || o.Effort != "" {
		beforeMessage = append(beforeMessage, core.SwitchProvider{Provider: o.Provider, Model: o.Model, Effort: o.Effort})
	}
	for _, command := range beforeMessage {
		status, err = c.Command(ctx, say.Run, command)
		if err != nil {
			return err
		}
	}
	if say.Text == "" && !r.interactive() {
		return printOutcome(ctx, r.app, c, status)
	}
	if say.Text == "" {
		return r.followRun(ctx, c, status, status.Seq)
	}
	offset, err := endOfTranscript(ctx, c, status.Trace, status.ChatAgent)
	if err != nil {
		return err
	}
	afterMessage, err := api.Say.Do(ctx, c, say)
	if err != nil {
		return err
	}
	return r.followChat(ctx, c, afterMessage, status.Seq, offset)
}

// followChat opens the UI on a conversation, or else prints the agent's reply. seen is the last event before the
// person's message, and offset is where the agent's transcript ended before that message.
func (r *runFollower) followChat(ctx context.Context, c *api.Client, s core.Status, seen core.Seq, offset int64) error {
	if r.detach || r.interactive() {
		return r.followRun(ctx, c, s, seen)
	}
	r.warnAbout(s, seen)
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	reply := newReplyReader(r.app, c, s, seen, offset)
	for _, wait := range s.ProviderWaits {
		reply.showWait(wait)
	}
	status, err := reply.untilStopped(ctx)
	switch id := s.Trace.Short(); {
	case ctx.Err() != nil:
		r.note("The agent goes on. `%s` shows its reply.", r.command("transcript", id))
		return exitInterrupted
	case err != nil:
		return err
	case status.State == core.Waiting: // The agent has replied, and it is the person's turn.
		status, err = c.Command(ctx, id, core.MarkRead{})
		if err == nil && !r.json {
			r.note("\nTo continue: %s", r.command("chat", "--run", id, "TEXT"))
		}
	case !r.json:
		err = printOutcome(ctx, r.app, c, status)
	}
	if err == nil && r.json {
		err = r.printJSON(chatResult{Status: status, Reply: reply.text.String()})
	}
	if err != nil || status.State == core.Waiting { // Unlike in other commands, the person's turn counts as success.
		return err
	}
	return exitFor(status.State)
}

// chatResult is the output of chat --json.
type chatResult struct {
	core.Status
	Reply string `json:"reply"`
}

// printTurns lists a conversation's turns, with the numbers that --back takes.
func printTurns(ctx context.Context, a *app, c *api.Client, run string) error {
	chat, err := api.ChatState.Query(ctx, c, api.RunRequest{Run: run})
	if err != nil {
		return err
	}
	if a.json {
		return a.printJSON(chat)
	}
	rows := [][]string{{"TURN", "FOLLOWS", "FILES", "YOU SAID"}}
	for _, turn := range chat.Turns {
		number := strconv.Itoa(turn.N)
		if turn.N == chat.Current {
			number += " (current)"
		}
		filesChanged := strconv.Itoa(len(turn.Changed))
		rows = append(rows, []string{number, strconv.Itoa(turn.Parent), filesChanged, cleanLine(turn.Said)})
	}
	a.table(rows)
	return nil
}
